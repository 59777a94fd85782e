package requestfile

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
)

// show gives a line for each request, then the note or the error.
func show(path, text string, options Options) string {
	file, err := Parse(path, []byte(text), options)
	if err != nil {
		return err.Error()
	}
	var out []string
	for _, target := range file.Targets {
		line := target.Method + " " + target.URL
		for _, name := range slices.Sorted(maps.Keys(target.Header)) {
			line += fmt.Sprintf(" %s=%s", name, strings.Join(target.Header[name], ","))
		}
		if len(target.Body) > 0 {
			line += " <" + string(target.Body) + ">"
		}
		out = append(out, line)
	}
	return strings.TrimSuffix(strings.Join(append(out, file.Note), " | "), " | ")
}

func inFolder(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	if err := os.Mkdir("load", 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestURLListsAndEditorsFiles(t *testing.T) {
	inFolder(t, map[string]string{"load/a.json": "beside {{v}}", "a.json": "working", "load/p=1.json": "odd"})
	for text, want := range map[string]string{
		"http://h/a\nHTTPS://o/b?c=1\n\n/d\n":                                                       "GET http://h/a | GET HTTPS://o/b?c=1 | GET http://t/d",
		"POST /a\n@a.json\nPOST /b\n@load/a.json\nPUT /c\n@p=1.json":                                "POST http://t/a <beside {{v}}> | POST http://t/b <beside {{v}}> | PUT http://t/c <odd>",
		"@h=http://h\nPOST /a\n###\n\n{{h}}/b":                                                      "POST http://t/a | GET http://h/b",
		"GET /a?{{v}}\n":                                                                            "GET http://t/a?{{v}}",
		"### reads\nGET /a\n### still\nX-A: 1\nGET /b\n\nGET /c":                                    "GET http://t/a X-A=1 | GET http://t/b | GET http://t/c",
		"POST /a\n\n{\n  \"a\": 1\n}\n\n# next\nGET /b":                                             "POST http://t/a <{\n  \"a\": 1\n}> | GET http://t/b",
		"@h = http://h\n@u={{h}}/a\n\n{{ u }}\n###\n@h=http://o\n{{u}}":                             "GET http://h/a | GET http://o/a",
		"// list\n# @name list\nGET /{{v}}\n  /b\n  ?c=1\n  &d=2 HTTP/1.1\nX-A: {{v}}\n###\n@v = 1": "GET http://t/1/b?c=1&d=2 X-A=1",
		"@v=1\nPOST /a\n\nquery orders {\n\n  id({{v}})\n}\n\n// done\n\n###\nGET /b\n\n###\n":      "POST http://t/a <query orders {\n\n  id(1)\n}> | GET http://t/b",
		"@v=1\nPOST /a\n\n< ./a.json\n###\nPOST /b\n\n<@ a.json":                                    "POST http://t/a <beside {{v}}> | POST http://t/b <beside 1>",
		"###\nPOST /a\nContent-Type: application/x-www-form-urlencoded\n\na=1\n&b=2":                "POST http://t/a Content-Type=application/x-www-form-urlencoded <a=1&b=2>",
		"###\nPOST /a\nContent-Type: multipart/mixed\n\n--b\n\nGET /x\n< a.json\n--b--\n":           "POST http://t/a Content-Type=multipart/mixed <--b\r\n\r\nGET /x\r\nbeside {{v}}\r\n--b--\r\n>",
		"###\nPUT /a\nContent-Type: text/uri-list\n\nhttp://h/1\nhttp://h/2":                        "PUT http://t/a Content-Type=text/uri-list <http://h/1\nhttp://h/2>",
		"###\nPOST /a\n\n{}\n\n> {%\n  log(1)\n%}\n>> out.json\n###\nGET /b":                        "POST http://t/a <{}> | GET http://t/b",
		"###\nGET /a\nAuthorization: Basic ada pw":                                                  "GET http://t/a Authorization=Basic YWRhOnB3",

		"@host = h\nGET /{{hots}}":          "load/f:2: {{hots}} is not defined: did you mean {{host}}?",
		"###\nPOST /a\n\n{\n{{token}}}":     "load/f:5: {{token}} is not defined in this file",
		"###\nGET /{{$guid}}":               "load/f:2: {{$guid}} is filled in only by an editor",
		"@a={{a}}\nGET /{{a}}":              "load/f:2: {{a}} is defined by itself",
		"###\nPOST /a\n\n{}\n\nGET /b":      "load/f:6: this looks like a request",
		"###\nGET /a\n\nAccept: text/plain": "load/f:4: a blank line ended the request on line 2",
		"http://h/a\nlocalhost:8080/b":      "load/f:2: a URL begins with http://",
		"http://h/a\nexample.test/b":        "load/f:2: expected a request",
		"http://h/a\nftp://h/b":             "load/f:2: the URL must start with http",
		"###\nPOST /a\n\n< missing.json":    "load/f:4: cannot read the body",
	} {
		for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
			if got := show("load/f", saved, Options{Target: "http://t/x"}); got != want && (!strings.HasPrefix(want, "load/") || !strings.HasPrefix(got, want)) {
				t.Errorf("%q\n got %q\nwant %q", saved, got, want)
			}
		}
	}
}

func TestVariablesThatDoubleAreRefused(t *testing.T) {
	text := "@v0 = " + strings.Repeat("a", 60_000) + "\n"
	for i := range 30 {
		text += fmt.Sprintf("@v%d = {{v%d}}{{v%[2]d}}\n", i+1, i)
	}
	if got := show("f", text+"GET http://h/{{v30}}", Options{}); !strings.Contains(got, "pass the limit") {
		t.Errorf("%.200s", got)
	}
}

func TestRehost(t *testing.T) {
	const text = "GET https://ada:pw@prod.test/a?to=http://x/\nhost: prod.test\n\nhttp://other.test?b\nGET /c\nHost: kept\nx-a: own"
	options := Options{Target: "http://t:1/x", Rehost: true, Header: http.Header{"X-A": {"1"}}}
	if got := show("f", text, options); got != "GET http://t:1/a?to=http://x/ X-A=1 | GET http://t:1?b X-A=1 | GET http://t:1/c Host=kept x-a=own" {
		t.Error(got)
	}
	if got := show("f", text, Options{Rehost: true}); !strings.Contains(got, "rehost needs a target") {
		t.Error(got)
	}
}

const recording = `{
 "log": {"pages": [{"id": "p1", "title": "https://shop.test/"}], "entries": [
  {"request": {"method": "GET", "url": "https://ads.test/beacon"}},
  {"pageref": "p1", "request": {"method": "GET", "url": "https://shop.test/?q=${seq}", "headers": [
   {"name": ":authority", "value": "shop.test"}, {"name": "cookie", "value": "a=1"}, {"name": "cookie", "value": "b=2"}]}},
  {"request": {"method": "GET", "url": "https://shop.test:8443/other"}},
  {"request": {"method": "GET", "url": "https://shop.test.ads.test/"}},
  {"request": {"method": "GET", "url": "wss://shop.test/live"}},
  {"request": {"method": "GET", "url": "data:image/png;base64,AA=="}},
  {"request": {"method": "POST", "url": "https://SHOP.test:443/buy", "headers": [{"name": "Content-Length", "value": "9"}, {"name": "Host", "value": "shop.test"}],
   "postData": {"mimeType": "application/x-www-form-urlencoded", "params": [{"name": "a", "value": "b&c"}]}}}
]}}`

func TestThirdPartiesInARecordingGetNothing(t *testing.T) {
	const form, note = " Content-Type=application/x-www-form-urlencoded", " <a=b%26c> | f: left out 5 of 7 entries, which are not HTTP requests to https://shop.test"
	for want, options := range map[string]Options{
		"GET https://shop.test/?q=$${seq} cookie=a=1; b=2 | POST https://SHOP.test:443/buy" + form + note:                                     {Target: "https://shop.test/x"},
		"GET http://t/?q=$${seq} Cookie=new | POST http://t/buy" + form + " Cookie=new" + note:                                                {Target: "http://t", Rehost: true, Header: http.Header{"Cookie": {"new"}}},
		"f: none of its 7 requests went to the target: set rehost (--rehost) to send those for https://shop.test there":                       {Target: "http://t"},
		"f: a recording also has requests to third parties, so it needs a target, whose own are kept: its first page is on https://shop.test": {},
	} {
		if got := show("f", recording, options); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
	if got := show("f", recording[:200], Options{}); got != "f:4: this is not a whole HAR file: export it again" {
		t.Error(got)
	}
}
