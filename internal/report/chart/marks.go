package chart

import (
	"image/color"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	labelInset = 5
	labelLift  = 3.5 // clear of a thick line on the same level
)

func (f frame) bands(all []Band) {
	for _, b := range all {
		from, to, top := f.x(b.From), f.x(b.To), f.Max.Y
		if b.Label != "" {
			top += bandLabels
		}
		if b.Fill != nil {
			f.fill(b.Fill, vg.Rectangle{Min: vg.Point{X: from, Y: f.Min.Y}, Max: vg.Point{X: max(to, from+1), Y: top}})
		}
		style := lettering(ink, draw.XLeft, draw.YCenter)
		if b.Label != "" {
			f.StrokeLine2(rule, from, f.Min.Y, from, top)
			f.FillText(style, vg.Point{X: from + labelInset, Y: top - bandLabels/2}, fitted(style, b.Label, to-from-labelInset))
		}
		style.XAlign = draw.XCenter
		f.FillText(style, vg.Point{X: (from + to) / 2, Y: f.Center().Y}, fitted(style, b.Note, to-from))
	}
}

func (f frame) limits(all []Limit) {
	var taken []vg.Rectangle
	for _, l := range all {
		from, to, level := f.x(l.From), f.x(l.To), f.y(max(l.Y, f.chart.Y.min))
		f.StrokeLine2(draw.LineStyle{Color: l.Colour, Width: 1.2, Dashes: []vg.Length{7, 3}}, from, level, to, level)
		style := lettering(l.Colour, draw.XRight, draw.YBottom)
		label := fitted(style, l.Label, to-f.Min.X)
		size := vg.Point{X: style.Width(label) + 4, Y: fontSize + 1}
		box := vg.Rectangle{Min: vg.Point{X: to - size.X, Y: level + labelLift}, Max: vg.Point{X: to, Y: level + labelLift + size.Y}}
		// Two limits may lie close together, so a label moves left until it is clear.
		for _, other := range slices.Concat(taken, taken) {
			if box.Min.X < other.Max.X && other.Min.X < box.Max.X && box.Min.Y < other.Max.Y && other.Min.Y < box.Max.Y {
				box = box.Add(vg.Point{X: other.Min.X - box.Max.X - labelInset})
			}
		}
		if label != "" && box.Min.X >= f.Min.X {
			taken = append(taken, box)
			f.fill(white, box)
			f.FillText(style, vg.Point{X: box.Max.X - 2, Y: box.Min.Y - 0.5}, label)
		}
	}
}

// marks steps the labels down, since a signal and its exit may all but coincide.
func (f frame) marks(all []Mark) {
	const rows, widest = 4, 160
	for i, m := range all {
		at, style := f.x(m.X), lettering(m.Colour, draw.XLeft, draw.YBottom)
		f.StrokeLine2(draw.LineStyle{Color: m.Colour, Width: 1.2, Dashes: []vg.Length{2, 2}}, at, f.Min.Y, at, f.Max.Y)
		label := fitted(style, m.Label, widest)
		width := style.Width(label) + 4
		corner := vg.Point{X: min(at+1, f.Max.X-width), Y: f.Max.Y - vg.Length(i%rows+1)*(fontSize+labelLift)}
		f.fill(white, vg.Rectangle{Min: corner, Max: corner.Add(vg.Point{X: width, Y: fontSize + 1})})
		f.FillText(style, corner.Add(vg.Point{X: 2}), label)
	}
}

func (f frame) fill(colour color.Color, r vg.Rectangle) {
	f.SetColor(colour)
	f.Fill(r.Path())
}
