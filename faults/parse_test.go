package faults_test

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/overload/overload/faults"
	"github.com/overload/overload/history"
)

var spellings = map[string]string{
	"refuse":                            "refuse",
	"\ufeff Refuse\r\n":                 "refuse",
	"refuse: true":                      "refuse",
	"refuse:":                           "refuse",
	"truncate: Body":                    "truncate: body",
	"hang: Body":                        "hang: body",
	"{retry_after: 1 s, status: 503}":   "{status: 503, retry_after: 1s}",
	"hang: false":                       "none",
	"[]":                                "none",
	"None":                              "none",
	"LATENCY: 200 MS":                   "latency: 200ms",
	"latency: '0.2s'":                   "latency: 200ms",
	"share: 5 %\r\nlatency: 2s\r\n":     "{latency: 2s, share: 5%}",
	"{latency: 1s, stream: downstream}": "latency: 1s",
	"{latency: 1s, stream: Both}":       "{latency: 1s, stream: both}",
	"blackhole: Connect":                "blackhole: connect",
	"{hang, path: /slow}":               "{hang: true, path: /slow}",
	"{hang: true, path: '/a, b: c'}":    `{hang: true, path: "/a, b: c"}`,
	"{reset: true, stream: upstream}":   "{reset: true, after: 0s}",
	"{reset: true, share: 0%}":          "{reset: true, share: 0%}",
	"bandwidth: 1 mb/s":                 "bandwidth: 1MB/s",
	"bandwidth: 64KiB/s":                "bandwidth: 65536B/s",
	"- &a {status: 503}\n- *a\n- reset": "[status: 503, status: 503, reset]",
	"{slice: 10B, gap: 100us}":          "{slice: 10B, gap: 100µs}",
	"[truncate: 1kB, slow_close: 1s]":   "[truncate: 1kB, slow_close: 1s]",
	"{discard: true, after: 2s}":        "{discard: true, after: 2s}",
	"bottleneck: {queue: 0, workers: 4, service_time: 50ms}": "bottleneck: {workers: 4, service_time: 50ms, queue: 0}",
}

var mistakes = map[string]string{
	"":                               "no fault is given",
	"{}":                             "no fault is given",
	"[[hang]]":                       "no fault is given",
	"latency=200ms":                  "a colon and a space",
	"latncy: 1s":                     `did you mean "latency"`,
	"{share: 5%, latncy: 1s}":        `did you mean "latency"`,
	"botleneck: {workers: 1}":        `did you mean "bottleneck"`,
	"latency":                        "a value is needed, as in {latency: 200ms",
	"latency: 200":                   "has no unit",
	"latency: -1s":                   "not a duration",
	"latency: 2000000h":              "the limit is 8760h",
	"latency:200ms":                  "write latency: 200ms, with a space",
	"latency: 1s, jitter: 1s":        "{latency: 2s, share: 5%}",
	"latency: {mean: 1s}":            "its settings go beside it",
	"{latency: 1s, jiter: 1s}":       `did you mean "jitter"`,
	"{latency: 1s, latency: 2s}":     "given twice",
	"{latency: 1s, hang: true}":      "put them in a list",
	"{latency: 1s, share: 0.05}":     "write 5%",
	"{latency: 1s, share: 101%}":     "over 100%",
	"{latency: 1s, stream: up}":      "use one of downstream, upstream, both",
	"share: 5%":                      "no fault beside it",
	"{refuse: true, share: 5%}":      "use reset or hang",
	"[refuse, blackhole]":            "cannot be on together",
	"blackhole: silent":              "use one of true, false, connect",
	"hang: 5s":                       "not allowed",
	"{hang: true, path: slow}":       "not a path",
	"{hang: true, path: /a/*}":       "covers all below it",
	"status: 99":                     "use 200 to 599",
	"bandwidth: 1MB":                 "such as 1MB/s",
	"bandwidth: 8Mb/s":               "could mean bits",
	"bottleneck":                     "needs a service_time",
	"{bottleneck: true, workers: 2}": "in the wrong place",
	"slice: 0B":                      "1B or more",
	"hang\n---\nreset":               "cannot read",
	"bottleneck: {service_time: 1s, workers: 0}": "use 1 to",
	"[" + strings.Repeat("hang,", 101) + "]":     "the limit is 100",
	strings.Repeat(" ", 70_000):                  "the limit is 65536",
}

func TestParse(t *testing.T) {
	for text, want := range spellings {
		if got := parse(t, text).String(); got != want {
			t.Errorf("%q reads as %s, want %s", text, got, want)
		}
	}
	for text, want := range mistakes {
		_, err := faults.Parse(text)
		wantMessage(t, err, want)
	}
}

func TestValidate(t *testing.T) {
	for _, text := range []string{"status: 503", "hang: body", "truncate: body", "bottleneck: {service_time: 1s}", "{hang: true, path: /a}"} {
		wantMessage(t, parse(t, text).Validate(false), "protocol to http")
		if err := parse(t, text).Validate(true); err != nil {
			t.Error(err)
		}
	}
}

func TestDescribe(t *testing.T) {
	got := parse(t, "[{latency: 2s, share: 5%, path: /a}, bottleneck: {service_time: 1s}, {latency: 1s, jitter: 5ms}, blackhole: connect]").Describe("db")
	want := []history.Fault{
		{Proxy: "db", Kind: "latency", Text: "latency: 2s, share: 5%, path: /a", Share: 0.05, Path: "/a"},
		{Proxy: "db", Kind: "bottleneck", Text: "bottleneck: {service_time: 1s}", Share: 1, Varies: true},
		{Proxy: "db", Kind: "latency", Text: "latency: 1s, jitter: 5ms", Share: 1, Varies: true},
		{Proxy: "db", Kind: "blackhole", Text: "blackhole: connect", Share: 1, Connect: true},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestEveryFaultAndSettingIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../docs/faults.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range faults.Names() {
		for _, key := range append(faults.Settings(name), name) {
			if !strings.Contains(string(page), "`"+strings.TrimPrefix(key, name+".")) {
				t.Errorf("docs/faults.md lacks %s of %s", key, name)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range spellings {
		f.Add(text)
	}
	for text := range mistakes {
		f.Add(text[:min(len(text), 200)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		set, err := faults.Parse(text)
		if err != nil {
			return
		}
		if again, err := faults.Parse(set.String()); err != nil || again.String() != set.String() {
			t.Fatalf("%q reads as %s, and that as %s (%v)", text, set, again, err)
		}
	})
}
