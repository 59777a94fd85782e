package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/overload/overload/internal/units"
)

// Memory follows the connections that happen to be open, by a fifth either way from one minute
// to the next. So it is compared over several.
const (
	mostGrowth      = 1.1
	comparedMinutes = 5
)

// subject is a process that is watched, with a sample for each tick.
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

// during gives the median memory and the fewest descriptors from the end of one minute to that of another.
func (s *subject) during(from, to int) footprint {
	from, to = from*ticksInMinute, to*ticksInMinute
	return footprint{slices.Sorted(slices.Values(s.memory[from:to]))[(to-from)/2], slices.Min(s.descriptors[from:to])}
}

func (s *subject) judge() error {
	minutes := len(s.memory) / ticksInMinute
	n := min(comparedMinutes, (minutes-1)/2)
	early, late := s.during(1, 1+n), s.during(minutes-n, minutes)
	growth := float64(late.memory) / float64(early.memory)
	fmt.Printf("%s: %s after one minute, and %s at the end: %.2f times the memory\n", s.name, early, late, growth)
	if growth > mostGrowth || late.descriptors > early.descriptors {
		return fmt.Errorf("%s ended with over %vx its memory, or with more descriptors", s.name, mostGrowth)
	}
	return nil
}
