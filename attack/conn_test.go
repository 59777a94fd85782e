package attack

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/overload/overload/history"
)

func TestBurstOpensItsConnectionsAtOnce(t *testing.T) {
	all := barrier(200)
	url, accepted := listen(t, answering(func(*http.Request, string) string { all(t.Context()); return replyOK }))
	newRig(t, get(url)).send(Load{Burst: 200}).want(counts{"ok 200": 200})
	if accepted.Load() != 200 {
		t.Errorf("%d connections", accepted.Load())
	}
}

func TestHungConnectionsEndInEveryWay(t *testing.T) {
	const each = dormantFrom / 2
	all := barrier(4 * each)
	url, _ := listen(t, func(c net.Conn) {
		request, err := http.ReadRequest(bufio.NewReader(c))
		if err != nil {
			return
		}
		switch all(t.Context()); request.URL.Path {
		case "/ok":
			_, _ = io.WriteString(c, replyOK)
		case "/reset":
			_ = c.(*net.TCPConn).SetLinger(0)
		case "/hang":
			_, _ = io.Copy(io.Discard, c)
		}
	})
	config := Config{Timeout: time.Minute}
	for _, path := range []string{"/ok", "/reset", "/close", "/hang"} {
		config.Requests = append(config.Requests, Request{Name: path, Targets: []vegeta.Target{{URL: url + path}}})
	}
	r := newRig(t, config).send(Load{Burst: 4 * each})
	for r.InFlight() > each {
		time.Sleep(ms)
	}
	r.Close()
	r.want(counts{"ok 200": each, "reset response": each, "reset closed": each, "unsent interrupt": each})
}

func TestEveryKindOfFailureInOneRun(t *testing.T) {
	t.Parallel()
	read := func(c net.Conn) { _, _ = http.ReadRequest(bufio.NewReader(c)) }
	reset, _ := listen(t, func(c net.Conn) { read(c); _ = c.(*net.TCPConn).SetLinger(0) })
	early, _ := listen(t, read)
	hung, _ := listen(t, func(c net.Conn) { _, _ = io.Copy(io.Discard, c) })
	config := Config{Timeout: time.Second}
	for _, url := range []string{reset, early, hung, refusing(t)} {
		config.Requests = append(config.Requests, Request{Name: url, Targets: []vegeta.Target{{URL: url}}})
	}
	newRig(t, config).send(Load{Burst: 12}).want(counts{"refused connect": 3, "reset response": 3, "reset closed": 3, "timeout response": 3})
	config.Rejections = &Rejections{Refused: true, Reset: true}
	newRig(t, config).send(Load{Burst: 12}).want(counts{"rejected refused": 3, "rejected reset": 6, "timeout response": 3})
}

// refusing gives a port that nothing listens on, and that nothing else can take: one end of a connection.
func refusing(t *testing.T) string {
	url, _ := listen(t, func(c net.Conn) { _, _ = io.Copy(io.Discard, c) })
	c, err := net.Dial("tcp", url[len("http://"):])
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return "http://" + c.LocalAddr().String()
}

func TestNothingIsSentTwice(t *testing.T) {
	var seen atomic.Int64
	url, _ := listen(t, func(c net.Conn) {
		in := bufio.NewReader(c)
		for _, reply := range []string{replyOK, ""} {
			if _, err := http.ReadRequest(in); err == nil {
				seen.Add(1)
				_, _ = io.WriteString(c, reply)
			}
		}
	})
	newRig(t, get(url)).oneByOne(6, 0).want(counts{"ok 200": 3, "reset closed": 3})
	if seen.Load() != 6 {
		t.Errorf("the server saw %d requests", seen.Load())
	}
}

func TestIdleCloseIsNoReset(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		idle      time.Duration
		lastWords string
	}{{0, ""}, {100 * ms, ""}, {100 * ms, "HTTP/1.1 408 Timeout\r\nContent-Length: 0\r\n\r\n"}} {
		closed := make(chan struct{}, 4)
		url, _ := listen(t, func(conn net.Conn) {
			_, _ = http.ReadRequest(bufio.NewReader(conn))
			_, _ = io.WriteString(conn, replyOK)
			time.Sleep(c.idle)
			_, _ = io.WriteString(conn, c.lastWords)
			_ = conn.Close()
			closed <- struct{}{}
		})
		r := newRig(t, get(url))
		for range 4 {
			r.oneByOne(1, 0)
			<-closed
			time.Sleep(5 * ms) // for loopback to deliver the close
		}
		r.want(counts{"ok 200": 4})
	}
}

func TestRequestsKeepClearOfTheIdleTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// This server's close takes a millisecond to arrive, and what crosses it is lost.
		r := simulated(t, get(somewhere), func(c net.Conn) {
			for in := bufio.NewReader(c); ; {
				_ = c.SetReadDeadline(time.Now().Add(100 * ms))
				if _, err := http.ReadRequest(in); err != nil {
					time.Sleep(ms)
					return
				}
				_, _ = io.WriteString(c, replyOK)
			}
		})
		r.oneByOne(1, 200*ms).oneByOne(10, 100*ms+ms/2).want(counts{"ok 200": 11})
	})
}

func TestKeepAliveOff(t *testing.T) {
	url, accepted := listen(t, okAfter(0))
	config := get(url)
	config.NoKeepAlive = true
	if newRig(t, config).oneByOne(5, 0).want(counts{"ok 200": 5}); accepted.Load() != 5 {
		t.Errorf("%d connections", accepted.Load())
	}
}

func TestLargeRepliesTakeNoMemory(t *testing.T) {
	chunk := make([]byte, 1_000_000)
	url := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/endless" {
			w.Header().Set("Content-Length", strconv.Itoa(200*len(chunk)))
		}
		for { // until it has written that length, or the client has gone
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	config := get(url)
	config.Timeout, config.Requests[0].Degraded = time.Minute, &Match{BodyContains: "absent"}
	r := newRig(t, config).send(Load{Burst: 1})
	if r.want(counts{"ok 200": 1}); r.attempts[0].BytesIn != 200_000_000 {
		t.Errorf("read %d bytes", r.attempts[0].BytesIn)
	}
	config = get(url + "/endless")
	config.Timeout = 300 * ms
	newRig(t, config).send(Load{Burst: 1}).want(counts{"timeout response": 1})
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 20<<20 {
		t.Errorf("allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}

func TestLargeRequests(t *testing.T) {
	t.Parallel()
	payload := bytes.Repeat([]byte("0123456789"), 2_000_000)
	post := func(url string) Config {
		config := get(url)
		config.Timeout = time.Minute
		config.Requests[0].Targets[0].Method, config.Requests[0].Targets[0].Body = "POST", payload
		return config
	}
	whole, _ := listen(t, answering(func(_ *http.Request, body string) string {
		return map[bool]string{true: replyOK, false: replyBusy}[body == string(payload)]
	}))
	newRig(t, post(whole)).oneByOne(2, 0).want(counts{"ok 200": 2})

	// An answer before the body is read counts, and the rest of that body must not run into the next request.
	unread, accepted := listen(t, func(c net.Conn) {
		_, _ = http.ReadRequest(bufio.NewReader(c))
		_, _ = io.WriteString(c, replyBusy)
		<-t.Context().Done()
	})
	if newRig(t, post(unread)).oneByOne(3, 0).want(counts{"rejected 503": 3}); accepted.Load() != 3 {
		t.Errorf("%d connections", accepted.Load())
	}
}

type countedPacer struct {
	vegeta.ConstantPacer
	count uint64
}

func (p countedPacer) Pace(elapsed time.Duration, hits uint64) (time.Duration, bool) {
	wait, _ := p.ConstantPacer.Pace(elapsed, hits)
	return wait, hits == p.count
}

func TestAgreesWithVegeta(t *testing.T) {
	t.Parallel()
	url := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/busy":
			w.WriteHeader(http.StatusServiceUnavailable)
		case "/slow":
			time.Sleep(600 * ms)
		default:
			time.Sleep(200 * ms)
		}
	})
	targets := []vegeta.Target{{Method: "GET", URL: url}, {Method: "GET", URL: url}, {Method: "GET", URL: url + "/slow"}, {Method: "GET", URL: url + "/busy"}}
	pacer := countedPacer{vegeta.ConstantPacer{Freq: 100, Per: time.Second}, 200}
	theirs := make(chan []time.Duration)
	go func() {
		var ok []time.Duration
		for r := range vegeta.NewAttacker().Attack(vegeta.NewStaticTargeter(targets...), pacer, 0, "") {
			if r.Code == http.StatusOK {
				ok = append(ok, r.Latency)
			}
		}
		theirs <- slices.Sorted(slices.Values(ok))
	}()
	run := newRig(t, Config{Requests: []Request{{Name: "file", Targets: targets}}}).send(Load{Rate: 100, Duration: 2 * time.Second}).
		want(counts{"ok 200": 150, "rejected 503": 50})
	ok := <-theirs
	if len(ok) != 150 {
		t.Fatalf("vegeta counts %d ok", len(ok))
	}
	// vegeta leaves out its lag but not its stalls, so its figure lies between our two. On a quiet machine those are one.
	ours := run.Phases[0].Tally("", history.OK)
	for _, p := range []int{25, 50, 80} {
		net, due, want := ours.Net.Percentile(float64(p)), ours.Latency.Percentile(float64(p)), ok[len(ok)*p/100]
		if !near(min(max(want, net), due), want, want/5) {
			t.Errorf("p%d is %v from the due time, %v without our lateness, and %v for vegeta", p, due, net, want)
		}
	}
}

func BenchmarkRequest(b *testing.B) {
	url, _ := listen(b, func(c net.Conn) {
		for in, out := make([]byte, 4096), []byte(replyOK); ; {
			if _, err := c.Read(in); err != nil {
				return
			}
			_, _ = c.Write(out)
		}
	})
	recorder := history.NewRecorder(&history.Run{})
	a, err := New(b.Context(), get(url+"/${seq}"), recorder)
	if err != nil {
		b.Fatal(err)
	}
	defer a.Close()
	const rate = 20_000
	b.ReportAllocs()
	start := time.Now()
	load := Load{Rate: rate, Duration: time.Duration(b.N) * time.Second / rate}
	if err := a.Send(context.Background(), recorder.Begin(start, &history.Phase{}), start, load); err != nil {
		b.Fatal(err)
	}
	a.Drain(b.Context())
}
