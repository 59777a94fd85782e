package attack

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/testserver"
)

// framed serves HTTP/2 by hand: request is called for each stream that is opened.
func framed(request func(f *http2.Framer, id uint32)) func(net.Conn) {
	return func(c net.Conn) {
		_, _ = io.ReadFull(c, make([]byte, len(preface)))
		framer := http2.NewFramer(c, c)
		for err := framer.WriteSettings(); err == nil; {
			var frame http2.Frame
			if frame, err = framer.ReadFrame(); err == nil && frame.Header().Type == http2.FrameHeaders {
				request(framer, frame.Header().StreamID)
			}
		}
	}
}

// writeHeader takes names and values in turn.
func writeHeader(f *http2.Framer, id uint32, ends bool, pairs ...string) {
	var block bytes.Buffer
	encoder := hpack.NewEncoder(&block)
	for i := 0; i < len(pairs); i += 2 {
		_ = encoder.WriteField(hpack.HeaderField{Name: pairs[i], Value: pairs[i+1], Sensitive: true})
	}
	_ = f.WriteHeaders(http2.HeadersFrameParam{StreamID: id, BlockFragment: block.Bytes(), EndHeaders: true, EndStream: ends})
}

func TestUnprocessedStreamsGoOutAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var served atomic.Int64
		r := simulated(t, h2c("http://127.0.0.1/"), framed(func(f *http2.Framer, id uint32) {
			if id == 3 { // it serves two, and says so late
				time.Sleep(10 * ms)
				_ = f.WriteGoAway(3, http2.ErrCodeNo, nil)
			}
			if id <= 3 {
				served.Add(1)
				writeHeader(f, id, true, ":status", "200")
			}
		}))
		tally := r.send(Load{Burst: 6}).want(counts{"ok 200": 6}).Phases[0].Tally("")
		if served.Load() != 6 || tally.Resent != 4+2 || !near(tally.Latency.Max(), 30*ms, ms) {
			t.Errorf("%d served and %d resent, the slowest in %v", served.Load(), tally.Resent, tally.Latency.Max())
		}
	})
}

func TestAServerThatOnlyGoesAwayIsRefusing(t *testing.T) {
	url, accepted := listen(t, framed(func(f *http2.Framer, _ uint32) { _ = f.WriteGoAway(0, http2.ErrCodeNo, nil) }))
	if newRig(t, h2c(url)).oneByOne(1, 0).want(counts{"refused HTTP/2": 1}); accepted.Load() != maxTurnedAway {
		t.Errorf("%d connections", accepted.Load())
	}
}

func TestNginxGoesAwayUnderLoad(t *testing.T) {
	server := testserver.Start(t, testserver.Nginx(`server { listen ${addr} http2; keepalive_requests 20; return 200 "hello"; }`))
	run := newRig(t, h2c(server.URL)).send(Load{Burst: 300}).want(counts{"ok 200": 300})
	if run.Phases[0].Tally("").Resent == 0 {
		t.Error("none was resent")
	}
}

// Bodies that wait unread must not keep the last, which the server reads first, from arriving.
func TestUnreadBodiesStarveNoOther(t *testing.T) {
	const n, size = 30, 100_000
	all, read := barrier(n), make(chan struct{})
	server, _ := serveH2C(t, 100, func(w http.ResponseWriter, r *http.Request) {
		if all(r.Context()); seqOf(r) == n-1 {
			defer close(read)
		} else {
			<-read
		}
		if got, _ := io.Copy(io.Discard, r.Body); got != size {
			w.WriteHeader(http.StatusBadRequest)
		}
	})
	config := h2c(server.URL + "/${seq}")
	config.Requests[0].Targets[0].Body = make([]byte, size)
	newRig(t, config).send(Load{Rate: 1000, Duration: n * ms}).want(counts{"ok 200": n})
}

func TestLargeMessagesPassBothWays(t *testing.T) {
	server, _ := serveH2C(t, 100, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("X-Long", r.Header.Get("X-Long"))
		_, _ = w.Write(body)
	})
	long := strings.Repeat("~", 50_000)
	config := h2c(server.URL)
	request := &config.Requests[0]
	request.Targets[0].Body, request.Targets[0].Header = append(make([]byte, 5<<20), "end"...), http.Header{"X-Long": {long}}
	request.Expect = &Match{BodyContains: "end", Header: map[string]string{"X-Long": long}}
	newRig(t, config).send(Load{Burst: 3}).want(counts{"ok 200": 3})
}

func TestConnectionsSpreadOverAddresses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := h2c("http://svc.test/")
		config.Connections = 4
		r := &rig{t: t}
		config.Observe = func(a Attempt) { r.attempts = append(r.attempts, a) }
		var err error
		r.Attacker, err = newAttacker(t.Context(), config, history.NewRecorder(&history.Run{}), func(context.Context, string) ([]string, error) {
			return []string{"127.0.0.1", "127.0.0.2"}, nil
		})
		if err != nil {
			t.Fatal(err)
		}
		r.newTimer = simulated(t, h2c("http://127.0.0.1/"), nil).newTimer
		var mu sync.Mutex
		served := map[string]int{}
		r.dial = func(_ context.Context, _, address string) (net.Conn, error) {
			ours, theirs := net.Pipe()
			go framed(func(f *http2.Framer, id uint32) {
				mu.Lock()
				served[address]++
				mu.Unlock()
				writeHeader(f, id, true, ":status", "200")
			})(theirs)
			r.dials.Add(1)
			return ours, nil
		}
		r.send(Load{Rate: 100, Duration: time.Second}).want(counts{"ok 200": 100})
		if got := fmt.Sprint(r.dials.Load(), served); got != "4 map[127.0.0.1:80:50 127.0.0.2:80:50]" {
			t.Errorf("connections and requests: %s", got)
		}
	})
}

func TestGRPCStatusDecidesHoweverTheRequestWasWritten(t *testing.T) {
	for _, c := range []struct{ contentType, status, want string }{
		{"application/grpc", "0", "ok OK"},
		{"application/grpc", "13", "failed INTERNAL"},
		{"application/grpc", "", "failed no grpc-status"},
		{"text/plain", "13", "failed INTERNAL"},
		{"text/plain", "14", "rejected UNAVAILABLE"},
		{"text/plain", "4", "timeout DEADLINE_EXCEEDED"},
		{"text/plain", "soon", "failed UNKNOWN"},
	} {
		for _, inTrailer := range []bool{false, true} {
			url, _ := listen(t, framed(func(f *http2.Framer, id uint32) {
				if !inTrailer {
					writeHeader(f, id, true, ":status", "200", "grpc-status", c.status)
					return
				}
				writeHeader(f, id, false, ":status", "200")
				writeHeader(f, id, true, "grpc-status", c.status)
			}))
			config := h2c(url)
			config.Requests[0].Targets[0].Header = http.Header{"Content-Type": {c.contentType}}
			config.Requests[0].Expect = &Match{Status: []int{200}}
			newRig(t, config).oneByOne(1, 0).want(counts{c.want: 1})
		}
	}
}

func TestASilentConnectionIsPassedOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := h2c("http://127.0.0.1/")
		config.Timeout = time.Second
		var r *rig
		r = simulated(t, config, func(c net.Conn) {
			lost := r.dials.Load() == 1
			framed(func(f *http2.Framer, id uint32) {
				if !lost {
					writeHeader(f, id, true, ":status", "200")
				}
			})(c)
		})
		r.oneByOne(4, 2*joinWithin).want(counts{"timeout response": 1, "ok 200": 3})
	})
}

func TestTimeoutsLeaveALiveConnectionInUse(t *testing.T) {
	t.Parallel()
	server, accepted := serveH2C(t, 10, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	config := h2c(server.URL)
	config.Timeout = 300 * ms
	if newRig(t, config).oneByOne(2, 5*joinWithin).want(counts{"timeout response": 2}); accepted.Load() != 1 {
		t.Errorf("%d connections", accepted.Load())
	}
}

func TestRepeatedHeadersStayTrueBesideOthers(t *testing.T) {
	server, _ := serveH2C(t, 100, func(w http.ResponseWriter, r *http.Request) { w.Header().Set("X-Seen", r.URL.Path+r.Header.Get("X-A")) })
	config := Config{Protocol: HTTP2}
	for name, value := range map[string]string{"a": "short", "b": strings.Repeat("b", 3000), "c": strings.Repeat("c", 3000)} { // which evict each other
		r := get(server.URL + "/" + name).Requests[0]
		r.Name, r.Weight, r.Targets[0].Header, r.Expect = name, 10, http.Header{"X-A": {value}}, &Match{Header: map[string]string{"X-Seen": "/" + name + value}}
		config.Requests = append(config.Requests, r)
	}
	newRig(t, config).send(Load{Rate: 3000, Duration: 100 * ms}).want(counts{"ok 200": 300})
}
