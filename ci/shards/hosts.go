//go:build linux

package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// Host 0 has the service, and the others a shard each. None has a route to anywhere else.
func host(i int) string    { return fmt.Sprintf("overload-%d-%d", os.Getpid(), i) }
func address(i int) string { return fmt.Sprintf("192.0.2.%d", i+1) }

func ip(format string, args ...any) error {
	words := strings.Fields(fmt.Sprintf(format, args...))
	if out, err := exec.Command("ip", words...).CombinedOutput(); err != nil {
		return fmt.Errorf("ip %s: %w\n%s", strings.Join(words, " "), err, out)
	}
	return nil
}

// makeHosts joins each shard's host by a veth to a bridge on the service's.
func (b *rig) makeHosts() error {
	for i := range 1 + shards {
		if err := ip("netns add %s", host(i)); err != nil {
			return err
		}
		b.Defer(func() { _ = ip("netns delete %s", host(i)) })
		steps := []string{"-n %[1]s link add eth0 type bridge"}
		if i > 0 {
			steps = []string{"-n %[1]s link add eth0 type veth peer name shard%[3]d netns %[4]s", "-n %[4]s link set shard%[3]d master eth0 up"}
		}
		for _, step := range append(steps, "-n %[1]s address add %[2]s/24 dev eth0", "-n %[1]s link set eth0 up") {
			if err := ip(step, host(i), address(i), i, host(0)); err != nil {
				return err
			}
		}
	}
	return nil
}

// listen opens a port on the service's host.
func listen() (listener net.Listener, err error) {
	var thread errgroup.Group
	thread.Go(func() error {
		runtime.LockOSThread() // and never unlocked, so the thread ends here
		namespace, err := os.Open("/run/netns/" + host(0))
		if err != nil {
			return err
		}
		defer namespace.Close()
		if err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err == nil {
			listener, err = net.Listen("tcp", address(0)+":0")
		}
		return err
	})
	err = thread.Wait()
	return listener, err
}
