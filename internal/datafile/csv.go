package datafile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
)

// records reads the rows of a CSV file that are not empty.
type records struct {
	csv  *csv.Reader
	text []byte // from the start of line on
	line int
}

// record is a row, whose cells are good until the next is read.
type record struct {
	line  int
	cells []string
}

func newRecords(text []byte, separator rune) *records {
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = separator, -1, true
	reader.TrimLeadingSpace = separator != '\t' // where it would swallow empty cells
	return &records{csv: reader, text: text, line: 1}
}

func (r *records) next() (record, error) {
	for {
		cells, err := r.csv.Read()
		if err != nil {
			return record{}, err
		}
		for i, cell := range cells {
			if trimmed := strings.TrimSpace(cell); trimmed != cell && !r.quoted(i) {
				cells[i] = trimmed
			}
		}
		if line, _ := r.csv.FieldPos(0); filled(cells) > 0 {
			return record{line, cells}, nil
		}
	}
}

// quoted tells whether a cell of the latest row was in quotes, which keep its spaces.
func (r *records) quoted(cell int) bool {
	line, column := r.csv.FieldPos(cell)
	for ; r.line < line; r.line++ {
		_, r.text, _ = bytes.Cut(r.text, []byte("\n"))
	}
	return column <= len(r.text) && r.text[column-1] == '"'
}

func filled(cells []string) (count int) {
	for _, cell := range cells {
		if cell != "" {
			count++
		}
	}
	return count
}

// width leaves out the empty cells that a spreadsheet pads a row with.
func (r record) width() int {
	width := len(r.cells)
	for r.cells[width-1] == "" {
		width--
	}
	return width
}

// fits tells whether a row has a cell for each column of a header that wide, and no value beyond.
func (r record) fits(width int) bool { return len(r.cells) >= width && r.width() <= width }

func (t *Table) readCSV(text []byte) error {
	layout := findLayout(text)
	rows := newRecords(text, layout.separator)
	var header record
	var values []string
	for {
		row, err := rows.next()
		bad, malformed := errors.AsType[*csv.ParseError](err)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case malformed && bad.Line < layout.header:
		case malformed:
			return t.errorf(bad.StartLine, `a quote is out of place, or never closed: put the whole value in quotes, and write "" for a quote inside it`)
		case row.line < layout.header:
		case header.cells == nil:
			header = record{row.line, slices.Clone(row.cells[:row.width()])}
			err = t.setHeader(header)
		case !row.fits(len(header.cells)):
			return t.errorf(row.line, "the header on line %d has %d columns, and this row has %d: give it a value for each, and put quotes around one with %q in it",
				header.line, len(header.cells), len(row.cells), layout.separator)
		case slices.Equal(row.cells[:len(header.cells)], header.cells):
			return t.errorf(row.line, "this row repeats the header, as where two files were joined: remove it")
		default:
			values = header.named(values[:0], row.cells)
			err = t.addRow(row.line, values)
		}
		if err != nil && !malformed {
			return err
		}
	}
}

// named appends the cells that stand under a name in this header. Nothing can refer to the others, such as row numbers.
func (r record) named(to, cells []string) []string {
	for i, name := range r.cells {
		if name != "" {
			to = append(to, cells[i])
		}
	}
	return to
}

func (t *Table) setHeader(header record) error {
	if len(header.cells) > maxColumns {
		return t.tooWide(header.line)
	}
	for i, name := range header.cells {
		if first := slices.Index(header.cells, name); first < i && name != "" {
			return t.errorf(header.line, "columns %d and %d have the same name: give each its own", first+1, i+1)
		}
	}
	t.header, t.columns = header.line, header.named(nil, header.cells)
	return nil
}
