package chart

import (
	"image/color"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Every chart has the same margins, so that those on one axis line up.
const (
	marginLeft   = 52
	marginRight  = 16
	marginBottom = 18
	bandLabels   = 18 // the height of the strip that names the bands
	tickLength   = 4
)

var (
	ink   = color.RGBA{0x55, 0x5e, 0x6b, 0xff}
	rule  = draw.LineStyle{Color: color.RGBA{0xb9, 0xc0, 0xca, 0xff}, Width: 1}
	grid  = draw.LineStyle{Color: color.NRGBA{0x1c, 0x24, 0x30, 0x16}, Width: 1}
	white = color.NRGBA{0xff, 0xff, 0xff, 0xd8}
)

// frame is the part of a canvas that lies between the axes.
type frame struct {
	draw.Canvas
	chart          *Chart
	xTicks, yTicks []Tick
}

func newFrame(canvas draw.Canvas, c *Chart) frame {
	size := canvas.Size()
	f := frame{chart: c, xTicks: c.X.ticks(max(int(size.X)/70, 2)), yTicks: c.Y.ticks(max(int(size.Y)/32, 2))}
	var left, top vg.Length = marginLeft, fontSize / 2
	for _, t := range f.yTicks {
		left = max(left, lettering(ink, draw.XRight, draw.YCenter).Width(t.Label)+2*tickLength)
	}
	if len(c.Bands) > 0 {
		top = bandLabels
	}
	f.Canvas = draw.Crop(canvas, left, -marginRight, marginBottom, -top)
	return f
}

func (f frame) x(v float64) vg.Length { return f.X(f.chart.X.share(v)) }
func (f frame) y(v float64) vg.Length { return f.Y(f.chart.Y.share(v)) }

func (f frame) axes() {
	for _, t := range f.yTicks {
		y := f.y(t.Value)
		f.StrokeLine2(grid, f.Min.X-tickLength, y, f.Max.X, y)
		f.FillText(lettering(ink, draw.XRight, draw.YCenter), vg.Point{X: f.Min.X - 2*tickLength, Y: y}, t.Label)
	}
	for _, t := range f.xTicks {
		x, style := f.x(t.Value), lettering(ink, draw.XCenter, draw.YTop)
		f.StrokeLine2(rule, x, f.Min.Y-tickLength, x, f.Min.Y)
		half := style.Width(t.Label) / 2 // a label at either end moves in, or the edge would cut it
		f.FillText(style, vg.Point{X: max(min(x, f.Max.X+marginRight-half), half), Y: f.Min.Y - tickLength}, t.Label)
	}
	f.StrokeLine2(rule, f.Min.X, f.Min.Y, f.Max.X, f.Min.Y)
}

// series draws one unbroken stretch of s.
func (f frame) series(s Series, stretch []Point) {
	var points []vg.Point
	for _, p := range stretch {
		points = append(points, vg.Point{X: f.x(p.X), Y: f.y(p.Y)})
	}
	line := draw.LineStyle{Color: s.Colour, Width: 1.8}
	dot := draw.GlyphStyle{Color: s.Colour, Radius: 2, Shape: draw.CircleGlyph{}}
	switch s.Style {
	case Area:
		floor := []vg.Point{{X: points[len(points)-1].X, Y: f.Min.Y}, {X: points[0].X, Y: f.Min.Y}}
		f.FillPolygon(s.Colour, f.ClipPolygonXY(append(points, floor...)))
		return
	case Thick:
		line.Width = 4
	case Dashed:
		line.Dashes, line.Width = []vg.Length{4, 3}, 1.2
	case Dotted:
		dot.Radius = 3.2
	}
	f.StrokeLines(line, f.ClipLinesXY(points)...)
	if s.Style == Dotted || len(points) == 1 {
		for _, p := range points {
			f.DrawGlyph(dot, p)
		}
	}
}
