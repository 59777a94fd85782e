package attack

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

func wire(target vegeta.Target, c Config) (string, error) {
	r, err := compileRequest(Request{Targets: []vegeta.Target{target}}, c, map[originKey]*origin{}, messageRoom)
	if err != nil {
		return "", err
	}
	start, rest := r.targets.message(0).appendTo(nil, values{seq: 42})
	return string(start) + string(rest), nil
}

func TestWire(t *testing.T) {
	const agent = "User-Agent: overload\n"
	for _, c := range []struct {
		target vegeta.Target
		config Config
		want   string
	}{
		{vegeta.Target{URL: "HTTP://h"}, Config{}, "GET / HTTP/1.1\nHost: h\n" + agent + "\n"},
		{vegeta.Target{URL: "http://[::1]:81//a/../%2f%zz|?b=1&&a=[é]#top"}, Config{}, "GET //a/../%2f%zz|?b=1&&a=[é] HTTP/1.1\nHost: [::1]:81\n" + agent + "\n"},
		{vegeta.Target{URL: "http://[fe80::1%25lo]:81?a"}, Config{}, "GET /?a HTTP/1.1\nHost: [fe80::1]:81\n" + agent + "\n"},
		{vegeta.Target{URL: "http://u:p%40@h/"}, Config{NoKeepAlive: true}, "GET / HTTP/1.1\nHost: h\n" + agent + "Authorization: Basic dTpwQA==\nConnection: close\n\n"},
		{vegeta.Target{Method: "POST", URL: "http://h/"}, Config{}, "POST / HTTP/1.1\nHost: h\n" + agent + "Content-Length: 0\n\n"},
		{
			vegeta.Target{Method: "PUT", URL: "http://h/${seq}", Body: []byte("${seq} $${seq} ${other} $$"), Header: http.Header{
				"host": {"n${seq}.test"}, "user-agent": {"mine"}, "x-A": {"1", "${seq}"}, "Content-Length": {"99"},
			}},
			Config{}, "PUT /42 HTTP/1.1\nHost: n42.test\nuser-agent: mine\nx-A: 1\nx-A: 42\nContent-Length: 21\n\n42 ${seq} ${other} $$",
		},
	} {
		if got, err := wire(c.target, c.config); err != nil || got != strings.ReplaceAll(c.want, "\n", "\r\n") {
			t.Errorf("%s: got %q, %v", c.target.URL, got, err)
		}
	}
}

func TestRandomValues(t *testing.T) {
	random := mustParse(t, []byte("${random}"))
	seen := map[string]bool{}
	for seed := range uint64(10) {
		for seq := range uint64(100) {
			seen[random.fill(values{seed: seed, seq: seq})] = true
		}
	}
	if one := random.fill(values{}); len(seen) != 1000 || !regexp.MustCompile(`^[0-9a-f]{16}$`).MatchString(one) {
		t.Errorf("%d different values, such as %q", len(seen), one)
	}
}

func TestBadConfigs(t *testing.T) {
	url := func(u string) func(*Config) { return func(c *Config) { c.Requests[0].Targets[0].URL = u } }
	header := func(name string, values ...string) func(*Config) {
		return func(c *Config) {
			c.Requests[0].Targets[0].Header = http.Header{name: values}
			c.Requests[0].Degraded = &Match{BodyContains: "x"}
		}
	}
	for want, change := range map[string]func(*Config){
		"must start with http":     url("h:80/secret"),
		"write it as %20":          url("http://u:secret@h/a b"),
		"no valid host":            url("http://u:secret@/"),
		"port is not from 1":       url("http://h:99999/"),
		"host cannot hold":         url("http://${seq}.h/"),
		"line break":               header("X-A", "secret\r\nX-B: 1"),
		"not a header name":        header("X A", "1"),
		"given once":               header("host", "a", "b"),
		"goes out with its length": header("Transfer-Encoding", "chunked"),
		"not a method":             func(c *Config) { c.Requests[0].Targets[0].Method = "GET /" },
		"no request":               func(c *Config) { c.Requests = nil },
		"two requests":             func(c *Config) { c.Requests = append(c.Requests, c.Requests[0]) },
		"describes nothing":        func(c *Config) { c.Requests[0].Degraded = &Match{} },
		"not an HTTP status":       func(c *Config) { c.Rejections = &Rejections{Statuses: []int{50}} },
		"weight -1":                func(c *Config) { c.Requests[0].Weight = -1 },
		"1000 attempts":            func(c *Config) { c.Requests[0].Retry.Attempts = 1000 },
		"shard 0/2":                func(c *Config) { c.Shard = Shard{0, 2} },
		"write host:port":          func(c *Config) { c.ConnectTo = "127.0.0.1" },
		"unknown protocol":         func(c *Config) { c.Protocol = "h3" },
		"keep-alive cannot be off": func(c *Config) { c.Protocol, c.NoKeepAlive = HTTP2, true },
		"cannot carry an id":       func(c *Config) { c.Correlate = []string{"Host"} },
	} {
		c := get("http://h/")
		change(&c)
		if err := c.Validate(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWarnings(t *testing.T) {
	steady := Load{Rate: 1000, Duration: time.Minute}
	for _, c := range []struct {
		config             Config
		load               Load
		descriptors, ports int
		want               string
	}{
		{Config{}, steady, 10_000, 28_000, ""},
		{Config{}, Load{Rate: 1000, Duration: 500 * ms}, 1024, 28_000, ""},
		{Config{Shard: Shard{1, 8}}, steady, 1024, 28_000, ""},
		{Config{Protocol: HTTP2}, steady, 1024, 100, ""},
		{Config{MaxInFlight: 50}, steady, 1024, 28_000, "1,000/s with a timeout of 5s can put 5,000 requests in flight, but max_in_flight is 50"},
		{Config{}, steady, 1024, 28_000, "ulimit -n 5064"},
		{Config{ProxyHops: 1}, steady, 10_000, 28_000, "ulimit -n 15064"},
		{Config{}, Load{Burst: 3000}, 10_000, 2000, "a burst can put 3,000 requests in flight, but there are 2,000 local ports"},
		{Config{NoKeepAlive: true}, steady, 10_000, 28_000, "60,000 connections can close"},
	} {
		got := c.config.withDefaults().warnings([]Load{{Rate: 1, Duration: time.Second}, c.load}, c.descriptors, c.ports)
		if len(got) != min(len(c.want), 1) || !strings.Contains(strings.Join(got, ""), c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func mustParse(t *testing.T, text []byte) template {
	parsed, err := (&message{request: &request{}}).parse(text, inText)
	if err != nil {
		t.Skip(err) // such as a range that runs backward
	}
	return parsed
}

func FuzzLiteral(f *testing.F) {
	f.Add("a${seq}$${random}$$${seq}${se${seq}${random:1..5}$${data.a.b}${setup.a.b}$")
	f.Fuzz(func(t *testing.T, text string) {
		if got := mustParse(t, []byte(Literal(text))).fill(values{}); got != text {
			t.Fatalf("got %q", got)
		}
		if parsed := mustParse(t, []byte(text)); len(join(parsed).fill(values{})) != parsed.size(values{}) {
			t.Fatal("its size is not its length")
		}
	})
}

// Whatever users write, it is one request and no more.
func FuzzWire(f *testing.F) {
	f.Add("POST", "http://u:p@h:1/${seq}?a#b", "X-A", "${random}", []byte("${seq}"))
	f.Fuzz(func(t *testing.T, method, url, name, value string, body []byte) {
		text, err := wire(vegeta.Target{Method: method, URL: url, Header: http.Header{name: {value}}, Body: body}, Config{})
		if err != nil {
			return
		}
		in := bufio.NewReader(strings.NewReader(text))
		request, err := http.ReadRequest(in)
		if err != nil {
			return // net/http refuses some URLs that we send as typed
		}
		got, _ := io.ReadAll(request.Body)
		if rest, _ := io.ReadAll(in); len(rest) > 0 || !bytes.Equal(got, mustParse(t, body).appendTo(nil, values{seq: 42})) {
			t.Fatalf("%q has the body %q, and then %q", text, got, rest)
		}
	})
}
