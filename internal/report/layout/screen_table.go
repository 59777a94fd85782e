package layout

import (
	"slices"
	"strings"

	"github.com/overload/overload/internal/report/text"
)

// narrowest is the least that a column of words is squeezed to.
const narrowest = 8

// Table aligns columns, and cuts nothing to fit. A name too long for its column
// gets a line of its own, and a last column of words wraps or moves under its row.
func (s *Screen) Table(t Table) {
	const indent = 2
	if len(t.Rows) == 0 {
		return
	}
	rows := t.Rows
	if t.Titled() {
		var head []Cell
		for _, c := range t.Columns {
			head = append(head, Cell{c.Title, Faint})
		}
		rows = slices.Insert(slices.Clone(rows), 0, head)
	}
	widths := make([]int, len(t.Columns))
	for _, row := range rows {
		for i, c := range row {
			widths[i] = max(widths[i], text.Width(text.Plain(c.Text)))
		}
	}
	aligned := len(t.Columns)
	if !t.Columns[aligned-1].Figure {
		aligned--
	}
	gap := squeeze(t.Columns, widths[:aligned], s.Columns-indent)
	for n, row := range rows {
		line, at := strings.Repeat(" ", indent), indent
		for i, c := range row[:aligned] {
			words := text.Plain(c.Text)
			at += widths[i] + gap
			if text.Width(words) > widths[i] {
				s.WriteString(line + s.paint(c.Tone, words) + "\n")
				line = strings.Repeat(" ", at)
				continue
			}
			line += strings.Replace(Pad(words, widths[i], t.Columns[i].Figure), words, s.paint(c.Tone, words), 1) + strings.Repeat(" ", gap)
		}
		last := row[len(row)-1]
		hasRest := aligned < len(row) && last.Text != ""
		if hasRest && s.Columns-at >= min(widths[aligned], MinColumns) {
			s.WriteString(line)
			s.Rest(at, last.Tone, last.Text)
			continue
		}
		s.WriteString(strings.TrimRight(line, " ") + "\n")
		if isHead := n < len(rows)-len(t.Rows); hasRest && !isHead {
			s.Paragraph(indent+2, last.Tone, last.Text)
		}
	}
}

// squeeze narrows the gaps, and then the columns of words from the left, until they fit the room. It returns the gap.
func squeeze(columns []Column, widths []int, room int) (gap int) {
	over := func() int {
		used := gap * (len(widths) - 1)
		for _, w := range widths {
			used += w
		}
		return max(used-room, 0)
	}
	if gap = 3; over() > 0 {
		gap = 2
	}
	for i, w := range widths {
		if !columns[i].Figure {
			widths[i] = max(w-over(), min(w, narrowest))
		}
	}
	return gap
}
