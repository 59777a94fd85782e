package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/overload/overload/internal/units"
)

// What the end may have beyond the start.
const (
	mostGrowth       = 1.25 // the collector moves the memory from one minute to the next
	spareDescriptors = 32   // the precise timers that a proxy may come to keep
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

func (s *subject) sample() error {
	p := process.Process{Pid: int32(s.pid)}
	memory, memoryErr := p.MemoryInfo()
	open, openErr := p.NumFDs()
	if err := errors.Join(memoryErr, openErr); err != nil || memory.RSS == 0 {
		return errors.Join(fmt.Errorf("%s has ended", s.name), err)
	}
	s.memory, s.descriptors = append(s.memory, int64(memory.RSS)), append(s.descriptors, int64(open))
	return nil
}

// in gives the median memory of a minute, counted from 1, and its fewest descriptors.
// Their number follows the calls in flight, but a leak would raise its floor.
func (s *subject) in(minute int) footprint {
	sorted := func(all []int64) []int64 { return slices.Sorted(slices.Values(all[(minute-1)*60 : minute*60])) }
	return footprint{sorted(s.memory)[30], sorted(s.descriptors)[0]}
}

func (s *subject) judge() error {
	early, late := s.in(2), s.in(len(s.memory)/60)
	growth := float64(late.memory) / float64(early.memory)
	fmt.Printf("%s: %s after one minute, and %s at the end: %.2fx the memory\n", s.name, early, late, growth)
	if growth > mostGrowth || late.descriptors > early.descriptors+spareDescriptors {
		return fmt.Errorf("%s grew by more than %vx its memory or %d descriptors", s.name, mostGrowth, spareDescriptors)
	}
	return nil
}
