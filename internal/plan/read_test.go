package plan

import (
	"errors"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/history"
)

const whole = `name: orders
services:
  api:
    run: node "my api.js" ${port.api}
    env: {DB: "${proxy.db}"}
proxies:
  db: {upstream: "127.0.0.1:2", protocol: http, correlate: X-Id}
target: http://127.0.0.1:${port.api}/base
timeout: 2s
rejections: [503, refused]
requests:
  list: {url: /list, weight: 3}
  add: {body: "{}", expect: 201, retry: {attempts: 2}}
gauges:
  waiting: {url: /metrics, metric: 'jobs{pool="main"}'}
phases:
  - {name: calm, rate: 600/m, duration: 3s}
  - name: outage
    rate: 50/s..2x capacity
    duration: 1m30s
    arrivals: poisson
    compare:
      slow:
        faults: {db: {latency: 5s}}
      dead:
        faults: {db: reset, target: hang}
        assert:
          - ok.p50 <= 2x variant.slow
    assert:
      - rejections_fast:
          p99: 20ms
  - burst: 10
`

func TestAWholePlan(t *testing.T) {
	p := mustRead(t, whole)
	port := p.Services[0].Args[2]
	list, add := p.Config.Requests[0], p.Config.Requests[1]
	slow, dead := p.Skeleton(p.Variants[0]), p.Skeleton(p.Variants[1])
	for _, pair := range [][2][]string{
		{p.Services[0].Args, {"node", "my api.js", port}},
		{p.Services[0].Env, {"DB=" + p.Proxies[0].Listen}},
		{{p.Services[0].Ready, p.Proxies[1].Name, p.Proxies[1].Upstream}, {"localhost:" + port, "target", "127.0.0.1:" + port}},
		{{list.Targets[0].Method, list.Targets[0].URL}, {"GET", "http://127.0.0.1:" + port + "/list"}},
		{{add.Targets[0].Method, add.Targets[0].URL}, {"POST", "http://127.0.0.1:" + port + "/base"}},
		{{p.Gauges[0].URL}, {"http://127.0.0.1:" + port + "/metrics"}},
		{p.Config.Correlate, {"X-Id"}},
		{{slow.Variant, dead.Variant, slow.Phases[2].Name}, {"slow", "dead", "phase-3"}},
		{slow.Phases[1].Checks, {"rejections_fast: {p99: 20ms}"}},
		{dead.Phases[1].Checks, {"rejections_fast: {p99: 20ms}", "ok.p50 <= 2x variant.slow"}},
		{{slow.Phases[1].Faults[0].Text, dead.Phases[1].Faults[0].Text, dead.Phases[1].Faults[1].Text}, {"latency: 5s", "reset", "hang"}},
	} {
		if !slices.Equal(pair[0], pair[1]) {
			t.Errorf("got %q, want %q", pair[0], pair[1])
		}
	}
	if want := (&attack.Rejections{Statuses: []int{503}, Refused: true}); !reflect.DeepEqual(p.Config.Rejections, want) {
		t.Errorf("rejections are %+v", p.Config.Rejections)
	}
	if list.Weight != 3 || add.Retry.Attempts != 2 || !slices.Equal(add.Expect.Status, []int{201}) || p.Config.Timeout != 2*time.Second {
		t.Errorf("got %+v", p.Config)
	}
	for i, want := range []attack.Load{
		{Rate: 10, EndRate: 10, Duration: 3 * time.Second},
		{Rate: 50, Ramp: true, EndRate: 200, Poisson: true, Duration: 90 * time.Second},
		{Burst: 10},
	} {
		if got := p.Variants[0].Phases[i]; got.Load(100) != want || got.Drain != (i == 2) {
			t.Errorf("phase %d is %+v, want %+v", i, got, want)
		}
	}
}

func TestRenewedHasPortsOfItsOwn(t *testing.T) {
	p := mustRead(t, whole)
	p.Name = "renamed"
	for range 5 { // one draw may give the same port again
		renewed, err := p.Renewed()
		if err != nil || renewed.Name != p.Name || !strings.Contains(renewed.Target, renewed.Services[0].Args[2]) {
			t.Fatalf("got %+v, %v", renewed, err)
		}
		if renewed.Target != p.Target {
			return
		}
	}
	t.Error("the port never changed")
}

func TestSpellingsOfOnePlan(t *testing.T) {
	const clean = head + "timeout: 2s\nphases:\n  - rate: 1000/s\n    duration: 90s\n    arrivals: poisson\n    faults: {target: {latency: 1s}}\n    assert:\n      - ok.p99 <= 1s\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	skeleton := func(t *testing.T, text string) *history.Run {
		p := mustRead(t, text)
		return p.Skeleton(p.Variants[0])
	}
	want := skeleton(t, clean)
	for name, text := range map[string]string{
		"BOM":         "\ufeff" + clean,
		"CRLF":        strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":      utf16,
		"no last LF":  strings.TrimSpace(clean),
		"markers":     "---\n" + clean + "...\n---\n",
		"letter case": strings.NewReplacer("timeout: 2s", "Timeout: 2S", "rate", "RATE", "poisson", "Poisson", "latency", "Latency").Replace(clean),
		"units":       strings.NewReplacer("1000/s", "60,000 / min", "90s", "1m 30s", "<=", "  <=  ").Replace(clean),
		"merge":       strings.Replace(clean, "rate: 1000/s", "<<: {rate: 1000/s, duration: 1s}", 1),
		"JSON": `{"target": "http://127.0.0.1:1/work", "timeout": "2s", "arrivals": "poisson",
			"phases": [{"rate": "1000/s", "duration": "90s", "faults": {"target": {"latency": "1s"}}, "assert": "ok.p99 <= 1s"}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			if got := skeleton(t, text); !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v %+v", got, got.Phases[0])
			}
		})
	}
}

func TestPathsAreRelativeToThePlan(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"orders.yaml": head + tail + "services: {a: {run: ./a}}\nrequests:\n  a: {body_file: body}\n  b: {requests_file: list, headers: {X-A: plan, X-B: plan}}\n",
		"body":        "${not.filled}",
		"list":        "\ufeffPUT /b\r\nx-a: file\r\n@body",
	})
	source, err := ReadFile(filepath.Join(dir, "orders.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	p, err := Read(source)
	if err != nil {
		t.Fatal(err)
	}
	a, b := p.Config.Requests[0].Targets[0], p.Config.Requests[1].Targets[0]
	if p.Name != "orders" || p.Services[0].Dir != dir || string(a.Body) != "${not.filled}" || string(b.Body) != string(a.Body) {
		t.Errorf("got %q in %q, with the bodies %q and %q", p.Name, p.Services[0].Dir, a.Body, b.Body)
	}
	if b.URL != "http://127.0.0.1:1/b" || len(b.Header) != 2 || b.Header.Get("X-B") != "plan" {
		t.Errorf("got %+v", b)
	}
}

func TestTargetFlag(t *testing.T) {
	p, err := Read(Source{Data: []byte("target: ${env.NOT_SET}\nrequests: {a: {url: /a}}\n" + tail), Target: "http://127.0.0.1:2/x"})
	if err != nil || p.Config.Requests[0].Targets[0].URL != "http://127.0.0.1:2/a" {
		t.Errorf("got %+v, %v", p, err)
	}
	_, err = Read(Source{Data: []byte(request("url: http://127.0.0.1:1/a")), Target: "http://127.0.0.1:2/"})
	if err == nil || !strings.HasPrefix(err.Error(), "--target: no request goes there") {
		t.Errorf("a target that changes nothing gave %v", err)
	}
}

func TestFlagProblemsNameTheirFlag(t *testing.T) {
	_, err := Flags{
		URL: "localhost:1", Values: map[string]string{"rate": "5", "duration": "1s"},
		Headers: []string{"Bearer made-up-token"}, Checks: []string{"nonsense"},
	}.Plan("attack")
	problems, _ := errors.AsType[Problems](err)
	var places []string
	for _, p := range problems {
		places = append(places, p.Place)
	}
	if slices.Sort(places); !slices.Equal(places, []string{"--assert", "--header", "--rate", "URL"}) || strings.Contains(err.Error(), "made-up") {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range []string{whole, head + tail, phase("<<: &a {drain: on}", "assert: [*a]"), request("headers: {A: ['${seq}', b]}")} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "_file") {
			t.Skip("it could name any file")
		}
		p, err := read(text)
		if err != nil {
			if problems, _ := errors.AsType[Problems](err); len(problems) == 0 || problems[0].Message == "" {
				t.Fatalf("an error with no problem in it: %v", err)
			}
			return
		}
		if err := p.Config.Validate(); err != nil {
			t.Errorf("accepted, and yet: %v", err)
		}
		for _, phase := range p.Variants[0].Phases {
			if err := phase.Load(1).Validate(); err != nil {
				t.Errorf("accepted, and yet: %v", err)
			}
		}
	})
}

func TestACommandSplitsAsItAlwaysDid(t *testing.T) {
	for command, want := range map[string]string{
		`a --url http://h/?a=1&b=2`: "a|--url|http://h/?a=1&b=2",
		`a -e f(1);g $HOME *`:       "a|-e|f(1);g|$HOME|*",
		`a '' 'b "c"' "d\"e" f\ g`:  `a||b "c"|d"e|f g`,
		`a "b\nc" '\n' d#e # f`:     `a|bnc|\n|d#e`,
	} {
		if words, err := splitWords(command); err != nil || strings.Join(words, "|") != want {
			t.Errorf("%s became %q (%v), want %s", command, words, err, want)
		}
	}
}
