// Package layout sets tables and paragraphs on a terminal and in Markdown. It knows nothing of runs.
package layout

import "slices"

// Table is figures as words, for any format to lay out. Its cells are raw text.
type Table struct {
	Columns []Column
	Rows    [][]Cell
}

// Column heads the cells at one place in each row.
type Column struct {
	Title  string
	Figure bool // aligned to the right
}

// Cell is raw text with a tone.
type Cell struct {
	Text string
	Tone string // an outcome or a verdict, to colour it by
}

// Words makes columns that are aligned to the left.
func Words(titles ...string) []Column {
	var columns []Column
	for _, title := range titles {
		columns = append(columns, Column{Title: title})
	}
	return columns
}

// Figures makes columns that are aligned to the right.
func Figures(titles ...string) []Column {
	columns := Words(titles...)
	for i := range columns {
		columns[i].Figure = true
	}
	return columns
}

// Cells makes a row with no tones.
func Cells(texts ...string) []Cell {
	var row []Cell
	for _, t := range texts {
		row = append(row, Cell{Text: t})
	}
	return row
}

// Trimmed drops the columns in which no row has anything.
func (t Table) Trimmed() Table {
	for i := len(t.Columns) - 1; i >= 0; i-- {
		if slices.ContainsFunc(t.Rows, func(row []Cell) bool { return row[i].Text != "" }) {
			continue
		}
		t.Columns = slices.Delete(t.Columns, i, i+1)
		for j, row := range t.Rows {
			t.Rows[j] = slices.Delete(row, i, i+1)
		}
	}
	return t
}

// Group adds rows under a heading, which only the first of them shows.
func (t *Table) Group(heading string, rows [][]Cell) {
	for _, row := range rows {
		t.Rows = append(t.Rows, append(Cells(heading), row...))
		heading = ""
	}
}

// Titled reports whether the table needs a row of titles.
func (t Table) Titled() bool {
	return slices.ContainsFunc(t.Columns, func(c Column) bool { return c.Title != "" })
}
