package faults_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/overload/overload/faults"
	"github.com/overload/overload/internal/testserver"
)

func TestChangesNeverWaitOnConnections(t *testing.T) {
	t.Parallel()
	r := startEcho(t, "none")
	for i := range 200 {
		conn := r.open()
		if i%20 == 0 { // these fill every buffer, and never read
			go func() { _, _ = conn.Write(make([]byte, 16<<20)) }()
		}
	}
	// A change is in force once Apply returns, so no wait is allowed for before each probe.
	slow := 0
	for i := range 100 {
		text := []string{"latency: 20ms", "none", "hang", "none"}[i%4]
		begun := time.Now()
		r.apply(text)
		if time.Since(begun) > 100*time.Millisecond {
			slow++
		}
		begun = time.Now()
		if text == "hang" {
			if err := r.try(20 * time.Millisecond); !os.IsTimeout(err) {
				t.Fatalf("change %d, to hang: %v", i, err)
			}
		} else if err := r.try(patience); err != nil || text != "none" && time.Since(begun) < 20*time.Millisecond {
			t.Fatalf("change %d, to %s: %v after %s", i, text, err, time.Since(begun))
		}
	}
	if slow > 10 { // a few may be the machine's doing
		t.Errorf("%d of 100 changes took over 100ms", slow)
	}
}

// stream is the endless bytes that a seed stands for.
func stream(seed uint64) io.Reader { return rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}) }

// follow reads until an error, and says whether what came was the start of the seed's stream.
func follow(from io.Reader, seed uint64) (total int, err error) {
	source, got, want := stream(seed), make([]byte, 8<<10), make([]byte, 8<<10)
	for err == nil {
		var n int
		n, err = from.Read(got)
		if _, _ = io.ReadFull(source, want[:n]); !bytes.Equal(got[:n], want[:n]) {
			return total, errGap
		}
		total += n
	}
	return total, err
}

var errGap = errors.New("the bytes received are not a prefix of the bytes sent")

func TestReceivedIsAPrefixOfSent(t *testing.T) {
	t.Parallel()
	needLinux(t)
	gentle := []string{
		"none", "latency: 3ms", "{latency: 2ms, jitter: 5ms, stream: both}", "{latency: 1h, when_lifted: release}",
		"bandwidth: 2MB/s", "bandwidth: 0B/s", "{slice: 500B, variation: 499B, stream: both}", "slow_close: 2ms",
	}
	harsh := []string{
		"{hang: true, share: 30%}", "{reset: true, share: 30%}", "{reset: true, after: 2ms}", "refuse", "blackhole",
		"blackhole: connect", "{truncate: 9kB, stream: both}", "{discard: true, share: 50%}", "{discard: true, stream: upstream}",
	}
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			lossless, http := seed%4 < 2, seed%2 == 1
			choices := gentle
			if !lossless {
				choices = slices.Concat(harsh, gentle)
			}
			checkPrefix(t, faults.Config{Seed: seed, HTTP: http}, lossless, func() faults.Set {
				for {
					if set, err := faults.Join(parse(t, choices[random.IntN(len(choices))]), parse(t, gentle[random.IntN(len(gentle))])); err == nil {
						return set
					}
				}
			})
		})
	}
}

// checkPrefix sends a stream each way on many connections while the faults change. If lossless, all of it must arrive.
func checkPrefix(t *testing.T, config faults.Config, lossless bool, next func() faults.Set) {
	const size, up, down = 200_000, 1, 2
	heads := map[uint64]string{}
	if config.HTTP {
		heads[up] = fmt.Sprintf("PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n", size)
		heads[down] = fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n", size)
	}
	var gaps, short, received atomic.Int64
	talk := func(conn net.Conn, out, in uint64) {
		wrote := make(chan struct{})
		write := func() {
			defer close(wrote)
			body := io.MultiReader(bytes.NewBufferString(heads[out]), io.LimitReader(stream(out), size))
			for err := error(nil); err == nil; time.Sleep(200 * time.Microsecond) {
				_, err = io.CopyN(conn, body, 4000)
			}
		}
		if out == up {
			go write()
		}
		head := make([]byte, len(heads[in]))
		n, _ := io.ReadFull(conn, head)
		if out == down {
			go write()
		}
		total, err := follow(io.LimitReader(conn, size), in)
		if errors.Is(err, errGap) || string(head[:n]) != heads[in][:n] {
			gaps.Add(1)
		}
		if received.Add(int64(total)); total < size {
			short.Add(1)
		}
		<-wrote
	}
	config.Upstream = testserver.TCP(t, func(conn *net.TCPConn) { talk(conn, down, up) })
	r := start(t, config, "none")
	var wg sync.WaitGroup
	for i := range 120 {
		if i%8 == 0 {
			wg.Go(func() {
				timeout := map[bool]time.Duration{true: patience, false: time.Second}[lossless]
				if conn, err := net.DialTimeout("tcp", r.Addr(), timeout); err == nil {
					_ = conn.SetDeadline(time.Now().Add(timeout))
					talk(conn, up, down)
					conn.Close()
				}
			})
		}
		time.Sleep(3 * time.Millisecond)
		if err := r.Apply(next()); err != nil {
			t.Fatal(err)
		}
	}
	r.apply("none")
	wg.Wait()
	if conn, err := net.Dial("tcp", r.Addr()); err == nil { // so that even the harshest run has bytes to judge
		talk(conn, up, down)
		conn.Close()
	}
	if gaps.Load() > 0 || lossless && short.Load() > 0 || received.Load() < size {
		t.Errorf("%d streams had a gap and %d were cut short, in %d bytes", gaps.Load(), short.Load(), received.Load())
	}
}
