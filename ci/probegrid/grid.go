package main

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/overload/overload/internal/probe"
)

const (
	unbounded = -1
	deadline  = -2

	tries = 5

	// Probes run together while the sum of their peak rates stays under this for each core.
	ratePerCore = 4000
	leastWeight = 500 // so that slow services, too, run only a few at a time
)

// setting is one lab service, and so the truth that a probe should find.
type setting struct {
	workers, slots int
	service        time.Duration
	distribution   string
}

// settings lists one in every few of the grid, the slowest first so that no long probe is left to run alone.
func settings(every int) (all []setting) {
	n := 0
	for _, ms := range []time.Duration{200, 50, 10, 2} {
		for i, workers := range []int{1, 3, 8, 32} {
			for j, slots := range []int{0, 16, 200, unbounded, deadline} {
				for _, distribution := range []string{"fixed", []string{"exponential", "lognormal"}[(i+j)%2]} {
					s := setting{workers, slots, ms * time.Millisecond, distribution}
					if s.behaviour() == probe.Unsaturated && slots != 16 && slots != unbounded {
						continue // the queue is never used, so the rest would repeat these
					}
					if n%every == 0 {
						all = append(all, s)
					}
					n++
				}
			}
		}
	}
	return all
}

func (s setting) capacity() float64 { return float64(s.workers) / s.service.Seconds() }

func (s setting) behaviour() probe.Behaviour {
	switch {
	case s.capacity() > probe.DefaultMaxRate:
		return probe.Unsaturated
	case s.slots == unbounded:
		return probe.Unbounded
	case s.slots == deadline:
		return probe.Deadline
	}
	return probe.Bounded
}

func (s setting) flags() []string {
	flags := []string{"--workers", strconv.Itoa(s.workers), "--service-time", s.service.String(), "--distribution", s.distribution}
	switch s.slots {
	case unbounded:
		return flags
	case deadline:
		return append(flags, "--queue", "0", "--when-full", "250ms")
	}
	return append(flags, "--queue", strconv.Itoa(s.slots))
}

func (s setting) String() string { return "`" + strings.Join(s.flags(), " ") + "`" }

func (s setting) fileName() string {
	return strings.ReplaceAll(strings.Join(s.flags(), "-"), "--", "") + ".history"
}

// reading is what a probe made of a setting.
type reading struct {
	setting
	result probe.Result
	took   time.Duration
	tries  int
	err    error
}

// disowned reports that the probe blamed its own machine, and so asked to be run again.
func (r reading) disowned() bool {
	return r.result.MachineBusy || r.result.OwnLimit
}

// probeAll takes a disowned reading again, right or wrong. One that the probe stands by is final.
func probeAll(ctx context.Context, tool overload, keep string, all []setting) []reading {
	readings := make([]reading, len(all))
	for i, s := range all {
		readings[i].setting = s
	}
	for range tries {
		probeRound(ctx, tool, keep, readings)
	}
	return readings
}

func probeRound(ctx context.Context, tool overload, keep string, readings []reading) {
	room := semaphore.NewWeighted(int64(ratePerCore * runtime.GOMAXPROCS(0)))
	var probes sync.WaitGroup
	for i, r := range readings {
		if r.tries > 0 && !r.disowned() {
			continue
		}
		weight := int64(min(max(3*r.capacity(), leastWeight), probe.DefaultMaxRate))
		readings[i] = reading{setting: r.setting, tries: r.tries + 1, err: room.Acquire(ctx, weight)}
		if readings[i].err == nil {
			probes.Go(func() {
				defer room.Release(weight)
				readings[i].take(ctx, tool, keep, i)
			})
		}
	}
	probes.Wait()
}

func (r *reading) take(ctx context.Context, tool overload, keep string, seed int) {
	url, stop, err := tool.lab(ctx, append(r.flags(), fmt.Sprint("--seed=", seed))...)
	if r.err = err; err != nil {
		return
	}
	defer stop()
	start := time.Now()
	r.result, r.err = tool.probe(ctx, url, "--history", filepath.Join(keep, r.fileName()))
	r.took = time.Since(start)
}
