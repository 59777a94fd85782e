package chart

import (
	"image/color"
	"sync"

	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"golang.org/x/image/font/opentype"
	"gonum.org/v1/plot/font"
	plottext "gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/overload/overload/internal/report/text"
)

const fontSize = 11.5

var sans = font.Font{Typeface: "Liberation", Variant: "Sans", Size: fontSize}

// fonts only measures labels. The page draws them in this font or in Arial, whose widths are the same.
var fonts = sync.OnceValue(func() *font.Cache {
	face, _ := opentype.Parse(liberationsansregular.TTF) // built in, and read by every test that draws
	return font.NewCache(font.Collection{{Font: font.From(sans, 0), Face: face}})
})

func lettering(colour color.Color, x draw.XAlignment, y draw.YAlignment) plottext.Style {
	return plottext.Style{Color: colour, Font: sans, XAlign: x, YAlign: y, Handler: plottext.Plain{Fonts: fonts()}}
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
