//go:build unix

package service

import (
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// group is a service's process group. Having its own also keeps a Ctrl-C from
// reaching the service before we have drained its requests.
type group struct {
	id     int
	leader *os.Process
	guard  *exec.Cmd // nil where it could not be started
	tell   io.Writer // the guard's input
}

// newGroup starts a guard that kills the group once its input closes, which
// happens however we die, even by SIGKILL. It also kills the processes on the last line that it read.
func newGroup(leader *os.Process) *group {
	g := &group{id: leader.Pid, leader: leader, tell: io.Discard}
	guard := exec.Command("/bin/sh", "-c", `while read -r line; do also=$line; done; kill -s KILL -- "-$1" $also`, "overload-guard", strconv.Itoa(g.id))
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if input, err := guard.StdinPipe(); err == nil && guard.Start() == nil {
		g.guard, g.tell = guard, input
	}
	return g
}

// Signalling fails only for a group that has ended already.
func (g *group) terminate() { _ = syscall.Kill(-g.id, syscall.SIGTERM) }

func (g *group) kill() {
	_ = syscall.Kill(-g.id, syscall.SIGKILL)
	if g.guard != nil {
		_ = g.guard.Process.Kill()
		_ = g.guard.Wait()
	}
}
