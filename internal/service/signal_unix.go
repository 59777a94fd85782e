//go:build unix

package service

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"
)

// Signalling fails only for what has ended already.

func (g *group) signalLeader(name string) { _ = g.leader.Signal(unix.SignalNum("SIG" + name)) }

func (g *group) signalAll(name string) { _ = syscall.Kill(-g.id, unix.SignalNum("SIG"+name)) }

// freeze first tells the guard of the members: one that has left the group would otherwise stay stopped if we died.
func (g *group) freeze(members []*process.Process) {
	var ids []string
	for _, p := range members {
		if running(p) {
			ids = append(ids, strconv.Itoa(int(p.Pid)))
		}
	}
	fmt.Fprintln(g.tell, strings.Join(ids, " "))
	g.signalWith(members, syscall.SIGSTOP)
}

func (g *group) thaw(members []*process.Process) {
	g.signalWith(members, syscall.SIGCONT)
	fmt.Fprintln(g.tell)
}

func (g *group) signalWith(members []*process.Process, signal syscall.Signal) {
	_ = syscall.Kill(-g.id, signal)
	for _, p := range members {
		if running(p) {
			_ = p.SendSignal(signal)
		}
	}
}
