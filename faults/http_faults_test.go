package faults_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/overload/overload/faults"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/testserver"
)

func startHTTP(t *testing.T, text string) (r *rig, served *atomic.Int64) {
	served = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { served.Add(1) }))
	t.Cleanup(server.Close)
	return start(t, faults.Config{HTTP: true, Upstream: server.Listener.Addr().String()}, text), served
}

func newClient(t *testing.T) *http.Client {
	client := &http.Client{Transport: &http.Transport{ExpectContinueTimeout: patience}, Timeout: patience}
	t.Cleanup(client.CloseIdleConnections)
	return client
}

func (r *rig) status(client *http.Client, method, path, body string, header ...string) int {
	r.t.Helper()
	request, _ := http.NewRequest(method, "http://"+r.Addr()+path, strings.NewReader(body))
	if len(header) > 0 {
		request.Header.Set(header[0], header[1])
	}
	reply, err := client.Do(request)
	if err != nil {
		r.t.Fatal(err)
	}
	defer reply.Body.Close()
	if _, err := io.Copy(io.Discard, reply.Body); err != nil {
		r.t.Fatal(err)
	}
	return reply.StatusCode
}

func TestStatusAndPath(t *testing.T) {
	t.Parallel()
	r, served := startHTTP(t, "{status: 503, path: /slow}")
	client := newClient(t)
	for path, want := range map[string]int{"/slow": 503, "/slow/1": 503, "/slow?a=b": 503, "/sl%6fw": 503, "/slower": 200, "/": 200} {
		for _, method := range []string{"GET", "HEAD", "POST"} {
			if got := r.status(client, method, path, strings.Repeat("b", 100_000)); got != want {
				t.Errorf("%s %s: %d", method, path, got)
			}
		}
	}
	if got := r.status(client, "PUT", "/slow", "body", "Expect", "100-continue"); got != 503 {
		t.Errorf("with Expect: %d", got)
	}
	if traffic := r.finish(); served.Load() != 6 || traffic.Calls != 19 || traffic.Faulted != 13 {
		t.Errorf("%d served of %d calls, %d faulted", served.Load(), traffic.Calls, traffic.Faulted)
	}
}

func TestShareIsOfRequestsOnOneConnection(t *testing.T) {
	t.Parallel()
	nginx := testserver.Start(t, testserver.Nginx("server { listen ${addr}; return 200 hello; }"))
	r := start(t, faults.Config{HTTP: true, Upstream: nginx.Addr, Seed: 1}, "{status: 429, share: 25%}")
	client, counts := newClient(t), map[int]int64{}
	for range 400 {
		counts[r.status(client, "GET", "/", "")]++
	}
	if counts[429] < 70 || counts[429] > 130 || counts[200] != 400-counts[429] || r.finish().Faulted != counts[429] {
		t.Errorf("got %v", counts)
	}
}

func TestConnectionFaultsOnHTTP(t *testing.T) {
	t.Parallel()
	r, served := startHTTP(t, "none")
	conn := r.dial()
	r.apply("reset")
	send(t, conn, get)
	wantReset(t, "reset", conn)
	r.apply("refuse")
	wantError(t, "refuse", r.try(patience), syscall.ECONNREFUSED)
	r.apply("{hang: true, path: /slow}")
	conn = r.dial()
	send(t, conn, "GET /slow HTTP/1.1\r\nHost: a\r\n\r\n")
	wantSilence(t, "hang", conn)
	if got := r.status(newClient(t), "GET", "/", ""); got != 200 || served.Load() != 1 {
		t.Errorf("another path: %d, and %d served", got, served.Load())
	}
}

func TestRequestKeepsTheDelayItDrew(t *testing.T) {
	t.Parallel()
	r, caller, server := ends(t, "latency: 200ms", get)
	r.apply("reset")
	begun := time.Now()
	send(t, server, ok)
	expect(t, caller, ok)
	if took := time.Since(begun); took < 200*time.Millisecond {
		t.Errorf("took %s", took)
	}
}

func TestBottleneckRejectsPastItsQueue(t *testing.T) {
	t.Parallel()
	const text = "bottleneck: {workers: 2, service_time: 1h, queue: 3}"
	r, _ := startHTTP(t, text)
	for range 5 {
		send(t, r.dial(), get)
	}
	r.await("five calls", func(t *history.Traffic) bool { return t.Faulted == 5 })
	r.apply("[latency: 1ms, " + text + "]") // the queue outlasts a change to something else
	if got := r.status(newClient(t), "GET", "/", ""); got != 503 {
		t.Errorf("the sixth call: %d", got)
	}
}

func TestBottleneckServesCallersThatHaveGone(t *testing.T) {
	t.Parallel()
	r, served := startHTTP(t, "bottleneck: {workers: 2, service_time: 100ms}")
	begun := time.Now()
	for range 8 {
		conn := r.dial()
		send(t, conn, get)
		conn.Close()
	}
	r.await("eight calls", func(t *history.Traffic) bool { return t.Faulted == 8 })
	r.apply("bottleneck: {workers: 2, service_time: 100ms}") // returns once those calls have their turns
	if got := r.status(newClient(t), "GET", "/", ""); got != 200 || time.Since(begun) < 500*time.Millisecond {
		t.Errorf("the ninth call: %d after %s", got, time.Since(begun))
	}
	eventually(t, "all nine served", func() bool { return served.Load() == 9 })
}

func TestOurDelayDoesNotTripTheUpstreamsIdleTimeout(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"latency: 600ms", "bottleneck: {service_time: 600ms}"} {
		var served atomic.Int64
		upstream := testserver.TCP(t, func(conn *net.TCPConn) {
			if _, err := io.ReadFull(conn, make([]byte, len(get))); err == nil {
				served.Add(1)
				_, _ = io.WriteString(conn, ok) // and it closes at once, as if its idle timeout were 0
			}
		})
		conn := start(t, faults.Config{HTTP: true, Upstream: upstream}, text).dial()
		for range 2 {
			send(t, conn, get)
			expect(t, conn, ok)
		}
		if served.Load() != 2 {
			t.Errorf("%s: %d requests were served", text, served.Load())
		}
	}
}
