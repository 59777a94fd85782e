package attack

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/http/httpguts"

	"github.com/overload/overload/internal/suggest"
)

// A service's last output may still hold a token that has been renewed since.
const maxReplaced = 10_000

// Rows is text in rows and named columns. It has at least one row, and does not change.
type Rows interface {
	Columns() []string
	Column(name string) (int, error) // the index of the column that a reference means
	Len() int
	Value(row, column int) string
}

// Data holds the tables that requests read with ${TABLE.COLUMN}, where a table is
// named like data.users or setup.login. Each request that reads a table takes its
// next row. Add tables and columns before the first [New]; the rest is safe for concurrent use.
type Data struct {
	tables map[string]*table

	// mu is held while a request is filled in, so that it never mixes the values of two calls of Set.
	mu       sync.RWMutex
	replaced []string
}

type table struct {
	name    string
	length  int
	rows    Rows // nil if it has only variables
	columns []*column
}

type column struct {
	table    *table
	name     string
	index    int      // in the table's rows
	set      []string // in their place, for a variable
	secret   bool
	inHeader bool
}

func (c *column) mark() string { return "${" + c.table.name + "." + c.name + "}" }

func (c *column) value(row int) string {
	if c.set != nil {
		return c.set[row]
	}
	return c.table.rows.Value(row, c.index)
}

// Add adds a table. The values of the columns for which secret is true are never given to an observer.
func (d *Data) Add(name string, rows Rows, secret func(column string) bool) {
	t := d.addTable(name, rows.Len())
	t.rows = rows
	for i, heading := range rows.Columns() {
		t.columns = append(t.columns, &column{table: t, name: heading, index: i, secret: secret != nil && secret(heading)})
	}
}

func (d *Data) addTable(name string, length int) *table {
	if d.tables == nil {
		d.tables = map[string]*table{}
	}
	d.tables[name] = &table{name: name, length: length}
	return d.tables[name]
}

// AddVariable adds a secret column, for [Data.Set] to fill. A table that is not there yet gets one row.
func (d *Data) AddVariable(tableName, name string) error {
	t := d.tables[tableName]
	if t == nil {
		t = d.addTable(tableName, 1)
	}
	if c := t.exactly(name); c == nil {
		t.columns = append(t.columns, &column{table: t, name: name, set: make([]string, t.length), secret: true})
	} else if c.set == nil {
		return fmt.Errorf("%s has a column %s already: choose another name", tableName, name)
	}
	return nil
}

func (t *table) exactly(name string) *column {
	if at := slices.IndexFunc(t.columns, func(c *column) bool { return c.name == name }); at >= 0 {
		return t.columns[at]
	}
	return nil
}

// Set changes the variables of a row: all that are given, or none.
func (d *Data) Set(tableName string, row int, variables map[string]string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	t := d.tables[tableName]
	if t == nil || row < 0 || row >= t.length {
		return fmt.Errorf("%s has no row %d", tableName, row)
	}
	for name, value := range variables {
		switch c := t.exactly(name); {
		case c == nil || c.set == nil:
			return fmt.Errorf("%s has no variable %s", tableName, name)
		case c.inHeader && !httpguts.ValidHeaderFieldValue(value):
			return &HeaderValueError{tableName, name, row}
		}
	}
	for name, value := range variables {
		c := t.exactly(name)
		if old := c.set[row]; old != "" && old != value {
			d.replaced = append(d.replaced[max(len(d.replaced)+1-maxReplaced, 0):], old)
		}
		c.set[row] = value
	}
	return nil
}

// Secrets yields the values of the secret columns, and the latest that Set has replaced.
func (d *Data) Secrets() iter.Seq[string] {
	return func(yield func(string) bool) {
		// On a copy: a Set that waited for this loop would hold up every request behind it.
		d.mu.RLock()
		variables := slices.Clone(d.replaced)
		var fixed []*column
		for _, t := range d.tables {
			for _, c := range t.columns {
				if variables = append(variables, c.set...); c.secret && c.set == nil {
					fixed = append(fixed, c)
				}
			}
		}
		d.mu.RUnlock()
		for _, c := range fixed {
			for row := range c.table.length {
				if !yield(c.value(row)) {
					return
				}
			}
		}
		slices.Values(variables)(yield)
	}
}

// HeaderValueError is a value that a request would put in a header, and that no header can hold.
type HeaderValueError struct {
	Table, Column string
	Row           int
}

func (e *HeaderValueError) Error() string {
	return fmt.Sprintf("%.100s holds a line break or another control character, so it cannot go in a header", e.Column)
}

// Check reports what is wrong with a reference, such as data.users.id.
func (d *Data) Check(reference string) error {
	_, err := d.find(reference)
	return err
}

func (d *Data) find(reference string) (*column, error) {
	kind, rest, _ := strings.Cut(reference, ".")
	tableName, name, _ := strings.Cut(rest, ".")
	t := d.tables[kind+"."+tableName]
	if t == nil {
		return nil, suggest.Unknown("table", kind+"."+tableName, slices.Sorted(maps.Keys(d.tables)))
	}
	if c := t.exactly(name); c != nil {
		return c, nil
	}
	var variables []string
	for _, c := range t.columns {
		if c.set != nil {
			variables = append(variables, c.name)
		}
	}
	unknown := fmt.Errorf("%s: %w", t.name, suggest.Unknown("value", name, variables))
	if t.rows == nil {
		return nil, unknown
	}
	at, err := t.rows.Column(name)
	if err == nil {
		return t.columns[at], nil
	}
	if _, near := suggest.Nearest(name, variables); near {
		return nil, unknown
	}
	return nil, err
}

// use finds a column for a request. One that goes in a header is checked here and by Set, and not as it is sent.
func (d *Data) use(reference string, inHeader bool) (*column, error) {
	c, err := d.find(reference)
	if err != nil || !inHeader {
		return c, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for row := 0; !c.inHeader && row < c.table.length; row++ {
		if !httpguts.ValidHeaderFieldValue(c.value(row)) {
			return nil, &HeaderValueError{c.table.name, c.name, row}
		}
	}
	c.inHeader = true
	return c, nil
}
