package assert

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/suggest"
	"github.com/overload/overload/internal/units"
)

// Beside the real outcomes, a metric may name every request, or the attempts after the first.
const (
	anyOutcome history.Outcome = "all"
	retried    history.Outcome = "retried"
)

var percentileStat = regexp.MustCompile(`^p(100|\d|\d\d|99\d{1,3})$`)

// metric is one side of a threshold.
type metric struct {
	text    string
	unit    unit
	request string
	outcome history.Outcome // of a metric of requests
	wait    string          // of a stream, in place of the latency
	needs   int64           // requests, before it can be sure
	measure func(scope) measure

	// A window is measured by these.
	proxy, stat string
	percentile  float64
}

func parseMetric(text string, at scope) (metric, error) {
	m := metric{text: text}
	err := m.parse(text, at)
	return m, err
}

func (m *metric) parse(text string, at scope) error {
	parts := strings.Split(text, ".")
	last := len(parts) - 1
	if last == 0 {
		return fmt.Errorf("%q is not a metric: write OUTCOME.STAT, as in ok.p99 or rejected.share", text)
	}
	kind, stat := strings.ToLower(parts[0]), strings.ToLower(parts[last])
	if _, err := strconv.Atoi(stat); err == nil && percentileStat.MatchString(strings.ToLower(parts[last-1])) {
		return fmt.Errorf("write a percentile without its point: %s%s", parts[last-1], stat)
	}
	// Only after an outcome: a gauge or a proxy may well be named gap.
	if wait := strings.ToLower(parts[last-1]); (wait == firstEvent || wait == eventGap) && m.wait == "" &&
		(last == 2 && slices.Contains(outcomeNames(), kind) || last >= 4 && kind == "request") {
		m.wait = wait
		if err := m.parse(strings.Join(slices.Delete(parts, last-1, last), "."), at); err != nil {
			return err
		}
		return m.checkEvents(stat, at)
	}
	name := strings.Join(parts[1:last], ".")
	switch {
	case last == 1 && slices.Contains([]string{"proxy", "gauge", "service", "request"}, kind):
		return fmt.Errorf("%q is not whole: write %s.NAME and then what to measure", text, kind)
	case last == 1:
		return m.ofRequests(kind, stat)
	case kind == "proxy":
		return m.ofProxy(name, stat, at)
	case kind == "gauge":
		return m.ofGauge(name, stat, at)
	case kind == "service":
		m.unit, m.measure = asBytes, func(s scope) measure { return s.memory(name).highest() }
		return cmp.Or(checkName("service", name, at.run.Services), checkName("figure of a service", stat, []string{"rss"}))
	case kind == "request" && last >= 3:
		m.request = strings.Join(parts[1:last-1], ".")
		return cmp.Or(checkName("request", m.request, at.run.Requests), m.ofRequests(strings.ToLower(parts[last-1]), stat))
	case kind == "request":
		return fmt.Errorf("%q lacks an outcome: write request.NAME.OUTCOME.STAT, as in request.%s.ok.%s", text, name, stat)
	case slices.Contains(outcomeNames(), kind):
		return suggest.Unknown("wait of a stream", name, []string{firstEvent, eventGap})
	case slices.Contains(at.run.Requests, parts[0]):
		return fmt.Errorf("to look at one request, write request.%s", text)
	}
	return suggest.Unknown("kind of metric", parts[0], []string{"request", "proxy", "gauge", "service"})
}

func outcomeNames() []string {
	known := []string{string(anyOutcome), string(retried)}
	for _, o := range history.Outcomes() {
		known = append(known, string(o))
	}
	return known
}

func (m *metric) ofRequests(outcome, stat string) error {
	if err := checkName("outcome", outcome, outcomeNames()); err != nil {
		return err
	}
	m.outcome, m.unit, m.stat, m.percentile = history.Outcome(outcome), asDuration, stat, 100
	var of func(requests) measure
	switch digits := strings.TrimPrefix(stat, "p"); {
	case stat == "count":
		m.unit, of = asCount, requests.count
	case stat == "share":
		m.unit, of = asShare, requests.share
	case stat == "rate":
		m.unit, of = asRate, requests.rate
	case stat == "mean":
		m.needs, of = queueing.MinSamples, requests.mean
	case stat == "max" || stat == "p100":
		of = func(r requests) measure { return r.percentile(100) }
	case percentileStat.MatchString(stat):
		p, _ := strconv.ParseFloat(digits[:min(len(digits), 2)]+"."+digits[min(len(digits), 2):], 64) // digits only
		m.needs, m.percentile, of = samplesFor(p), p, func(r requests) measure { return r.percentile(p) }
	default:
		return suggest.Unknown("statistic", stat, []string{"count", "share", "rate", "mean", "max", "p50", "p90", "p99", "p999"})
	}
	if m.outcome == history.Unsent && m.unit == asDuration {
		return fmt.Errorf("unsent requests have no %s: use count or share", stat)
	}
	request, which, wait := m.request, m.outcome, m.wait
	m.measure = func(s scope) measure {
		s.request = request
		if wait != "" {
			return of(s.requests(which).waits(wait))
		}
		return of(s.requests(which))
	}
	return nil
}

func (m *metric) ofProxy(name, stat string, at scope) error {
	switch m.unit, m.proxy, m.stat = asCount, name, stat; stat {
	case "spacing":
		m.unit = asDuration
	case "bytes":
		m.unit = asBytes
	}
	m.measure = func(s scope) measure {
		if !s.usedBy(name, len(s.run.Phases)-1) {
			return absent(s.noTraffic(name))
		}
		switch stat {
		case "calls":
			return s.callsTo(name)
		case "spacing":
			return s.spacingAt(name)
		case "bytes":
			return s.bytesAt(name)
		}
		return s.concurrentAt(name)
	}
	return cmp.Or(checkName("proxy", name, at.proxyNames()), checkName("figure of a proxy", stat, []string{"calls", "concurrent", "spacing", "bytes"}), at.hidden(name))
}

func (m *metric) ofGauge(name, stat string, at scope) error {
	m.unit = asNumber
	m.measure = func(s scope) measure {
		switch stat {
		case "max":
			return s.gauge(name).highest()
		case "last":
			return s.gauge(name).latest()
		}
		return s.increaseOf(s.gauge(name))
	}
	return cmp.Or(checkName("gauge", name, at.run.Gauges), checkName("figure of a gauge", stat, []string{"max", "last", "increase"}))
}

// advice points from a threshold that failed to what else happened.
func (m metric) advice(s scope) string {
	s.request = m.request
	if m.outcome == "" {
		return "The page from --html shows when in the phase it happened."
	}
	var parts []string
	for _, o := range history.Outcomes() {
		if t := s.tally(o); t.Count > 0 {
			part := units.Share(queueing.Ratio(t.Count, s.tally().Count)) + " " + string(o)
			if len(t.Causes) > 0 && o != history.OK {
				part += " (" + queueing.Commonest(t) + ")"
			}
			parts = append(parts, part)
		}
	}
	advice := "Those requests were " + strings.Join(parts, ", ") + "."
	if n := s.retried().Count; n > 0 && m.outcome != retried {
		advice += " Only first attempts count, and the service also got " + units.Count(n) + " from our retry."
	}
	if q := s.queue(); q.Overrun || q.PilesUp() {
		advice += " They piled up in the service: bound its queue, and set timeouts on what its workers wait for."
	}
	return advice
}
