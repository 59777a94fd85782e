// Package chart draws figures as SVG for a page. Titles and legends are left to the page, where they can wrap.
//
// It uses gonum's canvas and not its plot package, which would add 6MB of fonts and other formats to the program.
package chart

import (
	"image/color"
	"math"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Chart is what to draw, from back to front.
type Chart struct {
	X, Y   Axis
	Bands  []Band
	Series []Series
	Limits []Limit
	Marks  []Mark
}

// Point is a place on a chart. One whose Y is NaN breaks its line.
type Point struct{ X, Y float64 }

// Style is how a series is drawn.
type Style string

// The styles.
const (
	Area   Style = "area" // filled down to the axis, so a stack lists its top layer first
	Line   Style = "line"
	Thick  Style = "thick"
	Dashed Style = "dashed"
	Dotted Style = "dotted" // a line with a dot on each point
)

// Series is one line or area.
type Series struct {
	Name   string
	Colour color.RGBA
	Style  Style
	Points []Point
}

// Band is a stretch of the X axis.
type Band struct {
	From, To float64
	Fill     color.Color // nil for none
	Label    string      // above it, with a line where it begins
	Note     string      // in the middle of it
}

// Mark is a labelled moment.
type Mark struct {
	X      float64
	Label  string
	Colour color.RGBA
}

// Limit is a labelled level over a stretch of the X axis.
type Limit struct {
	From, To, Y float64
	Label       string
	Colour      color.RGBA
}

// Fit gives the charts the same scales, wide enough for them all.
func Fit(charts ...*Chart) {
	x, y := newExtent(), newExtent()
	for _, c := range charts {
		for _, s := range c.Series {
			for _, p := range s.Points {
				x.add(p.X)
				y.add(p.Y)
			}
		}
		for _, b := range c.Bands {
			x.add(b.To)
		}
		for _, l := range c.Limits {
			y.add(l.Y)
		}
	}
	for _, c := range charts {
		c.X.min, c.X.max = 0, max(x.high, math.SmallestNonzeroFloat32)
		c.Y.fit(y)
	}
}

// SVG draws a chart that has been through [Fit], as an element of that many pixels.
func (c *Chart) SVG(width, height int) string {
	svg := vgsvg.New(vg.Length(width), vg.Length(height))
	f := newFrame(draw.New(svg), c)
	f.bands(c.Bands)
	for _, s := range c.Series {
		for _, stretch := range s.stretches(c.Y.min) {
			f.series(s, stretch)
		}
	}
	f.axes()
	f.limits(c.Limits)
	f.marks(c.Marks)

	var out strings.Builder
	_, _ = svg.WriteTo(&out)                           // to memory
	_, element, _ := strings.Cut(out.String(), "<svg") // without the prologue of an XML file
	return "<svg" + element
}

// stretches splits a series at its gaps, and lifts what is under the axis onto it.
func (s Series) stretches(floor float64) [][]Point {
	var all [][]Point
	broken := true
	for _, p := range s.Points {
		if math.IsNaN(p.Y) || math.IsInf(p.Y, 0) {
			broken = true
			continue
		}
		if broken {
			all, broken = append(all, nil), false
		}
		all[len(all)-1] = append(all[len(all)-1], Point{X: p.X, Y: max(p.Y, floor)})
	}
	return all
}
