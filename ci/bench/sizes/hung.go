//go:build linux

package main

import (
	"errors"
	"fmt"
	"net"

	"github.com/overload/overload/ci/internal/bench"
	"github.com/overload/overload/internal/units"
)

// hung opens every request before the first times out.
func (b *rig) hung() error {
	const requests, rate, duration, timeout = 10_000, "2500", "4s", "6s"
	var ours, vegeta bench.Usage
	held, err := hanging(func(url string) (err error) {
		ours, err = b.run("attack", url, "--rate", rate+"/s", "--duration", duration, "--timeout", timeout)
		return err
	})
	heldByVegeta, vegetaErr := hanging(func(url string) (err error) {
		vegeta, err = bench.Run(bench.Self, bench.Vegeta, "-rate", rate, "-duration", duration, "-timeout", timeout, url)
		return err
	})
	if err := errors.Join(err, vegetaErr); err != nil {
		return err
	}
	if held < requests {
		return fmt.Errorf("only %d of %d requests connected: is `ulimit -n` high enough?\n%s", held, requests, ours.Output)
	}
	if heldByVegeta < requests*9/10 {
		return fmt.Errorf("vegeta sent only %d of %d requests: run this part on a quieter machine", heldByVegeta, requests)
	}
	ratio := float64(ours.Memory) / float64(vegeta.Memory)
	b.Target(ratio <= 0.2, "%s hung requests take %s, %.2fx vegeta's %s for %s (target: 0.2x or less)",
		units.Count(int64(held)), units.Bytes(ours.Memory), ratio, units.Bytes(vegeta.Memory), units.Count(int64(heldByVegeta)))
	return nil
}

// hanging calls attack with a server that never answers, and counts its connections.
func hanging(attack func(url string) error) (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	count := make(chan int)
	go func() {
		var conns []net.Conn
		for c, err := listener.Accept(); err == nil; c, err = listener.Accept() {
			conns = append(conns, c)
		}
		for _, c := range conns {
			_ = c.Close()
		}
		count <- len(conns)
	}()
	err = attack("http://" + listener.Addr().String() + "/")
	_ = listener.Close()
	return <-count, err
}
