package requestfile

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	vegeta "github.com/tsenart/vegeta/v12/lib"
	"golang.org/x/text/encoding/unicode"

	"github.com/overload/overload/attack"
)

const (
	cleanHTTP = "GET http://h/a?n=${seq}\n\nPOST http://h/b\nX-A: 1\nx-b: a: é\n@body.json\n\nGET http://h/c\n"
	cleanJSON = `{"method":"GET","url":"http://h/a?n=${seq}"}
{"method":"POST","url":"http://h/b","header":{"X-A":["1"],"x-b":["a: é"]},"body":"e30NCg=="}
{"method":"GET","url":"http://h/c"}
`
)

var clean = []vegeta.Target{
	{Method: "GET", URL: "http://h/a?n=${seq}"},
	{Method: "POST", URL: "http://h/b", Header: http.Header{"X-A": {"1"}, "x-b": {"a: é"}}, Body: []byte("{}\r\n")},
	{Method: "GET", URL: "http://h/c"},
}

// read puts the file in a folder other than the working one.
func read(t *testing.T, text, base string) ([]vegeta.Target, error) {
	dir := t.TempDir()
	path := filepath.Join(dir, "requests")
	if err := errors.Join(os.WriteFile(path, []byte(text), 0o600), os.WriteFile(filepath.Join(dir, "body.json"), clean[1].Body, 0o600)); err != nil {
		t.Fatal(err)
	}
	content, _ := os.ReadFile(path)
	file, err := Parse(path, content, Options{Target: base})
	return file.Targets, err
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	replace := func(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }
	for name, change := range map[string]func(string) string{
		"clean":            replace(),
		"CRLF":             replace("\n", "\r\n"),
		"CR":               replace("\n", "\r"),
		"BOM":              func(s string) string { return "\ufeff" + s },
		"no final newline": strings.TrimSpace,
		"comments":         replace("\n\n", "\n# between\n", "\n", "\n  # within\n"),
		"no blank lines":   replace("\n\n", "\n"),
		"more blank lines": replace("\n\n", "\n\n \n\n", "\n@", "\n\n@", "}\n", "}\n\n"),
		"spacing":          replace("\n", " \t\n  ", "GET ", "GET \t ", "X-A: ", "X-A : ", "@", "@ "),
		"version":          replace("/b\n", "/b HTTP/1.1\n"),
		"lower case":       replace("GET", "get"),
		"relative":         replace("http://h/", "/"),
		"UTF-16": func(s string) string {
			s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return s
		},
	} {
		for _, text := range []string{cleanHTTP, cleanJSON} {
			got, err := read(t, change(text), "http://h/work?x")
			if err != nil || !slices.EqualFunc(got, clean, func(a, b vegeta.Target) bool { return a.Equal(&b) }) {
				t.Errorf("%s: got %v, %v", name, got, err)
			}
		}
	}
}

func TestErrorsNameTheirLine(t *testing.T) {
	const get, object = "GET http://h/\n", `{"method":"GET","url":"http://h/"`
	for text, want := range map[string]string{
		"# nothing\n":                               "requests: it has no requests",
		"X-A: secret\n" + get:                       ":1: expected a request",
		get + "GET h/secret":                        ":2: expected a method and a valid URL",
		get + "GET ftp://h/secret":                  ":2: the URL must start with http",
		get + "GET /secret":                         ":2: the URL has no host",
		get + "GET http://h/a secret":               ":2: the URL contains ' '",
		get + "X-A:\n":                              ":2: header X-A needs a value",
		get + "\n" + `{"a": "secret"}`:              ":3: expected a request (GET URL)",
		get + "\npassword: secret":                  ":3: a blank line ended the request on line 1",
		get + "@missing":                            ":2: cannot read the body",
		get + "@body.json\n@body.json":              ":3: the request on line 1 has a body already",
		get + "Host: a\nhost: b":                    ":1: header Host must be given once",
		get + "X-A: " + strings.Repeat("a", 70_000): ":2: the line is over 64KiB",
		"[" + object + "}]":                         ":1: expected one whole JSON object",
		object + "}" + object + "}":                 ":1: expected one whole JSON object",
		object + "}\n\n" + object:                   ":3: expected one whole JSON object",
		object + `,"headers":{}}`:                   `:1: unknown key "headers": did you mean "header"?`,
		object + `,"url":"http://h/b"}`:             `:1: key "url" is given twice`,
		object + `,"header":{"A":["1"],"A":["2"]}}`: `:1: key "A" is given twice`,
		object + `,"header":{"A":"secret"}}`:        `:1: "header" gives each name a list`,
		object + `,"body":"a secret"}`:              `:1: "body" must be a string in base64`,
		`{"url":"http://h/"}`:                       `:1: a request needs both`,
		`{"method":1,"url":"http://h/secret"}`:      `:1: expected {"method"`,
	} {
		if _, err := read(t, text, ""); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

func TestLongJSONLine(t *testing.T) {
	got, err := read(t, `{"method":"PUT","url":"http://h/","body":"`+strings.Repeat("YWFh", 100_000)+`"}`, "")
	if err != nil || len(got[0].Body) != 300_000 {
		t.Error(err)
	}
}

// A file that is accepted can be sent, and in vegeta's format has lost no line.
func FuzzParse(f *testing.F) {
	f.Add(strings.ReplaceAll(cleanHTTP, "@body.json\n", ""))
	f.Add(cleanJSON)
	f.Add("### a\nPOST /a\n?b=1\n\nbody\n")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.ContainsAny(text, "@<") {
			t.Skip("it could name any file")
		}
		file, err := Parse("requests", []byte(text), Options{Target: "http://h"})
		if err != nil {
			return
		}
		if err := (attack.Request{Targets: file.Targets}).Validate(); err != nil {
			t.Fatal(err)
		}
		plain, unread := utf8.ValidString(text) && !strings.ContainsAny(text, "{?&>\r\x00\ufeff\ufffd"), -len(file.Targets)
		for l := range lines(text) {
			if l.text != "" && !l.isComment() {
				unread++
			}
		}
		for _, target := range file.Targets {
			plain = plain && target.Body == nil
			for _, values := range target.Header {
				unread -= len(values)
			}
		}
		if plain && !strings.Contains(text, "###") && unread != 0 {
			t.Fatalf("%d lines are not in %v", unread, file.Targets)
		}
	})
}
