//go:build linux

package main

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// rates holds a figure for each turn, by proxy.
type rates struct{ perSecond, perCPUSecond map[string][]float64 }

func (b *rig) requests() error {
	fmt.Println("Small requests on 64 connections")
	r, err := b.turns(all, b.http1(64, "/small", 4<<10, func(int) int { return 1 }))
	if err != nil {
		return err
	}
	table("requests per CPU-second", r.perCPUSecond, 1)
	table("requests per second", r.perSecond, 1)
	b.atLeast(1.2, r.perCPUSecond, theirs, "requests per CPU-second")
	b.atLeast(1, r.perCPUSecond, haproxy, "requests per CPU-second")
	return nil
}

func (b *rig) bulk() error {
	fmt.Println("64MiB replies on one connection")
	r, err := b.turns(all, b.http1(1, "/large", 256<<10, func(bytes int) int { return bytes }))
	if err != nil {
		return err
	}
	table("MB per CPU-second", r.perCPUSecond, 1e6)
	table("MB per second", r.perSecond, 1e6)
	b.atLeast(1, r.perSecond, theirs, "bulk throughput")
	return nil
}

// load gives the amount of work that it got through a proxy. It calls begin once it has warmed up.
type load func(p *proxy, begin func()) (total float64, err error)

// turns has the proxies alternate, so that a slow spell of the machine falls on all of them.
func (b *rig) turns(names []string, run load) (rates, error) {
	r := rates{map[string][]float64{}, map[string][]float64{}}
	for range b.rounds {
		for _, name := range names {
			err := b.with(name, func(p *proxy) error {
				var before float64
				var errBefore error
				var begun time.Time
				total, err := run(p, func() {
					before, errBefore = p.cpuSeconds()
					begun = time.Now()
				})
				took := time.Since(begun)
				after, errAfter := p.cpuSeconds()
				r.perSecond[name] = append(r.perSecond[name], total/took.Seconds())
				r.perCPUSecond[name] = append(r.perCPUSecond[name], total/(after-before))
				return errors.Join(errBefore, err, errAfter)
			})
			if err != nil {
				return r, err
			}
		}
	}
	return r, nil
}

func (b *rig) http1(connections int, path string, buffer int, worth func(bytes int) int) load {
	return func(p *proxy, begin func()) (float64, error) {
		clients, err := dialMany(connections, p.addr, path, buffer)
		if err != nil {
			return 0, err
		}
		defer closeAll(clients)
		begin()
		return b.drive(clients, worth)
	}
}

func (b *rig) drive(clients []*client, worth func(bytes int) int) (float64, error) {
	var total atomic.Int64
	var group errgroup.Group
	end := time.Now().Add(b.duration)
	for _, c := range clients {
		group.Go(func() error {
			for time.Now().Before(end) {
				n, err := c.get()
				if err != nil {
					return err
				}
				total.Add(int64(worth(n)))
			}
			return nil
		})
	}
	err := group.Wait()
	return float64(total.Load()), err
}

func ratio(figures map[string][]float64, name, to string) float64 {
	return median(figures[name]) / median(figures[to])
}

func table(title string, figures map[string][]float64, unit float64) {
	names := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return figures[name] == nil })
	fmt.Printf("  %-24s %10s %22s", title, "median", "range")
	for _, peer := range names[1:] {
		fmt.Printf(" %12s", "x "+peer)
	}
	for _, name := range names {
		span := fmt.Sprintf("%.1f to %.1f", slices.Min(figures[name])/unit, slices.Max(figures[name])/unit)
		fmt.Printf("\n    %-22s %10.1f %22s", name, median(figures[name])/unit, span)
		for _, peer := range names[1:] {
			fmt.Printf(" %12.2f", ratio(figures, name, peer))
		}
	}
	fmt.Println()
}
