//go:build unix

package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/overload/overload/internal/testserver"
)

type condition string

const (
	quiet   condition = "quiet"
	busy    condition = "busy"    // other work keeps every core at 100%
	stopped condition = "stopped" // our process is stopped at random
)

var allConditions = []condition{quiet, busy, stopped}

type study struct {
	overload, dir    string
	cpubound         string // the path of that service, once it is built
	names            *regexp.Regexp
	conditions       []condition
	rounds, parallel int
	seed             uint64
}

func (s study) run(ctx context.Context) (trials []*trial, err error) {
	chosen := slices.DeleteFunc(scenarios(), func(c scenario) bool { return !s.names.MatchString(c.name) })
	for _, c := range chosen {
		if err := c.missing(); err != nil {
			return nil, fmt.Errorf("%s: %w", c.name, err)
		}
	}
	scratch, err := os.MkdirTemp("", "overload-study")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	if s.dir == "" {
		s.dir = scratch
	} else if err := os.MkdirAll(s.dir, 0o750); err != nil {
		return nil, err
	}
	s.cpubound = filepath.Join(scratch, "cpubound")
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", s.cpubound, "./ci/study/cpubound").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("go build, which must run at the root of the repository: %w\n%s", err, out)
	}

	for _, c := range s.conditions {
		batches := s.batches(chosen, c, s.seed+uint64(len(trials)))
		all := slices.Concat(batches...)
		log.Printf("%s: %d runs", c, len(all))
		for _, batch := range batches {
			if err := s.runBatch(ctx, batch, c); err != nil {
				return nil, err
			}
		}
		trials = append(trials, all...)
	}
	return trials, nil
}

// missing says what is not installed, so that the study need not stop halfway.
func (s scenario) missing() error {
	if s.run != "" {
		return nil
	}
	if err := s.back.Missing(); err != nil || s.front == nil {
		return err
	}
	return s.front(&testserver.Server{}).Missing()
}

// batches groups the trials of one condition into those that run at once.
func (s study) batches(chosen []scenario, c condition, seed uint64) [][]*trial {
	rounds := s.rounds
	if c == quiet {
		rounds *= 2
	}
	var together []*trial
	var alone [][]*trial
	for range rounds {
		for _, scenario := range chosen {
			if scenario.cpuBound && c == busy {
				continue // other work would make it truly slower, and its claims untrue
			}
			t := &trial{scenario: scenario, condition: c, seed: seed}
			if seed++; t.cpuBound {
				alone = append(alone, []*trial{t})
			} else {
				together = append(together, t)
			}
		}
	}
	return append(slices.Collect(slices.Chunk(together, s.parallel)), alone...)
}

// runBatch starts every server before any load, since a server that starts keeps a core busy.
func (s study) runBatch(ctx context.Context, batch []*trial, c condition) error {
	var starting errgroup.Group
	for _, t := range batch {
		defer t.stop()
		starting.Go(t.start)
	}
	if err := starting.Wait(); err != nil {
		return err
	}
	sending, ctx := errgroup.WithContext(ctx) // it ends with the group, and the other work with it
	if c == busy {
		keepBusy(ctx)
	}
	for _, t := range batch {
		sending.Go(func() error { return t.send(ctx, s) })
	}
	return sending.Wait()
}

// keepBusy spins on every core until the context ends.
func keepBusy(ctx context.Context) {
	runtime.GOMAXPROCS(runtime.NumCPU() + 1) // one is left for the study itself
	for range runtime.NumCPU() {
		go func() {
			for ctx.Err() == nil {
				continue
			}
		}()
	}
}
