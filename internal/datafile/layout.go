package datafile

import (
	"encoding/csv"
	"errors"
	"regexp"
	"slices"
	"strings"
)

const (
	sampleRows = 200 // that decide the separator
	titleRows  = 20  // at most, above the header
)

var (
	separatorLine = regexp.MustCompile(`^"?(?i:sep)=([,;\t|])"?[,;\t| ]*\r?\n`) // as Excel reads it
	columnName    = regexp.MustCompile(`^[\pL_][\pL\pM\pN_ .-]*$`)
)

// layout is how a CSV file is written. Requests ask for columns by name, so a
// wrong guess at it ends in an unknown column, and never in wrong values.
type layout struct {
	separator rune
	header    int // rows that begin above this line are titles

	columns int
	titled  bool
	fits    bool // every row of the sample has the header's columns
}

func findLayout(text []byte) layout {
	separators, first := []rune{',', ';', '\t', '|'}, 1
	if match := separatorLine.FindSubmatch(text); match != nil {
		separators, first = []rune{rune(match[1][0])}, 2
	}
	best := layout{separator: separators[0], header: first, columns: 1}
	for i, separator := range separators {
		rows := sample(text, separator, first)
		if i == 0 {
			best = loneColumn(rows, best)
		}
		if l, found := findHeader(rows, separator); found && l.beats(best) {
			best = l
		}
	}
	return best
}

// loneColumn reads the rows as one column. Its title is a comment, or words that an empty row sets apart.
func loneColumn(rows []record, l layout) layout {
	for len(rows) > 2 {
		title, next := rows[0].cells[0], rows[1]
		apart := next.line > rows[0].line+1 && strings.Contains(title, " ") && columnName.MatchString(next.cells[0])
		if !apart && !strings.HasPrefix(title, "# ") {
			break
		}
		rows, l.header = rows[1:], next.line
		if apart {
			break
		}
	}
	l.fits = allFit(rows, 1)
	return l
}

func (l layout) beats(other layout) bool {
	switch {
	case other.columns == 1: // below its first row, a lone column may have anything in its values
		return l.fits || !l.titled || !other.fits
	case l.fits != other.fits:
		return l.fits
	case l.header != other.header:
		return l.header < other.header
	}
	return l.columns > other.columns
}

// sample gives the first rows from a line on, without those that are malformed.
func sample(text []byte, separator rune, first int) []record {
	var rows []record
	reader := newRecords(text, separator)
	for range sampleRows {
		row, err := reader.next()
		if _, malformed := errors.AsType[*csv.ParseError](err); err != nil && !malformed {
			break
		}
		if err == nil && row.line >= first {
			rows = append(rows, record{row.line, slices.Clone(row.cells)})
		}
	}
	return rows
}

// findHeader looks for a header of several columns. Above it may stand titles, which
// have one cell, and notes such as "Exported;today", which an empty row sets apart.
func findHeader(rows []record, separator rune) (best layout, found bool) {
	for i, row := range rows[:min(len(rows), titleRows+1)] {
		if row.width() == 1 || filled(row.cells) == 1 && (i+1 == len(rows) || rows[i+1].width() != row.width()) {
			continue
		}
		l := layout{separator, row.line, row.width(), i > 0, allFit(rows[i+1:], row.width())}
		named := i+1 < len(rows) && slices.ContainsFunc(row.cells, columnName.MatchString)
		switch {
		case !found && l.titled && !named:
			return best, false
		case !found, named && l.fits && l.columns > best.columns && row.line > rows[i-1].line+1:
			best, found = l, true
		}
	}
	return best, found
}

func allFit(rows []record, width int) bool {
	return !slices.ContainsFunc(rows, func(row record) bool { return !row.fits(width) })
}
