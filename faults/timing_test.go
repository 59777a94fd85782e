package faults_test

import (
	"bytes"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/overload/overload/faults"
	"github.com/overload/overload/internal/testserver"
)

// Upper bounds here only tell one delay from many in a row. How close the delay is, is for the benchmark.

func TestLatencyIsPaidOnceForALargeReply(t *testing.T) {
	t.Parallel()
	upstream := testserver.TCP(t, func(conn *net.TCPConn) { _, _ = conn.Write(make([]byte, 10e6)) })
	r, begun := start(t, faults.Config{Upstream: upstream}, "latency: 200ms"), time.Now()
	n, err := io.Copy(io.Discard, r.dial())
	// A delay for each read would take 30s.
	if took := time.Since(begun); n != 10e6 || err != nil || took < 200*time.Millisecond || took > 5*time.Second {
		t.Errorf("got %d bytes after %s: %v", n, took, err)
	}
}

func TestLatencyOfParallelCallsOverlaps(t *testing.T) {
	t.Parallel()
	r := startEcho(t, "latency: 200ms")
	var wg sync.WaitGroup
	for range 200 {
		wg.Go(func() {
			begun := time.Now()
			err := r.try(patience)
			if took := time.Since(begun); err != nil || took < 200*time.Millisecond || took > 5*time.Second {
				t.Errorf("took %s: %v", took, err)
			}
		})
	}
	wg.Wait()
}

func TestLatencyIsNeverShort(t *testing.T) {
	t.Parallel()
	conn := startEcho(t, "{latency: 2ms, stream: both}").dial()
	for range 100 {
		begun := time.Now()
		if err := ping(conn, patience); err != nil || time.Since(begun) < 4*time.Millisecond {
			t.Fatalf("took %s: %v", time.Since(begun), err)
		}
	}
}

func TestJitterKeepsOrder(t *testing.T) {
	t.Parallel()
	conn := startEcho(t, "{latency: 10ms, jitter: 50ms, stream: both}").dial()
	var sent bytes.Buffer
	for i := range 200 {
		_, _ = io.MultiWriter(conn, &sent).Write([]byte{byte(i)})
		time.Sleep(time.Millisecond) // so that each draws a delay of its own
	}
	expect(t, conn, sent.String())
}

func TestWhatIsHeldWhenAFaultIsLifted(t *testing.T) {
	t.Parallel()
	for text, released := range map[string]bool{
		"latency: 1h":                         false,
		"{latency: 1h, when_lifted: release}": true,
		"bandwidth: 0B/s":                     true,
	} {
		r := startEcho(t, text)
		conn := r.dial()
		send(t, conn, "ping")
		eventually(t, "the bytes arrive", func() bool { return r.Stats().FromUpstream == 4 || released && r.Stats().FromCallers == 4 })
		wantSilence(t, text, conn)
		r.apply("none")
		if released {
			expect(t, conn, "ping")
		} else {
			wantSilence(t, text+", lifted", conn)
		}
		r.open()
	}
}

func TestBandwidthIsSharedByAllConnections(t *testing.T) {
	t.Parallel()
	upstream := testserver.TCP(t, func(conn *net.TCPConn) { _, _ = conn.Write(make([]byte, 100e3)) })
	for text, least := range map[string]time.Duration{
		"bandwidth: 1MB/s":                time.Second,
		"{bandwidth: 100kB/s, per: call}": time.Second, // 10s, if it were shared
	} {
		r, begun := start(t, faults.Config{Upstream: upstream}, text), time.Now()
		var wg sync.WaitGroup
		for range 10 {
			conn := r.dial()
			wg.Go(func() {
				if n, err := io.Copy(io.Discard, conn); n != 100e3 {
					t.Errorf("%s: got %d bytes: %v", text, n, err)
				}
			})
		}
		wg.Wait()
		if took := time.Since(begun); took < least || took > 5*least {
			t.Errorf("%s: 1MB over 10 connections took %s", text, took)
		}
	}
}
