//go:build linux

package main

import (
	"fmt"
	"net"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/units"
)

// hungMemory opens all the requests within one step, and lets none time out before the next has passed.
func (b *bench) hungMemory() error {
	rate, timeout := int(float64(b.hung)/b.step.Seconds()+0.999), 2*b.step
	var ours, vegeta trial
	held, err := hanging(func(url string) (err error) {
		ours, err = b.ours(url, rate, b.step, "--timeout", timeout.String())
		return err
	})
	if err != nil {
		return err
	}
	heldByVegeta, err := hanging(func(url string) (err error) {
		vegeta, err = b.vegeta(url, b.step, fmt.Sprint("-rate=", rate), "-timeout", timeout.String())
		return err
	})
	if err != nil {
		return err
	}
	if timeouts := ours.phase.Tally("", history.Timeout).Count; held < b.hung || timeouts < int64(b.hung) {
		return fmt.Errorf("only %d of %d requests connected, and %d timed out: is `ulimit -n` high enough?\n%s", held, b.hung, timeouts, ours.output)
	}
	ratio := float64(ours.memory) / float64(vegeta.memory)
	b.target(ratio <= 0.2, "%s hung requests take %s, %.2fx vegeta's %s for %s (target: 0.2x or less)",
		units.Count(int64(held)), units.Bytes(ours.memory), ratio, units.Bytes(vegeta.memory), units.Count(int64(heldByVegeta)))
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

func (b *bench) lengthMemory() error {
	const rate = 20_000
	short, err := b.ours(b.url, rate, b.step)
	if err != nil {
		return err
	}
	long, err := b.ours(b.url, rate, 10*b.step)
	if err != nil {
		return err
	}
	ratio := float64(long.memory) / float64(short.memory)
	b.target(ratio <= 1.5, "at %s, %v takes %s and %v takes %s: %.2fx (target: 1.5x or less)",
		units.Rate(rate), b.step, units.Bytes(short.memory), 10*b.step, units.Bytes(long.memory), ratio)
	return nil
}
