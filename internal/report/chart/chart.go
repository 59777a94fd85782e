// Package chart draws figures as SVG for a page. It alone knows the plotting
// library. Titles and legends are left to the page, where they can wrap.
package chart

import (
	"image/color"
	"math"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Every chart has the same margins, so that those on one axis line up.
const (
	marginLeft  = 52
	marginRight = 16
	bandLabels  = 18 // the height of the strip that names the bands
	fontSize    = 11.5
)

var (
	ink   = color.RGBA{0x55, 0x5e, 0x6b, 0xff}
	rule  = color.RGBA{0xb9, 0xc0, 0xca, 0xff}
	grid  = color.NRGBA{0x1c, 0x24, 0x30, 0x16}
	sans  = font.Font{Typeface: "Liberation", Variant: "Sans", Size: fontSize}
	white = color.NRGBA{0xff, 0xff, 0xff, 0xd8}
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
type Point = plotter.XY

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
func (c *Chart) SVG(width, height int) (string, error) {
	p := plot.New()
	p.BackgroundColor = nil
	p.Add(bands(c.Bands))
	for _, s := range c.Series {
		for _, stretch := range s.stretches(c.Y.min) {
			plotters, err := s.plotters(stretch)
			if err != nil {
				return "", err
			}
			p.Add(plotters...)
		}
	}
	p.Add(&plotter.Grid{Horizontal: draw.LineStyle{Color: grid, Width: 1}}, limits(c.Limits), marks(c.Marks))
	c.X.apply(&p.X, width/70)
	c.Y.apply(&p.Y, height/32)
	p.Y.Width, p.Y.Tick.Color = 0, grid

	svg := vgsvg.New(vg.Length(width), vg.Length(height))
	canvas := draw.New(svg)
	if len(c.Bands) > 0 {
		canvas = draw.Crop(canvas, 0, 0, 0, -bandLabels)
	}
	data := p.DataCanvas(canvas)
	p.Draw(draw.Crop(canvas, max(marginLeft-data.Min.X, 0), min(canvas.Max.X-marginRight-data.Max.X, 0), 0, 0))
	var out strings.Builder
	if _, err := svg.WriteTo(&out); err != nil {
		return "", err
	}
	_, element, _ := strings.Cut(out.String(), "<svg") // without the prologue of an XML file
	return "<svg" + element, nil
}

// stretches splits a series at its gaps, and lifts what is under the axis onto it.
func (s Series) stretches(floor float64) []plotter.XYs {
	var all []plotter.XYs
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

func (s Series) plotters(points plotter.XYs) ([]plot.Plotter, error) {
	line, marks, err := plotter.NewLinePoints(points)
	if err != nil {
		return nil, err
	}
	line.Color, line.Width = s.Colour, 1.8
	switch s.Style {
	case Area:
		line.FillColor, line.Width = s.Colour, 0
		return []plot.Plotter{line}, nil
	case Thick:
		line.Width = 4
	case Dashed:
		line.Dashes, line.Width = []vg.Length{4, 3}, 1.2
	}
	if s.Style != Dotted && len(points) > 1 {
		return []plot.Plotter{line}, nil
	}
	marks.GlyphStyle = draw.GlyphStyle{Color: s.Colour, Radius: 2, Shape: draw.CircleGlyph{}}
	if s.Style == Dotted {
		marks.Radius = 3.2
	}
	return []plot.Plotter{line, unpadded{marks}}, nil
}

// unpadded hides a plotter's glyph boxes, for which the library would shift the axes.
type unpadded struct{ plot.Plotter }
