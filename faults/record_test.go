package faults_test

import (
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"github.com/overload/overload/faults"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/testserver"
)

func abandoned(n int64) func(*history.Traffic) bool {
	return func(t *history.Traffic) bool { return t.Abandoned.Count() == n }
}

func TestWhatHangCaughtStaysStuck(t *testing.T) {
	t.Parallel()
	needLinux(t)
	for _, http := range []bool{false, true} {
		r := start(t, faults.Config{Upstream: testserver.TCP(t, echo), HTTP: http}, "hang")
		stays, leaves := r.dial(), r.dial()
		send(t, stays, get)
		send(t, leaves, get)
		r.await("both calls", func(t *history.Traffic) bool { return t.Faulted == 2 && t.Bytes == 2*int64(len(get)) })
		for _, text := range []string{"none", "reset", "refuse", "blackhole: connect", "blackhole"} {
			r.apply(text)
			wantSilence(t, "under "+text, stays)
		}
		leaves.Close()
		r.await("the caller give up", abandoned(1))
		r.Close()
		wantError(t, "after Close", readError(stays, patience), io.EOF)
		traffic := r.finish()
		if traffic.Abandoned.Count() != 1 || traffic.Stuck.Count() != 1 || traffic.Abandoned.Max() < 4*glance || r.Stats().ToUpstream > 0 {
			t.Errorf("http %v: %d abandoned after %s, %d stuck", http, traffic.Abandoned.Count(), traffic.Abandoned.Max(), traffic.Stuck.Count())
		}
	}
}

func TestPooledConnectionHangsWhenItNextSends(t *testing.T) {
	t.Parallel()
	r := startEcho(t, "none")
	used, idle := r.open(), r.open()
	r.apply("hang")
	time.Sleep(2 * glance)
	begun := time.Now()
	send(t, used, "ping")
	wantSilence(t, "under hang", used)
	r.await("the call meet the fault", func(t *history.Traffic) bool { return t.Faulted == 1 })
	used.Close()
	r.await("the caller give up", abandoned(1))
	most := time.Since(begun)
	r.apply("none")
	if err := ping(idle, patience); err != nil {
		t.Errorf("a connection that was idle throughout: %v", err)
	}
	if traffic := r.finish(); traffic.Abandoned.Max() > most+most/50 || traffic.Stuck.Count() != 0 || traffic.Calls != 2 || traffic.Bytes != 16 {
		t.Errorf("waited %s of at most %s: %+v", traffic.Abandoned.Max(), most, traffic)
	}
}

// A caller with a limit of 3 opens the next call the moment that it is done with the last.
func TestALimitOfThreeNeverShowsFour(t *testing.T) {
	t.Parallel()
	needLinux(t)
	answers := testserver.TCP(t, func(conn *net.TCPConn) {
		for buffer := make([]byte, len(get)); ; {
			if _, err := io.ReadFull(conn, buffer); err != nil {
				return
			}
			_, _ = io.WriteString(conn, ok)
		}
	})
	for _, c := range []struct {
		name, faults string
		http, waits  bool
	}{
		{"tcp", "none", false, true},
		{"tcp, giving up on a delay", "latency: 1h", false, false},
		{"tcp, giving up on a hang", "hang", false, false},
		{"http", "none", true, true},
		{"http, in pieces", "[latency: 100us, slice: 10B]", true, true},
		{"http, giving up on a delay", "latency: 1h", true, false},
	} {
		r := start(t, faults.Config{Upstream: answers, HTTP: c.http}, c.faults)
		var wg sync.WaitGroup
		var turn sync.Mutex
		for range 3 {
			wg.Go(func() {
				for range 100 {
					turn.Lock()
					before := r.Stats().Calls
					conn := r.dial()
					_, _ = io.WriteString(conn, get)
					for r.Stats().Calls == before { // a call that is given up unseen is not what is tested here
						time.Sleep(20 * time.Microsecond)
					}
					turn.Unlock()
					if c.waits {
						_, _ = io.ReadFull(conn, make([]byte, len(ok)))
					}
					if !c.http || !c.waits { // a whole reply ends a request, with no help from a close
						_ = conn.CloseWrite() // a close alone sends nothing while another test's fork holds the socket too
						conn.Close()
					}
				}
			})
		}
		wg.Wait()
		r.await("every call", func(t *history.Traffic) bool { return t.Calls == 300 })
		if peak := r.finish().Peak(); peak > 3 || peak < 1 {
			t.Errorf("%s: a peak of %d", c.name, peak)
		}
		r.Close()
	}
}

func TestConcurrentCallsAreAllCounted(t *testing.T) {
	t.Parallel()
	for _, http := range []bool{false, true} {
		r := start(t, faults.Config{Upstream: testserver.TCP(t, echo), HTTP: http}, "{latency: 1h, stream: upstream}")
		for range 5 {
			send(t, r.dial(), get)
		}
		r.await("a peak of 5", func(t *history.Traffic) bool { return t.Peak() == 5 && t.Faulted == 5 })
	}
}

// A heartbeat, or TLS's notice of an idle close, is caught like any bytes. But nobody was waiting for it.
func TestBytesThatNobodyAskedForStartNoWait(t *testing.T) {
	t.Parallel()
	speak := make(chan struct{})
	r := start(t, faults.Config{Upstream: testserver.TCP(t, func(conn *net.TCPConn) {
		<-speak
		_, _ = io.WriteString(conn, "beat")
	})}, "none")
	idle, later, asking := r.dial(), r.dial(), r.dial()
	send(t, asking, "ping")
	eventually(t, "three calls, one with a request", func() bool { return r.Stats().Calls == 3 && r.Stats().ToUpstream == 4 })
	r.apply("hang")
	close(speak)
	r.await("all three caught", func(t *history.Traffic) bool { return t.Faulted == 3 })
	wantSilence(t, "under hang", idle)
	r.apply("none")
	send(t, later, "ping")
	wantSilence(t, "once lifted", later)
	later.Close()
	asking.Close()
	r.await("two callers give up", abandoned(2))
	if stuck := r.finish().Stuck.Count(); stuck != 0 {
		t.Errorf("%d are on record as stuck", stuck)
	}
}

func TestASpareConnectionIsNotWaiting(t *testing.T) {
	t.Parallel()
	for _, callersSpeakFirst := range []bool{true, false} {
		r, stuck := startEcho(t, "none"), int64(1)
		if callersSpeakFirst {
			r.open()
			stuck = 0
		}
		r.apply("hang")
		r.dial()
		r.await("the connection meet the fault", func(t *history.Traffic) bool { return t.Faulted == 1 })
		r.Close()
		if got := r.finish().Stuck.Count(); got != stuck {
			t.Errorf("callers speak first: %v; %d calls are stuck, want %d", callersSpeakFirst, got, stuck)
		}
	}
}

func TestATCPProxyNotesHTTP2(t *testing.T) {
	t.Parallel()
	for first, want := range map[string]bool{http2.ClientPreface: true, get: false} {
		r := startEcho(t, "none")
		send(t, r.dial(), first)
		r.await("the bytes", func(t *history.Traffic) bool { return t.Bytes == int64(len(first)) })
		if got := r.finish().HTTP2; got != want {
			t.Errorf("after %q: %t", first, got)
		}
	}
}

func TestUncountedCallsStillMeetFaults(t *testing.T) {
	t.Parallel()
	r := start(t, faults.Config{Upstream: testserver.TCP(t, echo), HTTP: true, Correlate: "X-Id", Uncounted: []string{"/healthz"}}, "status: 503")
	for path, id := range map[string]string{"/healthz?deep=1": "", "/healthz/more": "", "/healthz": "7"} {
		conn := r.dial()
		send(t, conn, "GET "+path+" HTTP/1.1\r\nHost: db\r\nX-Id: "+id+"\r\nConnection: close\r\n\r\n")
		if reply, _ := io.ReadAll(conn); !strings.HasPrefix(string(reply), "HTTP/1.1 503") {
			t.Errorf("%s: %q", path, reply)
		}
	}
	if traffic := r.finish(); traffic.Calls != 2 || traffic.Faulted != 2 {
		t.Errorf("%+v", traffic)
	}
}

func TestATraceTellsPathsApart(t *testing.T) {
	t.Parallel()
	r := start(t, faults.Config{Upstream: testserver.TCP(t, echo), HTTP: true, Correlate: "X-Id"}, "{status: 503, retry_after: 1s}")
	for _, target := range []string{"/stock", "/stock?again=1", "/price", "/stock", "/tax"} {
		conn := r.dial()
		send(t, conn, "GET "+target+" HTTP/1.1\r\nHost: db\r\nX-Id: 7\r\nConnection: close\r\n\r\n")
		if reply, _ := io.ReadAll(conn); !strings.HasPrefix(string(reply), "HTTP/1.1 503") {
			t.Errorf("%s: %q", target, reply)
		}
	}
	// Only a call to a path that asked for a wait can come too soon.
	if trace := r.finish().Traces[0]; !slices.Equal(trace.Paths, []int{0, 0, 1, 0, 2}) || trace.Faulted != 0b11111 || len(trace.Waits) != 2 {
		t.Errorf("%+v", trace)
	}
}

func TestAHangThatCatchesOnlyHandshakes(t *testing.T) {
	t.Parallel()
	r := startEcho(t, "none")
	warm := r.open()
	r.apply("hang")
	for conn, first := range map[*net.TCPConn]string{warm: "query", r.dial(): "login", r.dial(): get} {
		send(t, conn, first)
		wantSilence(t, "under hang", conn)
		conn.Close()
	}
	r.await("the callers give up", abandoned(3))
	if n := r.finish().Handshakes; n != 1 {
		t.Errorf("%d handshakes", n)
	}
}

func TestOnlyTheFaultsThatARequestMetAreOnRecord(t *testing.T) {
	t.Parallel()
	r := start(t, faults.Config{Upstream: testserver.TCP(t, echo), HTTP: true}, "[{hang: true, path: /misspelt}, {status: 503, share: 100%}]")
	send(t, r.dial(), get)
	r.await("the call meet a fault", func(t *history.Traffic) bool { return len(t.Met) > 0 })
	if met := r.finish().Met; !slices.Equal(met, []string{"status: 503, share: 100%"}) {
		t.Errorf("met %q", met)
	}
}

func TestACallerThatLeavesASlowCallIsOnRecord(t *testing.T) {
	t.Parallel()
	r := start(t, faults.Config{Upstream: testserver.TCP(t, echo), HTTP: true}, "{latency: 1m}")
	conn := r.dial()
	send(t, conn, get)
	r.await("the call meet the fault", func(t *history.Traffic) bool { return t.Faulted > 0 })
	conn.Close()
	r.await("the hang-up", func(t *history.Traffic) bool { return t.HungUp > 0 })
	if n := r.finish().HungUp; n != 1 {
		t.Errorf("%d hang-ups", n)
	}
}
