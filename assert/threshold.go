package assert

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/suggest"
	"github.com/overload/overload/internal/units"
)

var (
	comparison = regexp.MustCompile(`^([^<>=!≤≥]+)([<>=!≤≥]+)(.+)$`)
	multiple   = regexp.MustCompile(`^([\d.]+)\s*[xX×*]\s*(.*)$`)
	window     = regexp.MustCompile(`(?i)^(.+) per (\d.*|[a-z]*)$`)
)

// threshold is METRIC OP VALUE, over a phase or in every window of it.
type threshold struct {
	left metric
	op   string
	per  time.Duration

	// The value is a literal, or else a multiple of a metric in some scope.
	literal  float64
	right    *metric
	in       scope
	times    float64
	source   string
	capacity bool // is that metric
}

func parseThreshold(text string, at scope) (parsed, error) {
	c := parsed{name: strings.Join(strings.Fields(text), " ")}
	parts := comparison.FindStringSubmatch(c.name)
	if parts == nil {
		return c, fmt.Errorf("%q is not a threshold: write METRIC OP VALUE, as in ok.p99 <= 200ms", c.name)
	}
	t := threshold{op: strings.NewReplacer("≤", "<=", "≥", ">=").Replace(parts[2])}
	if !slices.Contains([]string{"<", "<=", ">", ">=", "=="}, t.op) {
		return c, fmt.Errorf("unknown comparison %q: use <, <=, >, >= or ==", parts[2])
	}
	var err error
	if t.left, err = parseMetric(strings.TrimSpace(parts[1]), at); err != nil {
		return c, err
	}
	if t.op == "==" && (t.left.unit == asDuration || t.left.unit == asBytes) {
		return c, fmt.Errorf("%s is never exactly equal to anything: use <= or >=", t.left.text)
	}
	value, per := strings.TrimSpace(parts[3]), window.FindStringSubmatch(strings.TrimSpace(parts[3]))
	if _, notWhole := t.left.unit.parse(value); per != nil && notWhole != nil {
		err = t.parseValue(per[1], at)
		if err == nil {
			err = t.readPer(per[2], at)
		}
	} else {
		err = t.parseValue(value, at)
	}
	if err != nil {
		return c, err
	}
	c.check, c.request, c.needs, c.aboutUnsent = t, t.left.request, t.left.needs, t.left.outcome == history.Unsent
	return c, nil
}

func (t *threshold) parseValue(text string, at scope) error {
	t.times, t.in = 1, at
	var err error
	if parts := multiple.FindStringSubmatch(text); parts != nil {
		if t.times, err = units.ParseNumber(parts[1]); err != nil {
			return err
		}
		if text = parts[2]; text == "" {
			return errors.New("a multiple needs something to multiply, as in 2x phase.calm")
		}
	} else if text == "" || strings.ContainsAny(text[:1], "0123456789.-+") {
		if t.literal, err = t.left.unit.parse(text); err != nil {
			return fmt.Errorf("%s is %s: %w", t.left.text, t.left.unit, err)
		}
		return nil
	}
	if t.source = text; strings.EqualFold(text, capacity) {
		return t.ofCapacity()
	}
	switch kind, name, _ := strings.Cut(text, "."); strings.ToLower(kind) {
	case "phase":
		t.in.index, err = at.earlierPhase(name)
		text = t.left.text
	case "variant":
		t.in.run, err = at.earlierVariant(name)
		text = t.left.text
	default:
		if _, unknown := at.earlierPhase(text); unknown == nil {
			return fmt.Errorf("to compare with that phase, write phase.%s", text)
		}
	}
	if err != nil {
		return err
	}
	right, err := parseMetric(text, t.in)
	if err == nil && !t.left.unit.comparesWith(right.unit) {
		err = fmt.Errorf("%s is %s and %s is %s, so they cannot be compared", t.left.text, t.left.unit, right.text, right.unit)
	}
	t.right = &right
	return err
}

func (s scope) earlierVariant(name string) (*history.Run, error) {
	var names []string
	for _, run := range slices.Backward(s.earlier) {
		if run.Plan == s.run.Plan && run.Variant != "" && len(run.Phases) == len(s.run.Phases) {
			if run.Variant == name {
				return run, nil
			}
			names = append(names, run.Variant)
		}
	}
	if name == s.run.Variant {
		return nil, fmt.Errorf("variant %s cannot be compared with itself: move the check under a later variant", name)
	}
	return nil, suggest.Unknown("earlier variant", name, names)
}

func (t threshold) judge(s scope) Result {
	s.request = "" // each metric names its own
	left, right := t.left.measure(s), exactly(t.literal)
	if left.absent != nil {
		return *left.absent
	}
	if t.right != nil {
		if gap := t.in.gap(t.right.outcome == history.Unsent); gap != nil {
			return *gap
		}
		if right = t.right.measure(t.in); right.absent != nil {
			right.absent.Message = t.source + ": " + right.absent.Message
			return *right.absent
		}
		if t.in.index < s.index {
			if right = t.right.undisturbed(t.in, right); right.absent != nil {
				return *right.absent
			}
		}
		right = right.scaled(t.times)
	}
	if why := t.underOffered(s, right); why != nil {
		return *why
	}
	if t.op == ">=" && t.right != nil && !t.bothIn(s) && left.value == 0 && right.value == 0 {
		return inconclusive("%s was %s, as in %s, and nothing falls short of that", t.left.text, t.left.unit.format(0), t.source).advise("%s", t.left.advice(s))
	}
	var result Result
	if t.per > 0 {
		result = t.everyWindow(s, right)
	} else {
		result = t.ofGoodput(s, t.compare(s, left, right, ""), right)
	}
	return t.ownRequests(s, result, right)
}

// undisturbed is the value of an earlier phase, had the one after it not spoilt its last requests.
func (m metric) undisturbed(s scope, whole measure) measure {
	t := s.only(m.request).stretch()
	own, spoilt := t.Undisturbed()
	switch why := ranIntoNext(t, own); {
	case !spoilt || m.outcome == "" || m.wait != "" || m.unit == asRate:
		return whole
	case why != nil:
		return absent(*why)
	case m.unit == asCount:
		return m.timeline(s)(own).scaled(float64(t.Sent.Count) / own.Due(t.Sent))
	}
	// A window's latency is known less well, so it stands in only where it is surely lower.
	if part := m.timeline(s)(own); m.unit == asShare || part.sure.high < whole.sure.low {
		return part
	}
	return whole
}

func (t threshold) compare(s scope, left, right measure, where string) Result {
	found := fmt.Sprintf("%s was %s%s", t.left.text, t.left.unit.format(left.value), where)
	if t.right != nil && t.times > 0 {
		found += fmt.Sprintf(", and %s %s", t.source, t.right.unit.format(right.value/t.times))
	}
	figures := evidence{t.left.unit.key("value"): t.left.unit.figure(left.value), t.left.unit.key("limit"): t.left.unit.figure(right.value)}
	if t.capacity {
		figures["capacity_rps"] = right.value / t.times
	}
	switch t.verdict(left, right) {
	case Pass:
		return pass("%s", found).with(figures)
	case Fail:
		return fail("%s", found).advise("%s", t.left.advice(s)).with(figures)
	}
	doubt := left.doubt
	if doubt.Message == "" || right.pressing {
		doubt = right.doubt
	}
	return inconclusive("%s, but %s", found, doubt.Message).advise("%s", doubt.Advice).with(figures)
}

func (t threshold) verdict(left, right measure) Verdict {
	switch {
	case t.surely(left, right):
		return Pass
	case !t.possibly(left, right):
		return Fail
	}
	return Inconclusive
}

func (t threshold) surely(left, right measure) bool {
	switch t.op {
	case "<", "<=":
		return t.holds(left.sure.high, right.sure.low)
	case ">", ">=":
		return t.holds(left.sure.low, right.sure.high)
	}
	return t.holds(left.value, right.value) && !left.pressing && !right.pressing
}

func (t threshold) possibly(left, right measure) bool {
	switch t.op {
	case "<", "<=":
		return t.holds(left.possible.low, right.possible.high)
	case ">", ">=":
		return t.holds(left.possible.high, right.possible.low)
	}
	return left.possible.low <= right.possible.high+rounding && right.possible.low <= left.possible.high+rounding
}

// rounding keeps 99 of 100 from falling short of 99% in binary.
const rounding = 1e-12

func (t threshold) holds(a, b float64) bool {
	switch t.op {
	case "<":
		return a < b-rounding
	case "<=":
		return a <= b+rounding
	case ">":
		return a > b+rounding
	case ">=":
		return a >= b-rounding
	}
	return a <= b+rounding && a >= b-rounding
}
