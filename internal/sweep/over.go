package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
)

// MaxPoints is the most values that a list has, or that a range begins with.
const MaxPoints = 200

const (
	leastPoints = 5
	widestStep  = 1.5 // from one value to the next, unless the number of points is given

	// Steps are ratios, which never reach 0. A range from 0 goes on at this part of its end,
	// and an edge next to 0 is narrowed down to the second.
	afterZero, nearestZero = 1e-2, 1e-4
)

// Over is a variable, and the values to try first.
type Over struct {
	Variable string
	Values   []Value // rising, unless they are words
	List     bool    // no other value may be tried

	unit *unit // nil if all are words
}

var (
	rangeDots   = regexp.MustCompile(`\.{2,3}|…`)
	digitsGroup = regexp.MustCompile(`^0\d\d`)
)

// Parse reads NAME=FROM..TO or NAME=A,B,C. A range gets that many points, or enough if that is 0.
func Parse(text string, points int) (Over, error) {
	name, values, found := strings.Cut(text, "=")
	o := Over{Variable: strings.TrimSpace(name)}
	if !found || o.Variable == "" {
		return o, errors.New("name a var and its values, as in delay=5ms..5s or size=8,16,64")
	}
	if ends := rangeDots.Split(values, -1); len(ends) > 1 && !strings.Contains(values, "../") {
		return o, o.readRange(ends, points)
	}
	if points > 0 {
		return o, errors.New("a list gives its own points: drop --points, or write a range such as 5ms..5s")
	}
	o.List = true
	return o, o.readList(strings.Split(values, ","))
}

// Unit names the base unit of the values' numbers.
func (o Over) Unit() string {
	if o.unit == nil {
		return ""
	}
	return o.unit.name
}

// read finds the one unit of the texts. A bare 0 goes with any.
func (o *Over) read(texts []string) ([]Value, error) {
	var values []Value
	var first string
	for _, text := range texts {
		text = strings.TrimSpace(text)
		u := unitOf(text)
		v := Value{Text: text, Word: u == nil}
		if u != nil {
			v.Number, _ = u.parse(text)
		}
		values = append(values, v)
		switch {
		case u == nil || u == countUnit && v.Number == 0:
		case o.unit == nil || o.unit == countUnit && u == numberUnit:
			o.unit, first = u, text
		case o.unit.name != u.name:
			return nil, fmt.Errorf("%.50q and %.50q are not the same kind of quantity: give each value its unit", first, text)
		}
	}
	return values, nil
}

func (o *Over) readRange(texts []string, points int) error {
	if len(texts) > 2 {
		return errors.New("a range has two ends, as in 5ms..5s: --points sets how many values lie between")
	}
	ends, err := o.read(texts)
	if err != nil {
		return err
	}
	for _, end := range ends {
		if end.Word {
			return fmt.Errorf("%.50q cannot end a range: use a quantity that is not negative, such as 200ms, 300/s, 5%%, 2x or 16", end.Text)
		}
	}
	from, to := ends[0].Number, ends[1].Number
	switch {
	case from == to:
		return errors.New("the range ends where it begins: for one value, use `overload run --set`")
	case from > to:
		return fmt.Errorf("the range runs backward: write %s..%s", ends[1].Text, ends[0].Text)
	}
	o.Values = []Value{o.unit.value(from)}
	if from == 0 {
		if from = to * afterZero; o.unit.whole {
			from = math.Ceil(from)
		}
		if points > 0 {
			points = max(points-1, 2)
		}
	}
	points = cmp.Or(points, max(int(math.Ceil(math.Log(to/from)/math.Log(widestStep)))+1, leastPoints))
	for i := range points - 1 {
		x, last := from*math.Pow(to/from, float64(i)/float64(points-1)), o.Values[len(o.Values)-1].Number
		if v, ok := o.unit.round(x, last, to); ok && x > last {
			o.Values = append(o.Values, v)
		}
	}
	o.Values = append(o.Values, o.unit.value(to))
	return nil
}

func (o *Over) readList(texts []string) (err error) {
	switch {
	case len(texts) < 2:
		return errors.New("give a range such as 5ms..5s, or two values or more with commas between them")
	case len(texts) > MaxPoints:
		return fmt.Errorf("the list has %d values, and the limit is %d: write a range", len(texts), MaxPoints)
	case slices.ContainsFunc(texts, digitsGroup.MatchString):
		return errors.New("commas part the values of a list: write 1000 for 1,000")
	}
	if o.Values, err = o.read(texts); err != nil {
		return err
	}
	for i, v := range o.Values {
		if v.Text == "" {
			return fmt.Errorf("value %d of the list is empty: remove a comma", i+1)
		}
		if slices.ContainsFunc(o.Values[:i], func(w Value) bool { return w.Text == v.Text || !w.Word && !v.Word && w.Number == v.Number }) {
			return fmt.Errorf("%.50q is in the list twice: the sweep repeats a value by itself where that matters", v.Text)
		}
	}
	if !slices.ContainsFunc(o.Values, func(v Value) bool { return v.Word }) {
		slices.SortFunc(o.Values, func(a, b Value) int { return cmp.Compare(a.Number, b.Number) })
	}
	return nil
}

// between gives a value to try between two, unless they are within that ratio already or have none between them.
func (o Over) between(low, high Value, ratio float64) (Value, bool) {
	switch {
	case o.List || high.Number <= low.Number*ratio:
		return Value{}, false
	case low.Number > 0:
		return o.unit.round(math.Sqrt(low.Number*high.Number), low.Number, high.Number)
	case o.unit.whole:
		return o.unit.round(high.Number/2, 0, high.Number)
	case high.Number <= o.Values[len(o.Values)-1].Number*nearestZero:
		return Value{}, false
	}
	return o.unit.round(high.Number/4, 0, high.Number)
}
