package probe

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/lab"
	"github.com/overload/overload/internal/testserver"
)

// Long beside the pauses of a busy machine.
const slowWork = 100 * ms

const (
	tries   = 5
	ownSide = "own side was the limit"
)

func get(url string, timeout time.Duration) attack.Config {
	return attack.Config{Timeout: timeout, Requests: []attack.Request{{Name: "get", Targets: []vegeta.Target{{Method: http.MethodGet, URL: url}}}}}
}

func serve(t *testing.T, handler http.Handler) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

// startLab gives the address of a lab service.
func startLab(t *testing.T, config lab.Config) string {
	t.Helper()
	service, err := lab.New(config)
	if err != nil {
		t.Fatal(err)
	}
	server := serve(t, service)
	t.Cleanup(service.Close)
	return server.Listener.Addr().String()
}

// expectReading probes again when the probe blames its own machine. A wrong reading that it stands by is final.
func expectReading(t *testing.T, url string, right func(Result) bool) {
	t.Helper()
	for try := 1; ; try++ {
		run := &history.Run{}
		if err := Run(t.Context(), get(url, 3*time.Second), run, Options{}); err != nil {
			t.Fatal(err)
		}
		r := Estimate(run)
		t.Log(describe(r, run))
		if right(r) {
			return
		}
		if disowned := r.MachineBusy || r.OwnLimit; !disowned || try == tries {
			t.Fatal("that is wrong")
		}
	}
}

// The probes mostly wait, so they all run at once, however few tests may run in parallel.
// They run before those, whose simulations would hold up the labs in this process.
func TestRealServers(t *testing.T) {
	upstream := func(t *testing.T) string { return startLab(t, lab.Config{Workers: 1000, ServiceTime: slowWork}) }
	limitReq := func(t *testing.T, options string) string {
		return testserver.Start(t, testserver.Nginx(fmt.Sprintf(`
			limit_req_zone $server_port zone=all:1m rate=50r/s;
			server { listen ${addr}; location / { limit_req zone=all %s; proxy_pass http://%s; } }`, options, upstream(t)))).URL
	}
	onRate := func(r Result) bool {
		return r.Behaviour == Bounded && r.Limit == LimitRate && r.Workers == 0 && r.Queue == nil && within(r.Capacity, 50, 0, 0.2)
	}
	cases := map[string]struct {
		start func(*testing.T) string
		right func(Result) bool
	}{
		"lab": {func(t *testing.T) string {
			return "http://" + startLab(t, lab.Config{Workers: 4, Queue: 12, ServiceTime: slowWork})
		}, shape(4, 12, 40)},
		"nginx limit_conn": {func(t *testing.T) string {
			return testserver.Start(t, testserver.NginxLimitConn(upstream(t), 5)).URL
		}, shape(5, 0, 50)},
		"nginx limit_req":              {func(t *testing.T) string { return limitReq(t, "") }, onRate},
		"nginx limit_req with a burst": {func(t *testing.T) string { return limitReq(t, "burst=10 nodelay") }, onRate},
		"HAProxy http_req_rate": {func(t *testing.T) string {
			return testserver.Start(t, testserver.HAProxy(`
				frontend service
				bind ${addr}
				stick-table type ip size 10 expire 10s store http_req_rate(1s)
				http-request track-sc0 src
				http-request deny deny_status 429 if { sc_http_req_rate(0) gt 100 }
				http-request return status 200`)).URL
		}, func(r Result) bool {
			return r.Behaviour == Bounded && r.Limit == LimitRate && within(r.Capacity, 100, 0, 0.25) && says(r, "rejects everything")
		}},
		"HAProxy timeout queue": {func(t *testing.T) string {
			return testserver.Start(t, testserver.HAProxyQueue(upstream(t), 4, 400*ms)).URL
		}, func(r Result) bool {
			return r.Behaviour == Deadline && r.Workers == 4 && within(r.Capacity, 40, 0, 0.1) && within(r.Rejection.P50MS, 400, 0, 0.25)
		}},
		"HAProxy with a limit on its queue": {func(t *testing.T) string {
			return testserver.Start(t, testserver.HAProxy(`
				listen service
				bind ${addr}
				http-request deny deny_status 503 if { queue ge 10 }
				server upstream `+upstream(t)+` maxconn 4`)).URL
		}, shape(4, 10, 40)},
		"HAProxy with only a listen backlog": {func(t *testing.T) string {
			return testserver.Start(t, testserver.HAProxy(`
				listen service
				bind ${addr} maxconn 4 backlog 8
				option httpclose
				server upstream `+upstream(t))).URL
		}, func(r Result) bool {
			return r.Behaviour == Unbounded && r.Workers == 4 && within(r.Capacity, 40, 0, 0.1) && says(r, "listen backlog")
		}},
	}
	done := make(chan struct{})
	for name, c := range cases {
		go func() {
			defer func() { done <- struct{}{} }()
			t.Run(name, func(t *testing.T) {
				expectReading(t, c.start(t), c.right)
			})
		}()
	}
	for range cases {
		<-done
	}
}

func TestCapacity(t *testing.T) {
	t.Parallel()
	addr := startLab(t, lab.Config{Workers: 4, Queue: lab.Unbounded, ServiceTime: 50 * ms})
	found, err := Capacity(t.Context(), get("http://"+addr, 0), 0)
	for try := 1; try < tries && err != nil && strings.Contains(err.Error(), ownSide); try++ {
		found, err = Capacity(t.Context(), get("http://"+addr, 0), 0)
	}
	if err != nil || !within(found.Capacity, 80, 0, 0.1) {
		t.Errorf("got %v, %v; want 80", found.Capacity, err)
	}
}

func TestStopsAtOnceOnABadTarget(t *testing.T) {
	t.Parallel()
	for status, want := range map[int]string{401: "credentials", 404: "path", 405: "-X", 500: "log"} {
		var requests atomic.Int64
		server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.WriteHeader(status)
		}))
		err := Run(t.Context(), get(server.URL, 0), &history.Run{}, Options{})
		if err == nil || !strings.Contains(err.Error(), fmt.Sprint("answers ", status)) || !strings.Contains(err.Error(), want) || requests.Load() != 1 {
			t.Errorf("%d: %v, after %d requests", status, err, requests.Load())
		}
	}

	for want, handle := range map[string]func(net.Conn){
		"no answer in 300ms": func(net.Conn) { <-t.Context().Done() },
		"no proper answer":   func(c net.Conn) { fmt.Fprint(c, "220 this is not HTTP\r\n\r\n") },
	} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { listener.Close() })
		go func() {
			for c, err := listener.Accept(); err == nil; c, err = listener.Accept() {
				go func() {
					defer c.Close()
					if _, err := http.ReadRequest(bufio.NewReader(c)); err == nil {
						handle(c)
					}
				}()
			}
		}()
		timeout := map[bool]time.Duration{true: 300 * ms}[strings.Contains(want, "300ms")]
		if err := Run(t.Context(), get("http://"+listener.Addr().String(), timeout), &history.Run{}, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWarnsOfAnswersThatAreNotTheWork(t *testing.T) {
	t.Parallel()
	for status, want := range map[int]string{202: "gauge", 302: "redirects are not followed"} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			t.Parallel()
			server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
			run := &history.Run{}
			if err := Run(t.Context(), get(server.URL, 0), run, Options{MaxRate: 50}); err != nil {
				t.Fatal(err)
			}
			if r := Estimate(run); !says(r, want) {
				t.Error(describe(r, run))
			}
		})
	}
}

func TestStopsOnATargetThatAlwaysRejects(t *testing.T) {
	_, s, err := simulate(t.Context(), near(model{shed: 1}), 1, &prober{})
	if err == nil || !strings.Contains(err.Error(), "rejects (503) even when idle") || len(s.Dues) > 10 || s.took() < patience || s.took() > patience+time.Second {
		t.Errorf("got %v, after %d requests in %s", err, len(s.Dues), s.took())
	}
}

func TestInterrupt(t *testing.T) {
	t.Parallel()
	addr := startLab(t, lab.Config{Queue: 5, ServiceTime: 20 * ms})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	run := &history.Run{}
	err := Run(ctx, get("http://"+addr, 0), run, Options{Progress: func(step, _ string) {
		if step == stepOverload {
			cancel()
		}
	}})
	if r := Estimate(run); !errors.Is(err, context.Canceled) || !run.Interrupted || r.Behaviour != "" || r.ServiceMS < 15 {
		t.Errorf("%v: %s", err, describe(r, run))
	}
}
