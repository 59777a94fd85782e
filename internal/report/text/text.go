// Package text prepares words for people to read, whatever bytes they came as.
package text

import (
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

// Plain gives one line that can move no cursor and reorder no neighbour: control
// characters are spelt out, as \x1b or \n.
func Plain(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control, unicode.Noncharacter_Code_Point) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Lines is [Plain] for each line of s.
func Lines(s string) []string {
	var lines []string
	for line := range strings.Lines(s) {
		lines = append(lines, Plain(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")))
	}
	return lines
}

// Width is the number of terminal columns that s takes.
func Width(s string) int { return uniseg.StringWidth(s) }

// Cut shortens s to width columns, ending it with an ellipsis if it was longer.
func Cut(s string, width int) string {
	if Width(s) <= width {
		return s
	}
	used := 0
	for g := uniseg.NewGraphemes(s); g.Next(); {
		if used += g.Width(); used >= width {
			from, _ := g.Positions()
			return s[:from] + "…"
		}
	}
	return s
}

// Wrap breaks one line into lines of up to width columns. It breaks only at spaces, so that a flag or a URL can be copied.
func Wrap(s string, width int) []string {
	var lines []string
	line, used := "", 0
	for word := range strings.SplitAfterSeq(s, " ") {
		if letters := strings.TrimSuffix(word, " "); used > 0 && letters != "" && used+Width(letters) > width {
			lines, line, used = append(lines, strings.TrimRight(line, " ")), "", 0
		}
		line, used = line+word, used+Width(word)
	}
	return append(lines, strings.TrimRight(line, " "))
}

// Columns is the width of the terminal behind w, or 0 if it is no terminal that understands escape codes.
func Columns(w io.Writer) int {
	f, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0
	}
	columns, _, err := term.GetSize(int(f.Fd()))
	if err != nil {
		return 0
	}
	return columns
}
