package service

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// niceOf gives the nice value of a thread, or with 0 of the calling one.
func niceOf(t *testing.T, thread int) int {
	t.Helper()
	priority, err := unix.Getpriority(unix.PRIO_PROCESS, thread)
	if err != nil {
		t.Error(err)
	}
	return 20 - priority
}

func TestEveryThreadAndChildRunsBelowUs(t *testing.T) {
	const variable = "SERVICE_TEST_THREADS"
	if os.Getenv(variable) != "" {
		_ = os.WriteFile("pids", fmt.Append(nil, os.Getppid(), os.Getpid()), 0o600)
		_ = os.WriteFile("ready", nil, 0o600)
		time.Sleep(time.Minute)
		return
	}
	want := min(niceOf(t, 0)+niceness, maxNice)
	// The child is this test, since a Go program has threads from its start.
	config := script(t, `"$0" -test.run="^$1$" & wait`)
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	config.Args = append(config.Args, self, t.Name())
	config.Env = []string{variable + "=1"}
	start(t, config)
	ours, _ := unix.Getsid(0)
	var threads int
	for _, pid := range pidsIn(t, config.Dir) {
		if session, err := unix.Getsid(pid); session != ours {
			t.Errorf("process %d is in session %d (%v), where its nice value does not count against ours", pid, session, err)
		}
		tasks, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
		for _, task := range tasks {
			threads++
			if id, _ := strconv.Atoi(task.Name()); niceOf(t, id) != want {
				t.Errorf("thread %d of process %d has the nice value %d, want %d", id, pid, niceOf(t, id), want)
			}
		}
	}
	if threads <= 2 {
		t.Errorf("the two processes have only %d threads", threads)
	}
}

func TestNoneOfOurWorkInheritsTheLowerPriority(t *testing.T) {
	want := niceOf(t, 0)
	for range 5 {
		start(t, Config{Args: []string{"true"}}).Status()
		if _, err := Start(t.Context(), Config{Args: []string{"no-such-program"}}); err == nil {
			t.Fatal("it started")
		}
	}
	// Holding more threads than there are reaches every one that goroutines can run on.
	threads, _ := os.ReadDir("/proc/self/task")
	var all, locked sync.WaitGroup
	locked.Add(len(threads) + 1)
	for range len(threads) + 1 {
		all.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			if got := niceOf(t, 0); got != want {
				t.Errorf("a thread of ours has the nice value %d, want %d", got, want)
			}
			locked.Done()
			locked.Wait()
		})
	}
	all.Wait()
}

func TestAChildsOwnSessionRunsBelowOurs(t *testing.T) {
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip(err)
	}
	before, err := autogroupOf(int32(os.Getpid()))
	if err != nil {
		t.Skip(err)
	}
	config := script(t, `setsid sh -c 'echo $$ >pids; touch ready; exec sleep 60' & wait`)
	start(t, config)
	child := int32(pidsIn(t, config.Dir)[0])
	eventually(t, "a lower autogroup", func() bool {
		g, err := autogroupOf(child)
		return err == nil && g.nice == min(before.nice+niceness, maxNice)
	})
	if after, err := autogroupOf(int32(os.Getpid())); after != before {
		t.Errorf("our own autogroup went from %v to %v (%v)", before, after, err)
	}
}
