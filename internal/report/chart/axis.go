package chart

import "math"

const (
	headroom   = 1.12
	maxDecades = 6
	// Past this, the arithmetic of ticks overflows. No gauge that means anything comes near it.
	largest = 1e30
)

// Axis is one scale of a chart.
type Axis struct {
	Format func(float64) string
	Log    bool   // for Y only
	Whole  bool   // it counts things, so no tick falls between two numbers
	Clock  bool   // it is in seconds, so long ones are ticked in minutes and hours
	Ticks  []Tick // in place of those that Format would label

	min, max float64
}

// Tick is a labelled place on an axis.
type Tick struct {
	Value float64
	Label string
}

type extent struct{ low, high, lowestPositive float64 }

func newExtent() extent { return extent{0, 0, math.Inf(1)} }

func (e *extent) add(v float64) {
	if math.IsNaN(v) || math.Abs(v) > largest {
		return
	}
	e.low, e.high = min(e.low, v), max(e.high, v)
	if v > 0 {
		e.lowestPositive = min(e.lowestPositive, v)
	}
}

func (a *Axis) fit(e extent) {
	if a.Whole {
		e.add(1) // or a fraction of one request would fill the chart, with no tick to say so
	}
	switch {
	case e.high < 1/largest && a.Log:
		a.min, a.max = 0.001, 1
	case e.high < 1/largest:
		a.min, a.max = e.low*headroom, 1
	case a.Log:
		a.min = math.Pow(10, math.Floor(math.Log10(max(e.lowestPositive/headroom, e.high/math.Pow(10, maxDecades)))))
		a.max = max(a.min*math.Pow(e.high/a.min, headroom), 10*a.min)
	default:
		a.min, a.max = e.low*headroom, e.high*headroom
	}
}

// share is how far along the axis a value lies, from 0 to 1.
func (a Axis) share(v float64) float64 {
	if a.Log {
		return math.Log(v/a.min) / math.Log(a.max/a.min)
	}
	return (v - a.min) / (a.max - a.min)
}

// ticks are round numbers, about room of them at most.
func (a Axis) ticks(room int) []Tick {
	var ticks []Tick
	add := func(v float64) { ticks = append(ticks, Tick{Value: v, Label: a.Format(v)}) }
	switch {
	case a.Ticks != nil:
		for _, t := range a.Ticks {
			if t.Value <= a.max {
				ticks = append(ticks, t)
			}
		}
	case a.Log:
		for v := a.min; v <= a.max; v *= 10 {
			add(v)
		}
	default:
		step := a.step((a.max - a.min) / float64(room))
		for i := math.Ceil(a.min / step); i*step <= a.max; i++ {
			add(i*step + 0) // adding 0 turns -0 into 0
		}
	}
	return ticks
}

// step is the first round number at or over least.
func (a Axis) step(least float64) float64 {
	if a.Whole {
		least = max(least, 1)
	}
	if a.Clock && least > 10 {
		for _, seconds := range []float64{15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200} {
			if seconds >= least {
				return seconds
			}
		}
		return 86400 * math.Ceil(least/86400)
	}
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, times := range []float64{1, 2, 5} {
		if times*power >= least {
			return times * power
		}
	}
	return 10 * power
}
