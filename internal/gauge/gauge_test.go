package gauge

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

const page = "# HELP jobs Jobs.\r\n# TYPE jobs gauge\r\n" + `jobs{pool="main",host="a"} 3
jobs{pool="main",host="b"} 4 1700000000000
jobs{pool="spare"} 1e2
jobs_total 1000 # {trace_id="a"} 1 1700000000.5
done_total{at="} # x"} 8 1700000000.5 # {trace_id="a"} 1
other{of="jobs"} 5
broken{ 1
undefined NaN
wait_bucket{le="+Inf"} 9
{"dotted.name"} 6
last 2`

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func readOnce(t *testing.T, config Config) (float64, error) {
	g := New(config)
	defer g.Close()
	g.client.Timeout = 0 // a busy machine is not under test
	return g.Read(t.Context())
}

func TestRead(t *testing.T) {
	const document = `{"queue": {"length": 7, "text": "8", "items": [1, 2], "none": null, "on": true, "huge": "Inf"}}`
	for _, c := range []struct {
		body, metric, field string
		want                float64
		problem             string
	}{
		{body: page, metric: "jobs", want: 107},
		{body: page, metric: `jobs{pool="main"}`, want: 7},
		{body: page, metric: ` jobs{ host="b", pool="main" } `, want: 4},
		{body: page, metric: `wait_bucket{le="+Inf"}`, want: 9},
		{body: page, metric: `{"dotted.name"}`, want: 6},
		{body: page, metric: "done_total", want: 8},
		{body: page, metric: "last", want: 2},
		{body: "\ufeffjobs 1\n", metric: "jobs", want: 1},
		{body: page, metric: `jobs{pool="gone"}`, problem: "no such metric"},
		{body: "# TYPE errors_total counter\n", metric: `errors_total{code="500"}`, want: 0},
		{body: "# TYPE errors_total counter\nerrors_total{code=\"500\"} 1", metric: `errors_total{kode="500"}`, problem: "no such metric"},
		{body: "# TYPE errors counter\nerrors_total 5", metric: "errors", problem: "no such metric"},
		{body: "# TYPE jobs gauge\n", metric: "jobs", problem: "no such metric"},
		{body: page, metric: "job", problem: "no such metric"},
		{body: "", metric: "jobs", problem: "no such metric"},
		{body: page, metric: "undefined", problem: "not a finite number"},
		{body: "<p>jobs</p>", metric: "jobs", problem: "not Prometheus text"},
		{body: strings.Repeat(" ", maxReply) + "jobs 1", metric: "jobs", problem: "over 16 MiB"},
		{body: document, field: "queue.length", want: 7},
		{body: "\ufeff" + document, field: "queue.text", want: 8},
		{body: document, field: "queue.items.#", want: 2},
		{body: document, field: "queue.depth", problem: "no such field"},
		{body: document, field: "queue.none", problem: "not a number"},
		{body: document, field: "queue.on", problem: "not a number"},
		{body: document, field: "queue.huge", problem: "+Inf"},
		{body: document[:25], field: "queue.length", problem: "not JSON"},
	} {
		config := Config{Field: c.field, URL: serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, c.body) })}
		var err error
		if config.Metric, err = ParseSelector(c.metric); (err == nil) != (c.metric != "") {
			t.Fatalf("%q: %v", c.metric, err)
		}
		got, err := readOnce(t, config)
		if got != c.want || (err == nil) != (c.problem == "") || err != nil && !strings.Contains(err.Error(), c.problem) {
			t.Errorf("%s%s gave %v, %v, want %v, %q", c.metric, c.field, got, err, c.want, c.problem)
		}
	}
}

func TestBadSelectors(t *testing.T) {
	for _, text := range []string{"sum(jobs)", `jobs{pool=~"m.*"}`, `jobs{pool!="a"}`, "jobs{pool=main}", `{pool="main"}`, "{}", "jobs 1", "a 1\nb", "# jobs"} {
		if selector, err := ParseSelector(text); err == nil {
			t.Errorf("%q was read as %v", text, selector)
		}
	}
}

func TestHeadersInAnyLetterCase(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "svc.test" || r.Header.Get("Authorization") != "a" || strings.Join(r.Header["Accept"], ",") != "*/*" {
			t.Errorf("got %s with %v", r.Host, r.Header)
		}
		_, _ = io.WriteString(w, `{"n": 1}`)
	})
	header := http.Header{"host": {"svc.test"}, "authorization": {"a"}, "accept": {"*/*"}}
	if _, err := readOnce(t, Config{URL: url, Field: "n", Header: header}); err != nil {
		t.Error(err)
	}
}

func TestFailuresAreFixedWords(t *testing.T) {
	secured := httptest.NewTLSServer(nil)
	defer secured.Close()
	for want, url := range map[string]string{
		"its certificate is not trusted":   secured.URL,
		"the connection to its URL failed": serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }),
		"its URL answered 302":             serve(t, http.RedirectHandler("/login", http.StatusFound).ServeHTTP),
		"its URL answered 503": serve(t, func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"n": 0}`, http.StatusServiceUnavailable)
		}),
	} {
		if _, err := readOnce(t, Config{URL: url + "/?token=made-up", Field: "n"}); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestASilentServiceIsAMiss(t *testing.T) {
	g := New(Config{Field: "n", URL: serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })})
	defer g.Close()
	if _, err := g.Read(t.Context()); err == nil || err.Error() != "its URL did not answer within 1s" {
		t.Errorf("got %v", err)
	}
}

func TestOnlyACounterIsSaidToFall(t *testing.T) {
	for _, c := range []struct {
		name, declared string
		counts         bool
	}{
		{"done_total", "done_total counter", true},
		{"done_total", "done counter", true},
		{"done_total", "done_total gauge", false},
		{"wait_count", "wait histogram", true},
		{"wait_count", "wait summary", true},
		{"wait", "wait summary", false},
	} {
		values := make(chan int, 1)
		metric, _ := ParseSelector(c.name)
		g := New(Config{Metric: metric, URL: serve(t, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, "# TYPE %s\n%s %d\n", c.declared, c.name, <-values)
		})})
		g.client.Timeout = 0
		for i, value := range []int{5, 9, 2, 2} {
			values <- value
			if _, err := g.Read(t.Context()); err != nil || g.Fell() != (c.counts && i == 2) {
				t.Errorf("%+v at %d: fell %t, %v", c, value, g.Fell(), err)
			}
		}
		g.Close()
	}
}
