//go:build unix

package service

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// withChild begins a script that has a child, and writes the ids of both to the file pids.
const withChild = `sleep 60 & echo $$ $! >tmp; mv tmp pids; `

// script is a shell script as a service, which is ready once it has made the file ready.
func script(t *testing.T, text string) Config {
	dir := t.TempDir()
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	t.Cleanup(server.Close)
	return Config{Name: "api", Args: []string{"sh", "-c", text}, Dir: dir, Ready: server.URL + "/ready", ReadyTimeout: time.Minute}
}

func start(t *testing.T, config Config) *Service {
	t.Helper()
	s, err := Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Stop)
	return s
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(15 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("gave up waiting for %s", what)
			return
		}
	}
}

func pidsIn(t *testing.T, dir string) (pids []int) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, "pids"))
	if err != nil {
		t.Fatal(err)
	}
	for word := range strings.FieldsSeq(string(text)) {
		pid, _ := strconv.Atoi(word)
		pids = append(pids, pid)
	}
	return pids
}

func wantAllEnded(t *testing.T, dir string) {
	t.Helper()
	for _, pid := range pidsIn(t, dir) {
		eventually(t, fmt.Sprint("the end of process ", pid), func() bool {
			// In a container, nobody may collect an orphan.
			status, err := (&process.Process{Pid: int32(pid)}).Status()
			return err != nil || slices.Contains(status, process.Zombie)
		})
	}
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want %q", err, word)
		}
	}
}

func TestStopEndsTheChildrenToo(t *testing.T) {
	for name, c := range map[string]struct{ text, status string }{
		"asked first":      {`trap 'exit 7' TERM; ` + withChild + `touch ready; wait`, "exit status 7"},
		"killed when deaf": {`trap '' TERM; ` + withChild + `touch ready; wait`, "signal: killed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := script(t, c.text)
			s := start(t, config)
			if bytes, err := s.Memory(); bytes == 0 || err != nil {
				t.Errorf("its memory is %d, %v", bytes, err)
			}
			// A busy machine may use up the grace, and then a kill is right.
			begun, members := time.Now(), s.tree.refresh()
			if s.Stop(); s.Status() != c.status && (s.Status() != "signal: killed" || time.Since(begun) < Grace) {
				t.Errorf("it ended with %s, want %s", s.Status(), c.status)
			}
			if slices.ContainsFunc(members, alive) {
				t.Error("a child was still there, and would have kept its port from the next start")
			}
			wantAllEnded(t, config.Dir)
		})
	}
}

func TestStopEndsAChildThatLeftTheGroup(t *testing.T) {
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip(err)
	}
	config := script(t, `setsid sh -c 'echo $$ >pids; touch ready; exec sleep 60' & wait`)
	start(t, config).Stop()
	wantAllEnded(t, config.Dir)
}

func TestStopAfterAnExitEndsTheOrphans(t *testing.T) {
	config := script(t, withChild+`echo "$GREETING"; exit 3`)
	config.Ready, config.Env = "", []string{"GREETING=good bye"}
	s := start(t, config)
	if s.Status() != "exit status 3" {
		t.Errorf("it ended with %s", s.Status())
	}
	_, err := s.Memory()
	wantError(t, err, "has exited")
	s.Stop()
	eventually(t, "its last output", func() bool { return strings.HasSuffix(s.LastOutput(), "| good bye") })
	wantAllEnded(t, config.Dir)
}

func TestEndingBeforeReady(t *testing.T) {
	for code, hint := range map[int]string{3: "(exit status 3) before it was ready", 0: "keep it in the foreground"} {
		config := script(t, withChild+fmt.Sprintf("echo one; echo two >&2; exit %d", code))
		_, err := Start(t.Context(), config)
		wantError(t, err, "service api", hint, "  | one\n  | two")
		wantAllEnded(t, config.Dir)
	}
}

func TestNeverReady(t *testing.T) {
	config := script(t, "exec sleep 60")
	config.ReadyTimeout = 50 * time.Millisecond
	config.Ready += "?token=made-up"
	_, err := Start(t.Context(), config)
	if wantError(t, err, "not ready after 50ms", "ready_timeout", "It wrote no output"); strings.Contains(err.Error(), "made-up") {
		t.Errorf("the URL is in %v", err)
	}
}

func TestInterruptedWhileWaiting(t *testing.T) {
	config := script(t, withChild+"wait")
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		defer interrupt()
		eventually(t, "the child", func() bool { _, err := os.Stat(filepath.Join(config.Dir, "pids")); return err == nil })
	}()
	if _, err := Start(ctx, config); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	wantAllEnded(t, config.Dir)
}

func TestCannotStart(t *testing.T) {
	stranger := httptest.NewServer(nil)
	defer stranger.Close()
	for words, config := range map[string]Config{
		"write ./no-such-program":      {Args: []string{"no-such-program"}},
		"there is no folder missing":   {Args: []string{"true"}, Dir: "missing"},
		"would be tested in its place": {Args: []string{"true"}, Ready: stranger.Listener.Addr().String()},
	} {
		_, err := Start(t.Context(), config)
		wantError(t, err, words)
	}
}

func TestOurOwnDeathEndsTheService(t *testing.T) {
	const variable = "SERVICE_TEST_DIR"
	if dir := os.Getenv(variable); dir != "" {
		s := start(t, Config{Args: []string{"sh", "-c", withChild + "wait"}, Dir: dir})
		eventually(t, "the child", func() bool { _, err := os.Stat(filepath.Join(dir, "pids")); return err == nil })
		fmt.Println("started")
		<-s.Done()
		return
	}
	dir := t.TempDir()
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), variable+"="+dir)
	out, err := parent.StdoutPipe()
	if err = errors.Join(err, parent.Start()); err != nil {
		t.Fatal(err)
	}
	if line, err := bufio.NewReader(out).ReadString('\n'); line != "started\n" {
		t.Fatalf("got %q, %v", line, err)
	}
	_ = parent.Process.Signal(syscall.SIGKILL)
	_ = parent.Wait()
	wantAllEnded(t, dir)
}

func TestSignalReachesWhatAWrapperLeavesBehind(t *testing.T) {
	config := script(t, `sh -c 'trap "touch asked; exit" TERM; echo $$ >pids; touch ready; while :; do sleep 0.05; done' & wait`)
	if !<-start(t, config).Signal("TERM", func(time.Time) {}) {
		t.Error("the signal is not said to have been relayed")
	}
	if _, err := os.Stat(filepath.Join(config.Dir, "asked")); err != nil {
		t.Error("it counted as gone before its child had the signal")
	}
	wantAllEnded(t, config.Dir)
}

func TestSignalSparesTheChildrenOfAServiceThatHandlesIt(t *testing.T) {
	config := script(t, `trap 'touch asked' HUP; `+withChild+`touch ready; wait; wait`)
	s := start(t, config)
	gone := s.Signal(Reload, func(time.Time) {})
	eventually(t, "the trap", func() bool { _, err := os.Stat(filepath.Join(config.Dir, "asked")); return err == nil })
	wantAll(t, config.Dir, process.Sleep)
	s.Signal(Kill, func(time.Time) {})
	<-gone
	wantAllEnded(t, config.Dir)
}

func wantAll(t *testing.T, dir, want string) {
	t.Helper()
	for _, pid := range pidsIn(t, dir) {
		eventually(t, fmt.Sprint("process ", pid, " to ", want), func() bool {
			status, _ := (&process.Process{Pid: int32(pid)}).Status()
			return slices.Contains(status, want)
		})
	}
}

func TestAFrozenServiceIsContinuedAndEnded(t *testing.T) {
	config := script(t, `trap 'touch asked; exit' TERM; `+withChild+`touch ready; wait`)
	s := start(t, config)
	s.Signal(Freeze, func(time.Time) {})
	wantAll(t, config.Dir, process.Stop)
	s.Continue()
	wantAll(t, config.Dir, process.Sleep)
	s.Signal(Freeze, func(time.Time) {})
	wantAll(t, config.Dir, process.Stop)
	begun := time.Now()
	s.Stop()
	if _, err := os.Stat(filepath.Join(config.Dir, "asked")); err != nil && time.Since(begun) < Grace {
		t.Error("it was killed while frozen, with no chance to stop by itself")
	}
	wantAllEnded(t, config.Dir)
}

func TestOurOwnDeathEndsAFrozenChildThatLeftTheGroup(t *testing.T) {
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip(err)
	}
	config := script(t, `setsid sh -c 'echo $$ >pids; touch ready; exec sleep 60' & wait`)
	s := start(t, config)
	s.Signal(Freeze, func(time.Time) {})
	wantAll(t, config.Dir, process.Stop)
	s.group.tell.(io.Closer).Close() // as our death does
	wantAllEnded(t, config.Dir)
}

func TestReadyConnectsToTheAddressThatIsGiven(t *testing.T) {
	// This answers already, which would stop the start.
	named := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer named.Close()
	config := script(t, "touch ready; exec sleep 60")
	config.Network, config.Address = "tcp", strings.TrimSuffix(strings.TrimPrefix(config.Ready, "http://"), "/ready")
	config.Ready = named.URL + "/ready"
	start(t, config)
}
