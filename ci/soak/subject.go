package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/overload/overload/internal/units"
)

const (
	// The collector moves memory by a tenth either way from one minute to the next. A leak
	// would raise all of the last few, so the least of them is held to minute one.
	mostGrowth  = 1.1
	lastMinutes = 5
	// So many samples at the end of each minute fall under its last fault.
	closing = 4
)

// subject is a process that is watched, with a sample for each second.
type subject struct {
	name                string
	pid                 int
	memory, descriptors []int64
}

type footprint struct{ memory, descriptors int64 }

func (f footprint) String() string {
	return fmt.Sprintf("%s and %d descriptors", units.Bytes(f.memory), f.descriptors)
}

// sample leaves out the pages of the program's file. The kernel drops those at will, which would hide growth.
func (s *subject) sample() error {
	status, statusErr := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.pid))
	open, openErr := os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.pid))
	_, figure, _ := strings.Cut(string(status), "RssAnon:")
	var kib int64
	_, figureErr := fmt.Sscan(figure, &kib)
	if err := errors.Join(statusErr, openErr, figureErr); err != nil {
		return fmt.Errorf("%s has ended: %w", s.name, err)
	}
	s.memory, s.descriptors = append(s.memory, kib<<10), append(s.descriptors, int64(len(open)))
	return nil
}

// after gives the median memory and the fewest descriptors as a minute ends, counted from 1.
func (s *subject) after(minute int) footprint {
	sorted := func(all []int64) []int64 { return slices.Sorted(slices.Values(all[minute*60-closing : minute*60])) }
	return footprint{sorted(s.memory)[closing/2], sorted(s.descriptors)[0]}
}

func (s *subject) judge() error {
	minutes := len(s.memory) / 60
	early, late := s.after(1), s.after(minutes)
	var growth []float64
	for minute := minutes - min(lastMinutes, minutes/2) + 1; minute <= minutes; minute++ {
		growth = append(growth, float64(s.after(minute).memory)/float64(early.memory))
	}
	fmt.Printf("%s: %s after one minute, and %s at the end; the last minutes had %.2f times the memory\n", s.name, early, late, growth)
	if slices.Min(growth) > mostGrowth || late.descriptors > early.descriptors {
		return fmt.Errorf("%s ended with over %vx its memory, or with more descriptors", s.name, mostGrowth)
	}
	return nil
}
