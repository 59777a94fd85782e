package faults_test

import (
	"bufio"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/overload/overload/faults"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/testserver"
)

const (
	get = "GET / HTTP/1.1\r\nHost: a\r\n\r\n"
	ok  = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
)

// ends starts an http proxy, and gives both ends of a connection through it once first has been sent.
func ends(t *testing.T, text, first string) (r *rig, caller, server *net.TCPConn) {
	accepted := make(chan *net.TCPConn)
	r = start(t, faults.Config{HTTP: true, Upstream: testserver.TCP(t, func(conn *net.TCPConn) {
		accepted <- conn
		<-t.Context().Done()
	})}, text)
	caller = r.dial()
	send(t, caller, first)
	server = <-accepted
	expect(t, server, first)
	return r, caller, server
}

func TestHTTPPassesUnchanged(t *testing.T) {
	t.Parallel()
	const chunked = "HTTP/1.1 200 Fine\r\ntransfer-encoding: chunked\r\n\r\n"
	// The caller and the server take turns, and each turn must arrive before the next is sent.
	for name, c := range map[string]struct {
		calls int64
		turns []string
	}{
		"case, order and query": {1, []string{
			"GET /a//../b%2f?x=1;y=%zz&&z HTTP/1.1\r\nzed: 1\r\nHOST: a\r\nA-b:  two \r\nzed: 2\r\nConnection: keep-alive, zed\r\n\r\n",
			"HTTP/1.1 299 \r\nx-b: 1\r\nX-A: 2\r\ncontent-length: 6\r\n\r\n<html>"}},
		"chunks, extensions and trailers": {1, []string{
			"POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n1;x=y\r\na\r\nA\r\n01234", "",
			"56789\r\n0\r\nSum: 1\r\n\r\n", chunked, "", "5\r\nhe", "", "llo\r\n", "", "0\r\nSum: 2\r\n\r\n"}},
		"1xx": {1, []string{
			"PUT / HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n", "HTTP/1.1 100 Continue\r\n\r\n",
			"hi", "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + ok}},
		"replies with no body": {2, []string{
			"HEAD / HTTP/1.1\r\nHost: a\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n", get, "HTTP/1.1 304 Not Modified\r\n\r\n"}},
		"a reply before the body":   {1, []string{"PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\na", ok, "b", ""}},
		"bare LF and blank lines":   {2, []string{"GET / HTTP/1.1\nHost: a\n\n", ok, "\r\n" + get, "\r\n" + ok}},
		"an upgrade that is denied": {1, []string{"GET / HTTP/1.1\r\nHost: a\r\nUpgrade: websocket\r\nConnection: upgrade\r\n\r\n", ok}},
		"large": {1, []string{
			"PUT / HTTP/1.1\r\nHost: a\r\nCookie: " + strings.Repeat("c", 20_000) + "\r\nContent-Length: 9000\r\n\r\n" + strings.Repeat("b", 9000),
			"HTTP/1.1 200 OK\r\nContent-Length: 30000\r\n\r\n" + strings.Repeat("r", 30_000)}},
	} {
		for _, text := range []string{"none", "{latency: 1ms, stream: both}"} {
			t.Run(name+" under "+text, func(t *testing.T) {
				r, caller, server := ends(t, text, c.turns[0])
				// One more exchange shows that the proxy still knows where messages end.
				for i, turn := range append(c.turns[1:len(c.turns):len(c.turns)], get, ok) {
					from, to := server, caller
					if i%2 == 1 {
						from, to = caller, server
					}
					send(t, from, turn)
					expect(t, to, turn)
				}
				if traffic := r.finish(); traffic.Calls != c.calls+1 || traffic.Peak() != 1 {
					t.Errorf("%d calls, %d at once", traffic.Calls, traffic.Peak())
				}
			})
		}
	}
}

func TestHTTPUpgradeBecomesATunnel(t *testing.T) {
	t.Parallel()
	const switching = "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n\x81early"
	r, caller, server := ends(t, "none", "GET /ws HTTP/1.1\r\nHost: a\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n")
	send(t, server, switching)
	expect(t, caller, switching)
	for _, frame := range []string{"\r\n", "\x00\xff not http"} {
		send(t, caller, frame)
		expect(t, server, frame)
		send(t, server, frame)
		expect(t, caller, frame)
	}
	r.apply("{reset: true, path: /ws}")
	wantReset(t, "a tunnel under a later fault", caller)
}

func TestHTTPPipelining(t *testing.T) {
	t.Parallel()
	_, caller, server := ends(t, "{status: 204, path: /skip}", get)
	send(t, caller, "GET /skip HTTP/1.1\r\nHost: a\r\n\r\n"+get)
	send(t, server, ok)
	expect(t, server, get)
	send(t, server, ok)
	expect(t, caller, ok+"HTTP/1.1 204 No Content\r\n\r\n"+ok)
}

func TestHTTPMirrorsClosesAndNeverRetries(t *testing.T) {
	t.Parallel()
	for _, sent := range []string{"", ok, ok[:20], ok[:len(ok)-1], "HTTP/1.0 200 OK\r\n\r\nuntil the close", "not http\r\n\r\n"} {
		r, caller, server := ends(t, "none", get)
		send(t, server, sent)
		server.Close()
		if got, err := io.ReadAll(caller); string(got) != sent || err != nil {
			t.Errorf("got %q, %v; want %q and a close", got, err, sent)
		}
		caller.Close()
		eventually(t, "the connection go", func() bool { return r.Stats().Connections == 0 })
		if got := r.Stats().ToUpstream; got != uint64(len(get)) {
			t.Errorf("%d bytes went upstream", got)
		}
	}
	dead := start(t, faults.Config{HTTP: true, Upstream: startEcho(t, "refuse").Addr()}, "none").dial()
	send(t, dead, get)
	wantError(t, "a dead upstream", readError(dead, patience), syscall.ECONNRESET)
}

func TestHTTPDoesNotCancelUpstreamWork(t *testing.T) {
	t.Parallel()
	for _, linger := range []int{-1, 0} { // a close, and a reset
		r, caller, server := ends(t, "none", get)
		_ = caller.SetLinger(linger)
		caller.Close()
		wantSilence(t, "the server, after its caller left", server)
		send(t, server, ok)
		eventually(t, "the connection go", func() bool { return r.Stats().Connections == 0 })
	}
	_, caller, server := ends(t, "none", get)
	_ = caller.CloseWrite()
	send(t, server, ok)
	expect(t, caller, ok)

	_, caller, server = ends(t, "none", "PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\nhalf")
	caller.Close()
	wantError(t, "the server, with half a request", readError(server, patience), io.EOF)
}

func TestHTTPTurnsAwayOtherProtocols(t *testing.T) {
	t.Parallel()
	var reached atomic.Bool
	r := start(t, faults.Config{HTTP: true, Upstream: testserver.TCP(t, func(*net.TCPConn) { reached.Store(true) })}, "none")
	for _, sent := range []string{
		"PRI * HTTP/2.0\r\n\r\nXX\r\n\r\n",
		"\x16\x03\x01\x02\x00\x01", // TLS, which has no end of line to wait for
		"PING\r\n",
		"GET / HTTP/1.1\r\nA: " + strings.Repeat("a", 2<<20),
	} {
		conn := r.dial()
		go func() { _, _ = io.WriteString(conn, sent) }()
		if got, _ := io.ReadAll(bufio.NewReader(conn)); !strings.HasPrefix(string(got), "HTTP/1.1 400") || !strings.Contains(string(got), "protocol to tcp") {
			t.Errorf("%.20q got %q", sent, got)
		}
	}
	if reached.Load() {
		t.Error("the upstream was reached")
	}
}

func TestHTTPRecordsAttemptsByID(t *testing.T) {
	t.Parallel()
	r := start(t, faults.Config{HTTP: true, Upstream: testserver.TCP(t, echo), Correlate: "x-request-id"}, "status: 204")
	conn := r.dial()
	for _, id := range []string{"a", "b", "a", "a"} {
		send(t, conn, "GET / HTTP/1.1\r\nHost: a\r\nX-REQUEST-ID: "+id+"\r\n\r\n")
	}
	r.await("three attempts and one", func(t *history.Traffic) bool {
		return t.Faulted == 4 && len(t.Traces) == 2 && t.Traces[0].Calls == 3 && t.Traces[1].Calls == 1
	})
}
