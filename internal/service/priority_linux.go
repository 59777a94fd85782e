package service

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// niceness is how far below us a service runs: a third of our weight. More gains our pacing little,
	// and costs the service dearly beside unrelated work. Of a core that a build wants too, it gets a
	// quarter; at 19 or under SCHED_IDLE it would get next to nothing, and fail checks that it should pass.
	niceness = 5
	maxNice  = 19

	// Linux lets an ordinary user change the nice value of an autogroup this often.
	autogroupInterval = 100 * time.Millisecond
)

// startLower starts the command at a lower priority than ours. A nice value belongs to a thread, and is
// inherited, so lowering the starting thread leaves no moment in which a thread or child could escape.
// Only root could raise it again: the caller must have locked it, and must never unlock it.
//
// The service stays in our session. Linux may share the cores evenly between sessions (autogroups),
// and then nice values count only within one.
func startLower(cmd *exec.Cmd) error {
	// The system call gives 20 minus the nice value. A sandbox that refuses costs us only lag, which is recorded.
	if priority, err := unix.Getpriority(unix.PRIO_PROCESS, 0); err == nil {
		_ = unix.Setpriority(unix.PRIO_PROCESS, 0, min(20-priority+niceness, maxNice))
	}
	return cmd.Start()
}

// lowerSessions lowers the autogroups of children that begin sessions of their own, as each of
// PostgreSQL's does, until done is closed. Each would otherwise weigh as much as all of ours.
func lowerSessions(t *tree, done <-chan struct{}) {
	ours, err := autogroupOf(int32(os.Getpid()))
	if err != nil {
		return // the kernel has none
	}
	nice := min(ours.nice+niceness, maxNice)
	for {
		for _, p := range t.current() {
			if theirs, err := autogroupOf(p.Pid); err == nil && theirs.id != ours.id && theirs.nice < nice && running(p) {
				// One that is refused is tried again in the next round.
				_ = os.WriteFile(autogroupPath(p.Pid), []byte(strconv.Itoa(nice)), 0)
				time.Sleep(autogroupInterval)
			}
		}
		select {
		case <-done:
			return
		case <-time.After(treeInterval):
		}
	}
}

type autogroup struct{ id, nice int }

func autogroupPath(pid int32) string { return fmt.Sprintf("/proc/%d/autogroup", pid) }

func autogroupOf(pid int32) (g autogroup, err error) {
	text, err := os.ReadFile(autogroupPath(pid))
	if len(text) > 0 { // it is empty in the session that the machine began with
		_, err = fmt.Sscanf(string(text), "/autogroup-%d nice %d", &g.id, &g.nice)
	}
	return g, err
}
