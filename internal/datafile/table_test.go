package datafile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// show writes a table with | between values and / between rows.
func show(text string) string {
	t, err := parse("f", []byte(text))
	if err != nil {
		return err.Error()
	}
	rows := []string{strings.Join(t.Columns(), "|")}
	for row := range t.Len() {
		var values []string
		for column := range t.Columns() {
			values = append(values, t.Value(row, column))
		}
		rows = append(rows, strings.Join(values, "|"))
	}
	return strings.Join(rows, "/")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const want = `id|name|note/007|Zoë|a,b;"c"/12345678901234567890||  x`
	csv := func(separator string) string {
		return strings.ReplaceAll("id·name·note\n007·Zoë·\"a,b;\"\"c\"\"\"\n12345678901234567890··\"  x\"\n", "·", separator)
	}
	const first, second = `{"id":"007","name":"Zo\u00eb","note":"a,b;\"c\""}`, `{"note":"  x","name":null,"id":12345678901234567890}`
	files := []string{first + "\n" + second + "\n", "[\n" + first + ",\n" + second + "\n]\n", csv(", ")}
	for _, s := range []string{",", ";", "\t", "|"} {
		files = append(files, csv(s), "sep="+s+"\n"+csv(s), "Users\n"+csv(s), "Users, \"all\" of them\n\n"+csv(s),
			"Users"+s+s+"\nExported"+s+"today"+s+"\n"+s+s+"\n"+csv(s)+s+s+"\n", strings.ReplaceAll(csv(s), "\n", s+s+"\n"),
			s+strings.ReplaceAll(csv(s), "\n", "\n"+s))
	}
	for _, file := range files {
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(file)
		for _, text := range []string{
			file, "\ufeff" + file, utf16, strings.TrimSuffix(file, "\n"),
			strings.ReplaceAll(file, "\n", "\r\n"), strings.ReplaceAll(file, "\n", "\r"), strings.ReplaceAll(file, "\n", "\n\n \n"),
		} {
			if got := show(text); got != want {
				t.Errorf("%q gave %s", text, got)
			}
		}
	}
}

func TestWhatAFileHolds(t *testing.T) {
	for text, want := range map[string]string{
		"id\n1\n2\n":                             "id/1/2",
		"# by me\nAll users\n\nid\n1\n2\n":       "id/1/2",
		"cookie\na=1;b=2\na=3;b=4\n":             "cookie/a=1;b=2/a=3;b=4",
		"q\nred;blue\ngreen\n":                   "q/red;blue/green",
		"id;name\n1;Smith, Jo\n2;Doe, Al\n":      "id|name/1|Smith, Jo/2|Doe, Al",
		"id;price\n1;2,5\n":                      "id|price/1|2,5",
		",id\n0,7\n1,8\n":                        "id/7/8",
		"a,b\n\"1\n2\" ,3\n":                     "f:2: a quote is out of place",
		"a,b\n\"1\n2\", 3 \n":                    "a|b/1\n2|3",
		`{"a":{"b": [1, true]},"c":1.50}`:        `a|c/{"b":[1,true]}|1.50`,
		"{\"a\":1,\"b\":2}\n{\"c\":3,\"a\":4}\n": "a/1/4",

		"":                                 "f: it has no rows",
		"a,b\n":                            "f: it has no rows",
		"a,b\n1,2\n\nsecret\n":             "f:4: the header on line 1 has 2 columns, and this row has 1",
		"a;b\n1;secret;3\n":                "f:2: the header on line 1 has 2 columns, and this row has 3",
		"a,b\n1,x,y\n2,secret,z\n":         "f:2: the header on line 1 has 2 columns",
		"Title\na,b\n1,2\n3\n":             "f:4: the header on line 2",
		"price\n1,5\n":                     "f:2: the header on line 1",
		"a,b\n1,\"secret\n2,3\n":           "f:2: a quote is out of place",
		"a,b,a\n1,2,3\n":                   "f:1: columns 1 and 3 have the same name",
		"a,b\n1,2\na,b\n":                  "f:3: this row repeats the header",
		"a,b\n1,secr\xe9t\n":               "f:2: this is not UTF-8",
		"a\x00,\x00b\x00":                  "f:1: this is not UTF-8",
		"{\"a\":1}\n\n{\"a\":secret}":      "f:3: expected a whole JSON object",
		"{\"a\":1}\n[1]":                   "f:2: expected a whole JSON object",
		"[{\"a\":1},\n{\"a\":2}":           "f:2: expected a whole JSON object",
		`{"a":1,"a":2}`:                    `f:1: the key "a" is given twice`,
		"{\"a\":1}\n{\"b\":1}":             "f:2: this row shares no key",
		strings.Repeat("a,", 1001) + "\n1": "f:1: it has over 1,000 columns",
	} {
		if got := show(text); got != want && (!strings.HasPrefix(want, "f:") || !strings.HasPrefix(got, want)) || strings.Contains(got, "secr") {
			t.Errorf("%.60q gave %q, want %q", text, got, want)
		}
	}
}

func TestColumnsAndLines(t *testing.T) {
	table, err := parse("f", []byte("Title\nUser ID,a,A\n\n\"1\n1\",2,3\n4,5,6\n"))
	if err != nil || table.Line(0) != 4 || table.Line(1) != 6 {
		t.Fatal(table, err)
	}
	for name, want := range map[string]int{"user_id": 0, "a": 1, "A": 2} {
		if got, err := table.Column(name); got != want || err != nil {
			t.Errorf("%s is column %d, %v", name, got, err)
		}
	}
	if _, err := table.Column("name"); err == nil || !strings.HasPrefix(err.Error(), `f:2: unknown column "name"`) {
		t.Error(err)
	}
	table, _ = parse("f", []byte("{\"a\":1,\"b\":2}\n\n{\"a\":3,\"c\":4}"))
	for name, want := range map[string]string{"b": "f:3: this row has no", "c": "f:1: this row has no"} {
		if _, err := table.Column(name); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := Read(filepath.Join(t.TempDir(), "missing")); !errors.Is(err, os.ErrNotExist) {
		t.Error(err)
	}
}

// BenchmarkMillionRows also gives the memory that a table keeps, as a multiple of its file.
func BenchmarkMillionRows(b *testing.B) {
	for name, format := range map[string]string{"csv": "%d,user%[1]d,secret\n", "json": `{"id":%d,"name":"user%[1]d","password":"secret"}` + "\n"} {
		var text []byte
		for i := range 1_000_000 {
			text = fmt.Appendf(text, format, i)
		}
		b.Run(name, func(b *testing.B) {
			var before, after runtime.MemStats
			var table *Table
			runtime.GC()
			runtime.ReadMemStats(&before)
			for b.Loop() {
				var err error
				if table, err = parse(name, text); err != nil {
					b.Fatal(err)
				}
			}
			runtime.GC()
			runtime.ReadMemStats(&after)
			b.ReportMetric(float64(after.HeapAlloc-before.HeapAlloc)/float64(len(text)), "kept/size")
			runtime.KeepAlive(table)
		})
	}
}
