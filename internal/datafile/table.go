// Package datafile reads the rows that requests take their values from: CSV with
// a header row, or JSON lines.
package datafile

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overload/overload/internal/suggest"
	"github.com/overload/overload/internal/textfile"
	"github.com/overload/overload/internal/units"
)

// The limits of docs/request-files.md.
const (
	maxFile    = 256 << 20
	maxRows    = 10_000_000
	maxColumns = 1000
)

// Table is the rows of a file. It has at least one, and never changes.
type Table struct {
	path    string
	columns []string
	header  int            // the line of a CSV file's header
	lacking map[string]int // the keys that only some JSON rows have, each with a line that lacks it

	// All values share one string, so a value costs four bytes more than its text.
	text  strings.Builder
	ends  []uint32 // of each value in text, row by row
	lines []uint32
}

// Read reads a file. Its errors name the file and the line, and quote no value, which may be a password.
func Read(path string) (*Table, error) {
	content, err := textfile.Read(path, maxFile)
	if err != nil {
		return nil, &textfile.Error{Path: path, Err: err}
	}
	return parse(path, content)
}

func parse(path string, content []byte) (*Table, error) {
	content, err := textfile.Decode(path, content)
	if err != nil {
		return nil, err
	}
	t := &Table{path: path}
	t.text.Grow(len(content))
	t.lines = make([]uint32, 0, min(bytes.Count(content, []byte("\n"))+1, maxRows)) // growing would leave several copies behind
	named := slices.Contains([]string{".json", ".jsonl", ".ndjson"}, strings.ToLower(filepath.Ext(path)))
	if named || bytes.HasPrefix(bytes.TrimLeft(content, "[ \t\r\n"), []byte("{")) {
		err = t.readJSON(content)
	} else {
		err = t.readCSV(content)
	}
	if err == nil && t.Len() == 0 {
		err = t.errorf(0, "it has no rows: write a header row with values below it, or a JSON object on each line")
	}
	if err != nil {
		return nil, err
	}
	return t, nil
}

// Columns gives the names of the columns that every row has.
func (t *Table) Columns() []string { return t.columns }

// Column finds a column by its name, or else by one that differs only in letter
// case and in having _ for a space, which a reference cannot hold.
func (t *Table) Column(name string) (int, error) {
	if at := slices.Index(t.columns, name); at >= 0 {
		return at, nil
	}
	if line, ok := t.lacking[name]; ok {
		return 0, t.errorf(line, "this row has no %.100q, which others have: give it one, or remove the row", name)
	}
	alike := func(column string) bool { return strings.EqualFold(strings.ReplaceAll(column, " ", "_"), name) }
	if at := slices.IndexFunc(t.columns, alike); at >= 0 && !slices.ContainsFunc(t.columns[at+1:], alike) {
		return at, nil
	}
	return 0, &textfile.Error{Path: t.path, Line: t.header, Err: suggest.Unknown("column", name, t.columns)}
}

// Len gives the number of rows.
func (t *Table) Len() int { return len(t.lines) }

// Value gives one value, without allocating. Rows and columns count from 0.
func (t *Table) Value(row, column int) string {
	at, start := row*len(t.columns)+column, uint32(0)
	if at > 0 {
		start = t.ends[at-1]
	}
	return t.text.String()[start:t.ends[at]]
}

// Line gives the line of the file on which a row begins.
func (t *Table) Line(row int) int { return int(t.lines[row]) }

func (t *Table) tooWide(line int) error {
	return t.errorf(line, "it has over %s columns, which is the limit: keep those that requests use", units.Count(maxColumns))
}

// addRow takes a value for each column.
func (t *Table) addRow(line int, values []string) error {
	if t.Len() == maxRows {
		return t.errorf(line, "it has over %s rows, which is the limit", units.Count(maxRows))
	}
	if t.ends == nil {
		t.ends = make([]uint32, 0, min(cap(t.lines)*len(values), t.text.Cap()))
	}
	for _, value := range values {
		t.text.WriteString(value)
		t.ends = append(t.ends, uint32(t.text.Len()))
	}
	t.lines = append(t.lines, uint32(line))
	return nil
}

func (t *Table) errorf(line int, format string, args ...any) error {
	return &textfile.Error{Path: t.path, Line: line, Err: fmt.Errorf(format, args...)}
}
