package faults_test

import (
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/overload/overload/faults"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/testserver"
)

const (
	patience = 20 * time.Second       // for what must happen
	glance   = 150 * time.Millisecond // for what must not
)

func parse(t testing.TB, text string) faults.Set {
	t.Helper()
	set, err := faults.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func needLinux(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
}

func echo(conn *net.TCPConn) { _, _ = io.Copy(struct{ io.Writer }{conn}, struct{ io.Reader }{conn}) }

// rig is a proxy that records into a run with one phase.
type rig struct {
	*faults.Proxy
	t        *testing.T
	recorder *history.Recorder
}

func start(t *testing.T, config faults.Config, text string) *rig {
	t.Helper()
	r := &rig{t: t, recorder: history.NewRecorder(&history.Run{Phases: []*history.Phase{{Name: "only"}}})}
	r.recorder.Begin(time.Now())
	config.Recorder, config.Faults = r.recorder.Proxy("p"), parse(t, text)
	var err error
	if r.Proxy, err = faults.Listen(config); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	return r
}

func startEcho(t *testing.T, text string) *rig {
	t.Helper()
	return start(t, faults.Config{Upstream: testserver.TCP(t, echo)}, text)
}

func (r *rig) apply(text string) {
	r.t.Helper()
	if err := r.Apply(parse(r.t, text)); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) dial() *net.TCPConn {
	r.t.Helper()
	conn, err := net.DialTimeout("tcp", r.Addr(), patience)
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	return conn.(*net.TCPConn)
}

// open gives a connection that has been through to the echo server and back.
func (r *rig) open() *net.TCPConn {
	r.t.Helper()
	conn := r.dial()
	if err := ping(conn, patience); err != nil {
		r.t.Fatal(err)
	}
	return conn
}

// try is a call on a new connection.
func (r *rig) try(timeout time.Duration) error {
	conn, err := net.DialTimeout("tcp", r.Addr(), timeout)
	if err != nil {
		return err
	}
	defer conn.Close()
	return ping(conn, timeout)
}

// await waits until the recorded traffic is as wanted.
func (r *rig) await(what string, wanted func(*history.Traffic) bool) {
	r.t.Helper()
	eventually(r.t, what, func() (ok bool) {
		r.recorder.Peek(time.Now(), func(run *history.Run) {
			traffic := run.Phases[0].Traffic["p"]
			ok = traffic != nil && wanted(traffic)
		})
		return ok
	})
}

func (r *rig) finish() *history.Traffic { return r.recorder.Finish(time.Now()).Phases[0].Traffic["p"] }

func ping(conn net.Conn, timeout time.Duration) error {
	_ = conn.SetDeadline(time.Now().Add(timeout))
	if _, err := conn.Write([]byte("ping")); err != nil {
		return err
	}
	reply := make([]byte, 4)
	_, err := io.ReadFull(conn, reply)
	if err == nil && string(reply) != "ping" {
		return errors.New("got " + string(reply))
	}
	return err
}

func send(t *testing.T, conn net.Conn, text string) {
	t.Helper()
	if _, err := io.WriteString(conn, text); err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	got := make([]byte, len(want))
	if n, err := io.ReadFull(conn, got); string(got[:n]) != want {
		t.Fatalf("got %.300q (%v), want %.300q", got[:n], err, want)
	}
}

func readError(conn net.Conn, timeout time.Duration) error {
	_ = conn.SetReadDeadline(time.Now().Add(timeout))
	_, err := conn.Read(make([]byte, 1))
	return err
}

func wantError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func wantSilence(t *testing.T, what string, conn net.Conn) {
	t.Helper()
	wantError(t, what, readError(conn, glance), os.ErrDeadlineExceeded)
}

func wantReset(t *testing.T, what string, conn net.Conn) {
	t.Helper()
	wantError(t, what, readError(conn, patience), syscall.ECONNRESET)
}

func wantMessage(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never saw %s", what)
		}
	}
}
