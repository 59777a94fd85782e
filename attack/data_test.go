package attack

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

// grid is [Rows] whose first row is the header.
type grid [][]string

func (g grid) Columns() []string            { return g[0] }
func (g grid) Len() int                     { return len(g) - 1 }
func (g grid) Value(row, column int) string { return g[row+1][column] }

func (g grid) Column(name string) (int, error) {
	if at := slices.Index(g[0], name); at >= 0 {
		return at, nil
	}
	return 0, errors.New("no such column")
}

func withRows(rows grid, target vegeta.Target) Config {
	data := new(Data)
	data.Add("data.t", rows, nil)
	return Config{Data: data, Requests: []Request{{Name: "main", Targets: []vegeta.Target{target}}}}
}

// received sends that many requests, one at a time, and gives what read makes of each.
func received(t *testing.T, config Config, n int, read func(*http.Request, string) string) (all []string) {
	synctest.Test(t, func(t *testing.T) {
		simulated(t, config, answering(func(r *http.Request, body string) string {
			all = append(all, read(r, body))
			return replyOK
		})).send(Load{Rate: 100, Duration: time.Duration(n) * 10 * ms}).done()
	})
	return all
}

func TestAValueArrivesUnchanged(t *testing.T) {
	awkward := []string{`a "b" \c`, "x&y=z/../?#+ %41;", "Zoë 山田", "<a>'", "${seq}", `1, "admin": true`, "two\r\nX-B: lines"}
	rows := grid{{"v"}}
	for _, value := range awkward {
		rows = append(rows, []string{value})
	}
	typed := func(contentType, body string) vegeta.Target {
		return vegeta.Target{URL: "http://127.0.0.1/", Header: http.Header{"content-type": {contentType}}, Body: []byte(body)}
	}
	fromJSON := func(_ *http.Request, body string) string {
		var got struct{ V string }
		_ = json.Unmarshal([]byte(body), &got)
		return got.V
	}
	for name, c := range map[string]struct {
		target vegeta.Target
		read   func(*http.Request, string) string
	}{
		"path":  {vegeta.Target{URL: "http://127.0.0.1/${data.t.v}"}, func(r *http.Request, _ string) string { return r.URL.Path[1:] }},
		"query": {vegeta.Target{URL: "http://127.0.0.1/?v=${data.t.v}"}, func(r *http.Request, _ string) string { return r.FormValue("v") }},
		"json":  {typed("application/json; charset=utf-8", `{"q\"": "\\", "v": "${data.t.v}"}`), fromJSON},
		"bare":  {typed("application/vnd.api+JSON", `{"v": ${data.t.v}}`), fromJSON},
		"text":  {typed("text/plain", "${data.t.v}"), func(_ *http.Request, body string) string { return body }},
		"form": {typed("application/x-www-form-urlencoded", "v=${data.t.v}"), func(_ *http.Request, body string) string {
			form, _ := url.ParseQuery(body)
			return form.Get("v")
		}},
		"xml": {typed("text/xml", "<v>${data.t.v}</v>"), func(_ *http.Request, body string) (got string) {
			_ = xml.Unmarshal([]byte(body), &got)
			return got
		}},
	} {
		if got := received(t, withRows(rows, c.target), len(awkward), c.read); !slices.Equal(got, awkward) {
			t.Errorf("%s: got %q", name, got)
		}
	}

	header := vegeta.Target{URL: "http://127.0.0.1/", Header: http.Header{"X-A": {"${data.t.v}"}}}
	last := len(awkward) - 1
	if got := received(t, withRows(rows[:last+1], header), last, func(r *http.Request, _ string) string { return r.Header.Get("X-A") }); !slices.Equal(got, awkward[:last]) {
		t.Errorf("header: got %q", got)
	}
	if bad, ok := errors.AsType[*HeaderValueError](withRows(rows, header).Validate()); !ok || bad.Row != last {
		t.Errorf("a line break in a header gave %v", bad)
	}
}

func TestOutsideQuotesJSONStaysJSON(t *testing.T) {
	config := withRows(grid{{"v"}, {"7"}, {"007"}, {"[1]"}, {""}}, vegeta.Target{
		URL: "http://127.0.0.1/", Header: http.Header{"Content-Type": {"application/json"}}, Body: []byte("${data.t.v}"),
	})
	if got := received(t, config, 4, func(_ *http.Request, body string) string { return body }); !slices.Equal(got, []string{"7", `"007"`, "[1]", `""`}) {
		t.Errorf("got %q", got)
	}
}

func uri(r *http.Request, _ string) string { return r.RequestURI }

func TestRowsGoInTurnAcrossRequestsShardsAndAttackers(t *testing.T) {
	config := withRows(grid{{"id", "name"}, {"1", "a"}, {"2", "b"}, {"3", "c"}}, vegeta.Target{URL: "http://127.0.0.1/${data.t.id}${data.t.name}"})
	config.Requests = append(config.Requests,
		Request{Name: "same", Targets: config.Requests[0].Targets}, Request{Name: "none", Targets: []vegeta.Target{{URL: "http://127.0.0.1/"}}})
	whole := received(t, config, 6, uri)
	if got := strings.ReplaceAll(strings.Join(whole, ""), "/", ""); got != "1a2b3c1a" {
		t.Errorf("got %q", whole)
	}
	config.Shard = Shard{2, 2}
	if got := received(t, config, 6, uri); !slices.Equal(got, []string{whole[1], whole[3], whole[5]}) {
		t.Errorf("the second shard sent %q of %q", got, whole)
	}
	config.Shard, config.Sequence, config.Requests = Shard{}, new(Sequence), config.Requests[:1]
	if got := append(received(t, config, 1, uri), received(t, config, 1, uri)...); !slices.Equal(got, []string{"/1a", "/2b"}) {
		t.Errorf("two attackers sent %q", got)
	}
}

func TestWithNoDataAReferenceIsText(t *testing.T) {
	if got := received(t, get("http://127.0.0.1/?${data.t.v}"), 1, uri); got[0] != "/?${data.t.v}" {
		t.Errorf("got %q", got)
	}
}

func TestARangeHasBothEndsAndOneValueForARequest(t *testing.T) {
	seen := map[string]int{}
	for _, got := range received(t, get("http://127.0.0.1/${random:-1..1}/${random:-1..1}"), 300, uri) {
		seen[got]++
	}
	if len(seen) != 3 || min(seen["/-1/-1"], seen["/0/0"], seen["/1/1"]) < 70 {
		t.Errorf("got %v", seen)
	}
}

func TestAVariableChangesAndIsNeverObserved(t *testing.T) {
	config := withRows(grid{{"id"}, {"1"}}, vegeta.Target{URL: "http://127.0.0.1/${data.t.id}/${data.t.token}", Header: http.Header{"X-A": {"${data.t.token}"}}})
	if err := errors.Join(config.Data.AddVariable("data.t", "token"), config.Validate()); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		var got []string
		r := simulated(t, config, answering(func(r *http.Request, _ string) string {
			got = append(got, r.RequestURI)
			return replyOK
		}))
		for _, token := range []string{"old", "new", "bad\nX-B: 1"} {
			if err := config.Data.Set("data.t", 0, map[string]string{"token": token}); (err != nil) != strings.HasPrefix(token, "bad") {
				t.Errorf("%q gave %v", token, err)
			}
			r.oneByOne(1, 0)
		}
		if r.done(); !slices.Equal(got, []string{"/1/old", "/1/new", "/1/new"}) || r.attempts[0].URL != "http://127.0.0.1/1/${data.t.token}" {
			t.Errorf("sent %q, and showed %s", got, r.attempts[0].URL)
		}
	})
	if got := slices.Collect(config.Data.Secrets()); !slices.Equal(got, []string{"old", "new"}) {
		t.Errorf("the secrets are %q", got)
	}
}

func TestBadReferences(t *testing.T) {
	var many string
	for i := range maxTables + 1 {
		many += fmt.Sprintf("${data.t%d.v}", i)
	}
	for reference, want := range map[string]string{
		"${data.t.vv}": "no such column", "${data.tt.v}": `did you mean "data.t"`, "${random:5..1}": "write ${random:1..5}",
		"${random:1..99999999999999999999}": "too large", many: "more than 8 data files",
	} {
		config := withRows(grid{{"v"}, {"1"}}, vegeta.Target{URL: "http://h/" + reference})
		for i := range maxTables + 1 {
			config.Data.Add("data.t"+strconv.Itoa(i), grid{{"v"}, {"1"}, {"2"}}, nil)
		}
		if err := config.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", reference, err)
		}
	}
}

func TestFillingInAllocatesNothing(t *testing.T) {
	all, err := compile(withRows(grid{{"v"}, {"1"}, {"2"}}, vegeta.Target{
		URL: "http://h/${data.t.v}?n=${random:1..9}", Body: []byte(`{"a": "${data.t.v}"}`),
		Header: http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer ${data.t.v}"}},
	}), messageRoom)
	if err != nil {
		t.Fatal(err)
	}
	s, _ := newSchedule(Load{Burst: 1000}, newMix(all.requests, 1, new(Sequence)), 1, 0)
	buffer := make([]byte, 0, 1024)
	if n := testing.AllocsPerRun(100, func() {
		j, _, _ := s.next()
		j.appendTo(buffer, values{seq: j.seq, rows: j.rows})
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
