//go:build linux

package faults_test

import (
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/overload/overload/faults"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/testserver"
)

// inOwnProcess runs the test again in a process of its own, as nobody if we are root, and tells whether this is that process.
func inOwnProcess(t *testing.T) bool {
	const marker = "OVERLOAD_TEST_OWN_PROCESS"
	if os.Getenv(marker) != "" {
		return true
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(self, "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), marker+"=1")
	if os.Geteuid() == 0 {
		const nobody = 65534
		// Go's build folder, like a test's own, is closed to other users.
		dir, err := os.MkdirTemp("", "overload-nobody")
		if err != nil {
			t.Fatal(err)
		}
		defer os.RemoveAll(dir)
		cmd.Dir, cmd.Path = dir, filepath.Join(dir, "test")
		if out, err := exec.Command("install", "-m", "755", self, cmd.Path).CombinedOutput(); err != nil || os.Chmod(dir, 0o755) != nil {
			t.Fatalf("%v: %s", err, out)
		}
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	out, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Fatalf("%v\n%s", err, out)
	}
	return false
}

func TestRefuseBlackholeAndHangWithoutRoot(t *testing.T) {
	t.Parallel()
	if !inOwnProcess(t) {
		return
	}
	if os.Geteuid() == 0 {
		t.Fatal("still root")
	}
	const connectTimeout, readTimeout = 300 * time.Millisecond, 5 * time.Second
	for _, listen := range []string{"127.0.0.1:0", "[::1]:0"} {
		t.Run(listen, func(t *testing.T) {
			t.Parallel()
			if probe, err := net.Listen("tcp", listen); err != nil {
				t.Skip(err)
			} else {
				probe.Close()
			}
			r := start(t, faults.Config{Listen: listen, Upstream: testserver.TCP(t, echo)}, "blackhole")
			for _, text := range []string{"blackhole", "refuse", "blackhole: connect", "none", "blackhole"} {
				r.apply(text)
				if text == "none" {
					r.open()
					continue
				}
				_, err := net.DialTimeout("tcp", r.Addr(), connectTimeout)
				if text == "refuse" && !errors.Is(err, syscall.ECONNREFUSED) || text != "refuse" && !os.IsTimeout(err) {
					t.Fatalf("connect under %s: %v", text, err)
				}
				t.Logf("uid %d, %s: %v", os.Geteuid(), text, err)
			}
			r.apply("hang")
			err := ping(r.dial(), readTimeout)
			if failed, ok := errors.AsType[*net.OpError](err); !ok || failed.Op != "read" || !failed.Timeout() {
				t.Fatalf("under hang: %v", err)
			}
			t.Logf("uid %d, hang: %v", os.Geteuid(), err)
		})
	}
}

func TestBlackholeOnOpenConnections(t *testing.T) {
	t.Parallel()
	r := startEcho(t, "none")
	conn := r.open()
	r.apply("blackhole")
	send(t, conn, "ping")
	wantSilence(t, "in a black hole", conn)
	if got := r.Stats().FromCallers; got != 4 {
		t.Errorf("the kernel let %d bytes in", got-4)
	}
	r.apply("blackhole: connect")
	wantReset(t, "under blackhole: connect", conn)
}

func TestStalledStreamHealsWithoutAGap(t *testing.T) {
	t.Parallel()
	const size = 8 << 20
	r := startEcho(t, "none")
	conn := r.dial()
	stalled := make(chan struct{})
	go func() {
		source := stream(1)
		_, _ = io.CopyN(conn, source, size/2)
		_ = r.Apply(parse(t, "blackhole"))
		time.AfterFunc(2*time.Second, func() {
			close(stalled)
			_ = r.Apply(faults.Set{})
		})
		_, _ = io.CopyN(conn, source, size/2)
		_ = conn.CloseWrite()
	}()
	if total, err := follow(conn, 1); total != size || !errors.Is(err, io.EOF) {
		t.Fatalf("got %d bytes: %v", total, err)
	}
	select {
	case <-stalled:
	default:
		t.Error("the stream ended during the stall")
	}
}

func descriptors(t *testing.T) int {
	entries, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		t.Fatal(err)
	}
	return len(entries)
}

func TestCallersThatGiveUpLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	if !inOwnProcess(t) {
		return
	}
	const batch = 250
	upstream := testserver.TCP(t, echo)
	backTo := func(fds, goroutines int) func() bool {
		return func() bool { return descriptors(t) <= fds && runtime.NumGoroutine() <= goroutines }
	}
	for _, http := range []bool{false, true} {
		closed := backTo(descriptors(t), runtime.NumGoroutine())
		r := start(t, faults.Config{Upstream: upstream, HTTP: http}, "hang")
		idle := backTo(descriptors(t), runtime.NumGoroutine())
		for done := int64(batch); done <= 5000; done += batch {
			var conns []*net.TCPConn
			for range batch {
				conns = append(conns, r.dial())
				send(t, conns[len(conns)-1], get)
			}
			r.await("the calls", func(t *history.Traffic) bool { return t.Bytes == done*int64(len(get)) && t.Faulted == done })
			for _, conn := range conns {
				conn.Close()
			}
		}
		eventually(t, "descriptors and goroutines return while the fault is on", idle)
		if n := r.finish().Abandoned.Count(); n != 5000 {
			t.Errorf("%d calls are on record as abandoned", n)
		}
		r.Close()
		eventually(t, "the proxy's own go with Close", closed)
	}
}

func TestIdleConnectionsHoldNoGoroutine(t *testing.T) {
	t.Parallel()
	if !inOwnProcess(t) {
		return
	}
	r := startEcho(t, "none")
	before := runtime.NumGoroutine()
	for range 100 {
		r.open()
	}
	eventually(t, "only the echo server's goroutines", func() bool { return runtime.NumGoroutine() <= before+100 })
}
