//go:build linux

package main

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/overload/overload/ci/internal/bench"
	"github.com/overload/overload/internal/units"
)

// million reads a file of as many requests as one may hold, and sends the first few.
func (b *rig) million() error {
	path := b.write("targets.txt", b.vegetaFile(1_000_000))
	cookie := "session=" + strings.Repeat("x", 4000)
	args := append(b.sendFile(path), "--header", "Cookie: "+cookie)
	ours, err := b.run(args...)
	vegeta, vegetaErr := bench.Run(bench.Self, bench.Vegeta, "-file", "-cookie", cookie, "-rate", "100", "-duration", "100ms", path)
	if err := errors.Join(err, vegetaErr); err != nil {
		return err
	}
	ratio := ours.CPU().Seconds() / vegeta.CPU().Seconds()
	b.Target(ours.Memory < 400e6, "1,000,000 lines with a 4kB header on all take %s, and in vegeta %s (target: under 400MB)", units.Bytes(ours.Memory), units.Bytes(vegeta.Memory))
	b.Target(ratio < 3, "they take %s of CPU, %.2fx vegeta's %s (target: under 3x)", units.Duration(ours.CPU()), ratio, units.Duration(vegeta.CPU()))

	var slowest time.Duration
	for _, after := range []time.Duration{ours.CPU() / 6, ours.CPU() / 4, ours.CPU() / 2} {
		took, err := b.stop(after, args)
		if err != nil {
			return err
		}
		slowest = max(slowest, took)
	}
	b.Target(slowest < 500*time.Millisecond, "SIGTERM ends the reading within %s, at the slowest of three moments (target: under 0.5s)", units.Duration(slowest))
	return nil
}

// stop gives the time from a SIGTERM to the exit.
func (b *rig) stop(after time.Duration, args []string) (time.Duration, error) {
	p, err := bench.Start(b.Overload, args...)
	if err != nil {
		return 0, err
	}
	time.Sleep(after)
	sent := time.Now()
	err = p.Process.Signal(syscall.SIGTERM)
	if u, exit := p.Finish(); u.Exit != 128+int(syscall.SIGTERM) && u.Exit != -1 {
		return 0, errors.Join(fmt.Errorf("exit code %d after SIGTERM", u.Exit), err, exit)
	}
	return time.Since(sent), err
}
