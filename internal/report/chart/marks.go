package chart

import (
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	plottext "gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/overload/overload/internal/report/text"
)

const (
	labelInset = 5
	labelLift  = 3.5 // clear of a thick line on the same level
)

type bands []Band

func (all bands) Plot(c draw.Canvas, p *plot.Plot) {
	x, _ := p.Transforms(&c)
	for _, b := range all {
		from, to, top := x(b.From), x(b.To), c.Max.Y
		if b.Label != "" {
			top += bandLabels
		}
		if b.Fill != nil {
			fill(c, b.Fill, vg.Rectangle{Min: vg.Point{X: from, Y: c.Min.Y}, Max: vg.Point{X: max(to, from+1), Y: top}})
		}
		style := lettering(ink, draw.XLeft, draw.YCenter)
		if b.Label != "" {
			c.StrokeLine2(draw.LineStyle{Color: rule, Width: 1}, from, c.Min.Y, from, top)
			c.FillText(style, vg.Point{X: from + labelInset, Y: top - bandLabels/2}, fitted(style, b.Label, to-from-labelInset))
		}
		style.XAlign = draw.XCenter
		c.FillText(style, vg.Point{X: (from + to) / 2, Y: c.Center().Y}, fitted(style, b.Note, to-from))
	}
}

type limits []Limit

func (all limits) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	var taken []vg.Rectangle
	for _, l := range all {
		from, to, level := x(l.From), x(l.To), y(max(l.Y, p.Y.Min))
		c.StrokeLine2(draw.LineStyle{Color: l.Colour, Width: 1.2, Dashes: []vg.Length{7, 3}}, from, level, to, level)
		style := lettering(l.Colour, draw.XRight, draw.YBottom)
		label := fitted(style, l.Label, to-c.Min.X)
		size := vg.Point{X: style.Width(label) + 4, Y: fontSize + 1}
		box := vg.Rectangle{Min: vg.Point{X: to - size.X, Y: level + labelLift}, Max: vg.Point{X: to, Y: level + labelLift + size.Y}}
		// Two limits may lie close together, so a label moves left until it is clear.
		for _, other := range slices.Concat(taken, taken) {
			if box.Min.X < other.Max.X && other.Min.X < box.Max.X && box.Min.Y < other.Max.Y && other.Min.Y < box.Max.Y {
				box = box.Add(vg.Point{X: other.Min.X - box.Max.X - labelInset})
			}
		}
		if label != "" && box.Min.X >= c.Min.X {
			taken = append(taken, box)
			fill(c, white, box)
			c.FillText(style, vg.Point{X: box.Max.X - 2, Y: box.Min.Y - 0.5}, label)
		}
	}
}

type marks []Mark

// Plot steps the labels down, since a signal and its exit may all but coincide.
func (all marks) Plot(c draw.Canvas, p *plot.Plot) {
	const rows, widest = 4, 160
	x, _ := p.Transforms(&c)
	for i, m := range all {
		at, style := x(m.X), lettering(m.Colour, draw.XLeft, draw.YBottom)
		c.StrokeLine2(draw.LineStyle{Color: m.Colour, Width: 1.2, Dashes: []vg.Length{2, 2}}, at, c.Min.Y, at, c.Max.Y)
		label := fitted(style, m.Label, widest)
		width := style.Width(label) + 4
		corner := vg.Point{X: min(at+1, c.Max.X-width), Y: c.Max.Y - vg.Length(i%rows+1)*(fontSize+labelLift)}
		fill(c, white, vg.Rectangle{Min: corner, Max: corner.Add(vg.Point{X: width, Y: fontSize + 1})})
		c.FillText(style, corner.Add(vg.Point{X: 2}), label)
	}
}

func fill(c draw.Canvas, colour color.Color, r vg.Rectangle) {
	c.SetColor(colour)
	c.Fill(r.Path())
}

func lettering(colour color.Color, x draw.XAlignment, y draw.YAlignment) plottext.Style {
	return plottext.Style{Color: colour, Font: sans, XAlign: x, YAlign: y, Handler: plot.DefaultTextHandler}
}

// fitted shortens a label to the room it has, or to nothing if too little would be left to read.
func fitted(style plottext.Style, label string, room vg.Length) string {
	const fewest, most = 3, 200
	label = text.Cut(text.Plain(label), most)
	for width := text.Width(label) - 1; style.Width(label) > room; width-- {
		if width < fewest {
			return ""
		}
		label = text.Cut(label, width)
	}
	return label
}
