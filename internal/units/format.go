package units

import (
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Count writes a whole number with its thousands apart: 2,688.
func Count(n int64) string { return humanize.Comma(n) }

// Plural is a count of things, as in "1 call" or "1,200 calls".
func Plural[N int | int64](n N, noun string) string {
	return Count(int64(n)) + " " + english.PluralWord(int(n), noun, "")
}

// Number writes three significant digits, and every digit before the point: 0.25, 17.3, 2,688.
func Number(x float64) string {
	if math.Abs(x) >= 100 {
		return humanize.Commaf(math.Round(x))
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// Duration writes three significant digits: 0.82ms, 177ms, 1.98s, 2m30s.
func Duration(d time.Duration) string {
	switch {
	case d == 0:
		return "0s"
	case d < 999500*time.Microsecond:
		return Number(float64(d.Round(time.Microsecond))/float64(time.Millisecond)) + "ms"
	case d < 100*time.Second:
		return Number(d.Seconds()) + "s"
	}
	return d.Round(time.Second).String()
}

// Rate writes a rate per second: 300/s.
func Rate(perSecond float64) string { return Number(perSecond) + "/s" }

// Share writes a part of 1 as a percentage. Only nothing is 0%, and only everything 100%.
func Share(share float64) string {
	switch {
	case share > 0 && share < 0.0001:
		return "<0.01%"
	case share > 0.9999 && share < 1:
		return ">99.99%"
	case share > 0 && share < 0.01 || share > 0.99 && share < 1:
		return strconv.FormatFloat(math.Round(share*1e4)/100, 'f', -1, 64) + "%"
	}
	return strconv.FormatFloat(math.Round(share*1e3)/10, 'f', -1, 64) + "%"
}

// Bytes writes a size: 200MB.
func Bytes(n int64) string {
	value, prefix := humanize.ComputeSI(float64(n))
	return Number(value) + prefix + "B"
}

// Milliseconds is a duration as the JSON reports give it.
func Milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
