package faults_test

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/overload/overload/faults"
	"github.com/overload/overload/internal/testserver"
)

func TestHalfCloseIsPassedOn(t *testing.T) {
	t.Parallel()
	upstream := testserver.TCP(t, func(conn *net.TCPConn) {
		_, _ = conn.Write([]byte("hello "))
		all, _ := io.ReadAll(conn)
		_, _ = conn.Write(all)
	})
	for _, text := range []string{"none", "{latency: 5ms, stream: both}"} {
		r := start(t, faults.Config{Upstream: upstream}, text)
		conn := r.dial()
		expect(t, conn, "hello ") // the server speaks first
		send(t, conn, "world")
		_ = conn.CloseWrite()
		expect(t, conn, "world")
		wantError(t, text, readError(conn, patience), io.EOF)
		eventually(t, "the connection go", func() bool { return r.Stats().Connections == 0 })
		if s := r.Stats(); s.FromCallers != 5 || s.ToUpstream != 5 || s.FromUpstream != 11 || s.ToCallers != 11 || s.Calls != 1 {
			t.Errorf("%s: %+v", text, s)
		}
	}
}

func TestUpstreamFailuresAreResets(t *testing.T) {
	t.Parallel()
	resets := testserver.TCP(t, func(conn *net.TCPConn) {
		_, _ = conn.Read(make([]byte, 4))
		_ = conn.SetLinger(0)
	})
	for _, upstream := range []string{resets, startEcho(t, "refuse").Addr()} {
		wantError(t, upstream, start(t, faults.Config{Upstream: upstream}, "none").try(patience), syscall.ECONNRESET)
	}
}

func TestTLSPassesThrough(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.StartTLS()
	defer server.Close()
	config := server.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
	config.ServerName = "example.com" // the name in httptest's certificate; nothing looks it up
	r := start(t, faults.Config{Upstream: server.Listener.Addr().String()}, "[latency: 1ms, slice: 100B]")
	conn := tls.Client(r.dial(), config)
	send(t, conn, "GET / HTTP/1.1\r\nHost: example.com\r\n\r\n")
	expect(t, conn, "HTTP/1.1 404")
}

func TestSlowReaderSlowsTheSender(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"none", "latency: 10ms"} {
		stopped := make(chan int, 1)
		upstream := testserver.TCP(t, func(conn *net.TCPConn) {
			total, block := 0, make([]byte, 1<<20)
			for total < 200<<20 {
				_ = conn.SetWriteDeadline(time.Now().Add(300 * time.Millisecond))
				n, err := conn.Write(block)
				if total += n; err != nil {
					break
				}
			}
			stopped <- total
		})
		r := start(t, faults.Config{Upstream: upstream}, text)
		conn := r.dial()
		total := <-stopped
		if s := r.Stats(); s.FromUpstream-s.ToCallers > 48<<20 {
			t.Errorf("%s: the proxy holds %d bytes", text, s.FromUpstream-s.ToCallers)
		}
		if n, err := io.Copy(io.Discard, conn); n != int64(total) || err != nil {
			t.Errorf("%s: got %d of %d bytes: %v", text, n, total, err)
		}
	}
}

func TestRefuse(t *testing.T) {
	t.Parallel()
	r := startEcho(t, "refuse")
	wantError(t, "from the start", r.try(patience), syscall.ECONNREFUSED)
	for range 3 {
		r.apply("none")
		conn := r.open()
		r.apply("refuse")
		wantReset(t, "an open connection", conn)
		wantError(t, "a new one", r.try(patience), syscall.ECONNREFUSED)
	}
}

func TestReset(t *testing.T) {
	t.Parallel()
	r := startEcho(t, "none")
	conn := r.open()
	r.apply("{reset: true, share: 0%}")
	for range 100 {
		if err := errors.Join(r.try(patience), ping(conn, patience)); err != nil {
			t.Fatalf("with a share of 0%%: %v", err)
		}
	}
	r.apply("reset")
	wantReset(t, "an open connection", conn)
	wantError(t, "a new one", r.try(patience), syscall.ECONNRESET)

	r.apply("{reset: true, after: 50ms}")
	conn = r.dial()
	wantSilence(t, "before any bytes", conn)
	begun := time.Now()
	wantError(t, "after them", ping(conn, patience), syscall.ECONNRESET)
	if took := time.Since(begun); took < 50*time.Millisecond {
		t.Errorf("reset after %s", took)
	}
}

func TestShareOfConnectionsFollowsTheSeed(t *testing.T) {
	t.Parallel()
	pattern := func(seed uint64) (hits []byte) {
		r := start(t, faults.Config{Upstream: testserver.TCP(t, echo), Seed: seed}, "{reset: true, share: 50%}")
		for range 64 {
			hits = append(hits, map[bool]byte{true: '.', false: 'x'}[r.try(patience) == nil])
		}
		if n := bytes.Count(hits, []byte("x")); n < 20 || n > 44 || int64(n) != r.finish().Faulted {
			t.Errorf("%s, of which %d are on record", hits, r.finish().Faulted)
		}
		return hits
	}
	if a, b, c := pattern(1), pattern(1), pattern(2); !bytes.Equal(a, b) || bytes.Equal(a, c) {
		t.Errorf("seeds 1, 1 and 2 gave\n%s\n%s\n%s", a, b, c)
	}
}

func TestFirstConnectionMeetsTheFault(t *testing.T) {
	t.Parallel()
	needLinux(t) // where a connection that is half closed keeps its port from being handed out as a free one
	holder := startEcho(t, "none")
	holder.open()
	holder.Close()
	first := make(chan error)
	go func() {
		err := holder.try(glance)
		for errors.Is(err, syscall.ECONNREFUSED) {
			err = holder.try(glance)
		}
		first <- err
	}()
	r := start(t, faults.Config{Listen: holder.Addr(), Upstream: testserver.TCP(t, echo)}, "hang")
	if err := <-first; !os.IsTimeout(err) || r.Stats().ToUpstream > 0 {
		t.Errorf("the first call gave %v", err)
	}
}

func TestSliceTruncateAndSlowClose(t *testing.T) {
	t.Parallel()
	upstream := testserver.TCP(t, func(conn *net.TCPConn) { _, _ = conn.Write([]byte("0123456789")) })
	for text, want := range map[string]struct {
		bytes string
		least time.Duration
	}{
		"{slice: 2B, gap: 20ms}":    {"0123456789", 80 * time.Millisecond},
		"slow_close: 100ms":         {"0123456789", 100 * time.Millisecond},
		"truncate: 4B":              {"0123", 0},
		"truncate: 0B":              {"", 0},
		"[slice: 3B, truncate: 7B]": {"0123456", 0},
	} {
		r, begun := start(t, faults.Config{Upstream: upstream}, text), time.Now()
		got, err := io.ReadAll(r.dial())
		if took := time.Since(begun); string(got) != want.bytes || err != nil || took < want.least {
			t.Errorf("%s: got %q, %v after %s", text, got, err, took)
		}
	}
}

func TestDiscardLosesTheReplyAndClosesWhenLifted(t *testing.T) {
	t.Parallel()
	r := startEcho(t, "discard")
	conn := r.dial()
	send(t, conn, "ping")
	eventually(t, "the upstream answer", func() bool { return r.Stats().FromUpstream == 4 })
	r.apply("[discard, latency: 1ms]")
	wantSilence(t, "while it stays on", conn)
	r.apply("{discard: true, after: 10ms}")
	wantError(t, "once lifted", readError(conn, patience), io.EOF)
	wantError(t, "after its time", readError(r.dial(), patience), io.EOF)
}

func TestListenErrors(t *testing.T) {
	t.Parallel()
	busy := testserver.TCP(t, echo)
	_, port, _ := net.SplitHostPort(busy)
	for _, c := range []struct {
		config faults.Config
		want   string
	}{
		{faults.Config{Listen: busy, Upstream: "127.0.0.1:1"}, "listen on another"},
		{faults.Config{Listen: busy, Upstream: "127.0.0.1:1", Faults: parse(t, "refuse")}, "listen on another"},
		{faults.Config{Listen: busy, Upstream: busy}, "its own upstream"},
		{faults.Config{Listen: busy, Upstream: "localhost:" + port}, "its own upstream"},
		{faults.Config{Listen: ":" + port, Upstream: busy}, "its own upstream"},
		{faults.Config{Upstream: "http://" + busy}, "not a host and port"},
		{faults.Config{Upstream: "127.0.0.1"}, "not a host and port"},
		{faults.Config{Listen: "nowhere", Upstream: busy}, "not a host and port"},
		{faults.Config{Upstream: busy, Correlate: "X-Id"}, "protocol to http"},
		{faults.Config{Upstream: busy, Faults: parse(t, "status: 503")}, "protocol to http"},
	} {
		_, err := faults.Listen(c.config)
		wantMessage(t, err, c.want)
	}
	r := startEcho(t, "none")
	conn := r.open()
	wantMessage(t, r.Apply(parse(t, "[reset, status: 503]")), "protocol to http")
	if err := ping(conn, patience); err != nil {
		t.Errorf("after a set that was refused: %v", err)
	}
	r.Close()
	wantError(t, "a connection after Close", readError(conn, patience), io.EOF)
	wantError(t, "Apply after Close", r.Apply(faults.Set{}), net.ErrClosed)
}
