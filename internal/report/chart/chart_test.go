package chart

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

func lineTo(x, y float64, axis Axis) *Chart {
	axis.Format = func(v float64) string { return fmt.Sprintf("%.6g", v) }
	return &Chart{X: Axis{Format: axis.Format}, Y: axis, Series: []Series{{Style: Line, Points: []Point{{X: 0, Y: y / 100}, {X: x, Y: y}}}}}
}

func TestFitSharesScales(t *testing.T) {
	small, large := lineTo(20, 5, Axis{}), lineTo(10, 500, Axis{})
	Fit(small, large)
	if small.Y.max != large.Y.max || small.Y.max < 500 || small.X.max != 20 || large.X.max != 20 {
		t.Errorf("X up to %v and %v, Y up to %v and %v", small.X.max, large.X.max, small.Y.max, large.Y.max)
	}
}

func TestTicksAreRound(t *testing.T) {
	for want, c := range map[string]*Chart{
		"0 200 400 600":    lineTo(1, 600, Axis{}),
		"0 1":              lineTo(1, 1, Axis{Whole: true}),
		"0 120 240 360":    lineTo(1, 400, Axis{Clock: true}),
		"0.01 0.1 1":       lineTo(1, 2, Axis{Log: true}),
		"0.001 0.01 0.1 1": lineTo(1, 0, Axis{Log: true}),
	} {
		Fit(c)
		var labels []string
		for _, tick := range c.Y.ticks(5) {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, " "); got != want {
			t.Errorf("ticks %q, want %q", got, want)
		}
		svg := c.SVG(300, 160)
		for _, label := range labels {
			if !strings.Contains(svg, ">"+label+"</text>") {
				t.Errorf("%s is not drawn in %s", label, svg)
			}
		}
	}
}

func TestAMissingValueBreaksTheLine(t *testing.T) {
	got := Series{Points: []Point{{X: 0, Y: 0}, {X: 1, Y: 2}, {X: 2, Y: math.NaN()}, {X: 3, Y: 4}}}.stretches(1)
	if len(got) != 2 || !slices.Equal(got[0], []Point{{X: 0, Y: 1}, {X: 1, Y: 2}}) || len(got[1]) != 1 {
		t.Errorf("got %v", got)
	}
}

func TestAValueLiesInProportion(t *testing.T) {
	for _, c := range []struct {
		axis        Axis
		value, want float64
	}{{Axis{min: -10, max: 30}, 0, 0.25}, {Axis{Log: true, min: 0.01, max: 100}, 10, 0.75}} {
		if got := c.axis.share(c.value); math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%v lies at %v of %+v", c.value, got, c.axis)
		}
	}
}
