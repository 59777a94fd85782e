package datafile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/tidwall/gjson"
)

// eachObject calls visit for the objects of a file, which follow one another or stand in one list.
func (t *Table) eachObject(text []byte, visit func(line int, object gjson.Result) error) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	inList := bytes.HasPrefix(bytes.TrimSpace(text), []byte("["))
	if inList {
		_, _ = decoder.Token() // the bracket
	}
	var raw json.RawMessage
	for line, counted := 1, 0; ; {
		start := len(text) - len(bytes.TrimLeft(text[decoder.InputOffset():], ", \t\r\n"))
		line, counted = line+bytes.Count(text[counted:start], []byte("\n")), start
		if inList && bytes.HasPrefix(text[start:], []byte("]")) {
			if _, err := decoder.Token(); err == nil {
				inList = false
				continue
			}
		}
		err := decoder.Decode(&raw)
		if errors.Is(err, io.EOF) && !inList {
			return nil
		}
		if err != nil || raw[0] != '{' { // its text may quote a value
			return t.errorf(line, `expected a whole JSON object on each line, such as {"id": 7, "name": "Ada"}, with no comma after it`)
		}
		if err := visit(line, gjson.ParseBytes(raw)); err != nil {
			return err
		}
	}
}

func (t *Table) readJSON(text []byte) error {
	if err := t.findKeys(text); err != nil {
		return err
	}
	index := map[string]int{}
	for i, name := range t.columns {
		index[name] = i
	}
	values := make([]string, len(t.columns))
	return t.eachObject(text, func(line int, object gjson.Result) error {
		for key, value := range object.ForEach {
			if at, ok := index[key.Str]; ok {
				values[at] = textOf(value)
			}
		}
		return t.addRow(line, values)
	})
}

// findKeys takes the keys that every row has for columns, and notes where the others are lacking.
func (t *Table) findKeys(text []byte) error {
	t.lacking = map[string]int{}
	latest := map[string]int{} // the last row, from 1, that had each key
	var row, first int
	return t.eachObject(text, func(line int, object gjson.Result) error {
		if row++; row == 1 {
			first = line
		}
		for key := range object.ForEach {
			switch seen := latest[key.Str]; {
			case seen == row:
				return t.errorf(line, "the key %.100q is given twice: keep one", key.Str)
			case seen > 0:
			case len(latest) == maxColumns:
				return t.tooWide(line)
			case row == 1:
				t.columns = append(t.columns, key.Str)
			default:
				t.lacking[key.Str] = first
			}
			latest[key.Str] = row
		}
		t.columns = slices.DeleteFunc(t.columns, func(name string) bool {
			if latest[name] != row {
				t.lacking[name] = line
			}
			return latest[name] != row
		})
		if len(t.columns) == 0 {
			return t.errorf(line, "this row shares no key with all the others: give every row the keys that requests use")
		}
		return nil
	})
}

// textOf keeps a number's digits, which a float would round.
func textOf(value gjson.Result) string {
	switch value.Type {
	case gjson.String, gjson.Null:
		return value.Str
	case gjson.JSON:
		return value.Get("@ugly").Raw
	}
	return value.Raw
}
