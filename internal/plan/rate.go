package plan

import (
	"fmt"

	"github.com/overload/overload/internal/units"
)

// Rate is a number of requests per second, or a multiple of the measured capacity.
type Rate struct {
	PerSecond float64
	Multiple  float64
}

// At gives the rate per second for a capacity.
func (r Rate) At(capacity float64) float64 { return r.PerSecond + r.Multiple*capacity }

func (r Rate) String() string {
	if r.Multiple > 0 {
		return units.Number(r.Multiple) + "x capacity"
	}
	return units.Rate(r.PerSecond)
}

// RequestRate is the rate of one request in a phase.
type RequestRate struct {
	Request  string
	From, To Rate

	capacity float64 // of this request alone, once it is measured
}

func measured(from, to Rate) bool { return from.Multiple > 0 || to.Multiple > 0 }

func describeRamp(from, to Rate, capacity float64) string {
	span := func(first, last Rate) string {
		if from == to {
			return first.String()
		}
		return first.String() + ".." + last.String()
	}
	if measured(from, to) && capacity > 0 {
		return fmt.Sprintf("%s (%s)", span(Rate{PerSecond: from.At(capacity)}, Rate{PerSecond: to.At(capacity)}), span(from, to))
	}
	return span(from, to)
}
