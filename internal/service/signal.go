package service

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/overload/overload/internal/suggest"
)

// The signals that a service cannot handle.
const (
	Kill   = "KILL"
	Freeze = "STOP"
)

// Reload is the one signal that a service may handle and is not meant to end at.
const Reload = "HUP"

const exitInterval = 5 * time.Millisecond

// Signals lists those that a plan may send.
func Signals() []string { return []string{"TERM", "INT", "QUIT", Reload, Kill, Freeze} }

// ParseSignal also takes lower case, and SIG before the name.
func ParseSignal(text string) (string, error) {
	name := strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(text)), "SIG")
	switch {
	case !slices.Contains(Signals(), name):
		return "", suggest.Unknown("signal", text, Signals())
	case runtime.GOOS == "windows" && name != Kill:
		return "", fmt.Errorf("%s cannot be sent on Windows: use KILL, or run in a Linux container", name)
	}
	return name, nil
}

// Signal sends KILL or STOP to all of the service, and any other to its own process, as a container's runtime does.
// If that process leaves others behind, as a wrapper such as `go run` does, they get the signal in turn.
// It calls sending just before, and once all have ended the channel tells whether that was needed.
func (s *Service) Signal(name string, sending func(time.Time)) (relayed <-chan bool) {
	members := s.tree.refresh()
	sending(time.Now())
	switch name {
	case Kill:
		s.group.kill()
		killAll(members)
	case Freeze:
		s.frozen = members
		s.group.freeze(members)
	default:
		s.group.signalLeader(name)
	}
	ended := make(chan bool, 1)
	go func() {
		defer close(ended)
		<-s.done
		relay := name != Kill && name != Freeze && slices.ContainsFunc(members, alive)
		if relay {
			s.group.signalAll(name)
		}
		for slices.ContainsFunc(members, alive) { // Stop ends them at the latest
			time.Sleep(exitInterval)
		}
		ended <- relay
	}()
	return ended
}

// Continue undoes STOP.
func (s *Service) Continue() {
	if s.frozen != nil {
		s.group.thaw(s.frozen)
		s.frozen = nil
	}
}

// alive is false for an orphan that has ended, and that nothing has waited for.
func alive(p *process.Process) bool {
	// Status writes to its receiver, which other goroutines share. Where it cannot be read, running decides.
	own := &process.Process{Pid: p.Pid}
	status, _ := own.Status()
	threads, _ := own.NumThreads() // its first thread is a zombie before the last has closed its sockets
	return running(p) && (!slices.Contains(status, process.Zombie) || threads > 1)
}
