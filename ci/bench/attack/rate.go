//go:build linux

package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/overload/overload/ci/internal/bench"
	"github.com/overload/overload/internal/units"
)

const (
	lagLimit = 5 * time.Millisecond
	rounds   = 5 // the median counts, since a slow spell of a shared machine would spoil one
)

// We are sent at the first of these shares of the peer's rate at which we keep to the schedule.
var shares = []float64{0.9, 0.8, 0.7, 0.55, 0.4}

// race sets us beside a peer that waits for each reply before the next request, which is its cheapest.
type race struct {
	peer     string
	settings []string // of the peer: its cheapest is used
	run      func(setting string) (trial, error)
	url      string
	flags    []string
	least    float64 // of the peer's requests for each CPU-second
}

func (b *rig) http1() error {
	ours, err := b.race(race{peer: "wrk", settings: []string{"-c16", "-c64", "-c256"}, run: b.wrk, url: b.url, least: 0.85})
	if err != nil {
		return err
	}
	_, vegeta, err := cheapest("vegeta", []string{"-workers=16", "-workers=64", "-workers=256"}, func(workers string) (trial, error) {
		return b.peer(ownFigures, bench.Self, bench.Vegeta, workers, "-duration", b.step.String(), b.url)
	})
	if err != nil {
		return err
	}
	ratio := ours.perCPUSecond() / vegeta.perCPUSecond()
	b.Target(ratio >= 2, "for each CPU-second, %.2fx the requests of vegeta (target: 2x)", ratio)
	return nil
}

func (b *rig) http2() error {
	_, err := b.race(race{peer: "h2load", settings: []string{"-c1 -m32", "-c1 -m128", "-c4 -m32"}, run: b.h2load,
		url: b.h2cURL, flags: []string{"--protocol", "http2"}, least: 0.8})
	return err
}

// race has the two take turns, and returns our trial of the median round.
func (b *rig) race(r race) (trial, error) {
	setting, _, err := cheapest(r.peer, r.settings, r.run)
	if err != nil {
		return trial{}, err
	}
	type round struct {
		ours  trial
		ratio float64 // 0 if we kept to no schedule
	}
	all := make([]round, rounds)
	for i := range all {
		_, peer, err := cheapest(r.peer, []string{setting}, r.run)
		if err != nil {
			return trial{}, err
		}
		for _, share := range shares {
			ours, held, err := b.holds(r.url, int(share*peer.rate), r.flags)
			if err != nil {
				return trial{}, err
			}
			if held {
				all[i] = round{ours, ours.perCPUSecond() / peer.perCPUSecond()}
				break
			}
		}
	}
	slices.SortFunc(all, func(a, b round) int { return cmp.Compare(a.ratio, b.ratio) })
	median := all[rounds/2]
	b.Target(median.ratio >= r.least, "for each CPU-second, %.2fx the requests of %s, from %.2fx to %.2fx (target: %vx, with every request ok and lag p99 under %v)",
		median.ratio, r.peer, all[0].ratio, all[rounds-1].ratio, r.least, lagLimit)
	return median.ours, nil
}

func cheapest(peer string, settings []string, run func(setting string) (trial, error)) (setting string, best trial, err error) {
	for _, s := range settings {
		t, err := run(s)
		if err == nil && t.ok == 0 {
			err = fmt.Errorf("%s %s: no request succeeded", peer, s)
		}
		if err != nil {
			return "", trial{}, err
		}
		bench.Note("%-22s %s", peer+" "+s, t.cost())
		if setting == "" || t.perCPUSecond() > best.perCPUSecond() {
			setting, best = s, t
		}
	}
	return setting, best, nil
}

func (b *rig) holds(url string, rate int, flags []string) (t trial, held bool, err error) {
	if t, err = b.ours(url, rate, b.step, flags...); err != nil {
		return t, false, err
	}
	lag := t.phase.Lag.Percentile(99)
	// If the server fell behind, the rate was sent but not served.
	served := t.phase.End-t.phase.Start < b.step+b.step/20
	held = t.ok == t.phase.Scheduled() && lag < lagLimit && served
	bench.Note("%-22s %s, lag p99 %s, on schedule: %v", "overload", t.cost(), units.Duration(lag), held)
	return t, held, nil
}

func (b *rig) pacing() error {
	t, err := b.ours(b.url, 1000, b.step)
	if err != nil {
		return err
	}
	lag := t.phase.Lag
	b.Target(t.ok == t.phase.Scheduled() && lag.Percentile(50) < 200*time.Microsecond, "at 1,000/s the median lag is %s (target: under 0.2ms)", units.Duration(lag.Percentile(50)))
	bench.Note("lag p99 %s, using %s of the core", units.Duration(lag.Percentile(99)), units.Share(float64(t.CPU())/float64(b.step)))
	return nil
}
