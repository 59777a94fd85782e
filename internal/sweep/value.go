package sweep

import (
	"encoding/json"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/overload/overload/internal/units"
)

// Value is one value of the variable.
type Value struct {
	Text   string  // as the plan gets it
	Number float64 // in base units
	Word   bool    // it is no quantity, such as "unbounded" in a list
}

// MarshalJSON gives a number, unless the value is a word.
func (v Value) MarshalJSON() ([]byte, error) {
	if v.Word {
		return json.Marshal(v.Text)
	}
	return json.Marshal(v.Number)
}

// unit reads and writes one kind of quantity. Unlike a report's figures, what it writes is exact.
type unit struct {
	name   string
	whole  bool
	parse  func(string) (float64, error)
	format func(float64) string
}

var (
	countUnit  = &unit{"number", true, parseCount, suffixed(1, "")}
	numberUnit = &unit{"number", false, units.ParseNumber, suffixed(1, "")}
	allUnits   = []*unit{
		countUnit, numberUnit,
		{"seconds", false, parseSeconds, formatSeconds},
		{"per_second", false, units.ParseRate, suffixed(1, "/s")},
		{"share", false, units.ParsePercent, suffixed(100, "%")},
		{"bytes", true, parseBytes, suffixed(1, "B")},
		{"capacity", false, parseMultiple, suffixed(1, "x capacity")},
	}
	multiple = regexp.MustCompile(`(?i)\s*[x×]\s*(capacity)?$`)
)

// unitOf is nil for a word.
func unitOf(text string) *unit {
	for _, u := range allUnits {
		if _, err := u.parse(text); err == nil {
			return u
		}
	}
	return nil
}

func parseCount(text string) (float64, error) {
	if strings.Contains(text, ".") { // 1.0 asks for fractions
		return 0, strconv.ErrSyntax
	}
	n, err := units.ParseCount(text)
	return float64(n), err
}

func parseSeconds(text string) (float64, error) {
	d, err := units.ParseDuration(text)
	return float64(d) / float64(time.Second), err
}

func parseBytes(text string) (float64, error) {
	n, err := units.ParseBytes(text)
	return float64(n), err
}

func parseMultiple(text string) (float64, error) {
	if !multiple.MatchString(text) {
		return 0, strconv.ErrSyntax
	}
	return units.ParseNumber(multiple.ReplaceAllString(text, ""))
}

func formatSeconds(x float64) string {
	if x > 0 && x < 1 {
		return suffixed(1000, "ms")(x)
	}
	return suffixed(1, "s")(x)
}

func suffixed(scale float64, suffix string) func(float64) string {
	return func(x float64) string { return strconv.FormatFloat(significant(x*scale, 12), 'f', -1, 64) + suffix }
}

func significant(x float64, digits int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
	return rounded
}

func (u *unit) value(x float64) Value { return Value{Text: u.format(x), Number: x} }

// round gives the value with the fewest digits that is near x, and strictly between low and high.
func (u *unit) round(x, low, high float64) (Value, bool) {
	for digits := 2; digits <= 4; digits++ {
		near := significant(x, digits)
		if u.whole {
			near = math.Round(near)
		}
		if near > low && near < high {
			return u.value(near), true
		}
	}
	return Value{}, false
}
