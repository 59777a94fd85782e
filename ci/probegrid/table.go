package main

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/overload/overload/internal/probe"
	"github.com/overload/overload/internal/units"
)

const (
	quickService = 50 * time.Millisecond
	quickProbe   = 20 * time.Second
)

// figure is one estimate beside its truth.
type figure struct {
	got, want float64
	slack     float64 // an error this small is no miss, even where it is over 10%
	loose     *probe.Range
}

var figureNames = []string{"capacity", "workers", "slots"}

// figures has those of figureNames that the setting has a truth for.
func (r reading) figures() []figure {
	if r.err != nil || r.behaviour() == probe.Unsaturated {
		return nil
	}
	all := []figure{
		{r.result.Capacity, r.capacity(), 0, r.result.CapacityRange},
		{float64(r.result.Workers), float64(r.workers), 1, r.result.WorkersRange},
	}
	if r.behaviour() == probe.Bounded && r.result.Queue != nil {
		all = append(all, figure{float64(*r.result.Queue), float64(r.slots), 2, r.result.QueueRange})
	}
	return all
}

func (f figure) close() bool { return math.Abs(f.got-f.want) <= max(f.slack, 0.1*f.want) }

// misses says where a reading falls short. Figures are held to a bound only where service times are fixed.
func (r reading) misses() (misses []string) {
	if r.err != nil {
		return []string{r.err.Error()}
	}
	if r.result.Behaviour != r.behaviour() {
		misses = append(misses, fmt.Sprintf("named %q, not %s", r.result.Behaviour, r.behaviour()))
	}
	if r.result.Limit == probe.LimitRate {
		misses = append(misses, "taken for a limit on rate")
	}
	for i, f := range r.figures() {
		if r.distribution == "fixed" && !f.close() {
			misses = append(misses, fmt.Sprintf("%s %s, not %s", figureNames[i], units.Number(f.got), units.Number(f.want)))
		}
	}
	if r.service <= quickService && r.took > quickProbe {
		misses = append(misses, "took "+units.Duration(r.took))
	}
	return misses
}

func printGrid(readings []reading) error {
	fmt.Println("| Service times | Behaviour right | Figure | Median error | Worst error | Within 10%, 1 worker or 2 slots | That, or in the range given |")
	fmt.Println("|---|---|---|---|---|---|---|")
	printKind("Fixed", slices.DeleteFunc(slices.Clone(readings), func(r reading) bool { return r.distribution != "fixed" }))
	printKind("Varying", slices.DeleteFunc(slices.Clone(readings), func(r reading) bool { return r.distribution == "fixed" }))

	var longest reading
	var misses []string
	again := 0
	for _, r := range readings {
		again += r.tries - 1
		if r.service <= quickService && r.took > longest.took {
			longest = r
		}
		for _, miss := range r.misses() {
			misses = append(misses, fmt.Sprintf("- %s: %s", r.setting, miss))
		}
	}
	if longest.took > 0 {
		fmt.Printf("\nThe longest probe with a service time of %s or less took %s, on %s.\n", quickService, units.Duration(longest.took), longest.setting)
	}
	fmt.Printf("\nProbes taken again because they blamed the machine: %d.\n", again)
	fmt.Printf("\nMisses in %d probes: %d.\n\n", len(readings), len(misses))
	for _, miss := range misses {
		fmt.Println(miss)
	}
	if len(misses) > 0 {
		fmt.Println()
		return fmt.Errorf("misses on the grid: %d", len(misses))
	}
	return nil
}

func printKind(kind string, readings []reading) {
	named := 0
	for _, r := range readings {
		if r.result.Behaviour == r.behaviour() {
			named++
		}
	}
	heading := fmt.Sprintf("%s | %d of %d", kind, named, len(readings))
	for i, name := range figureNames {
		var errs []float64
		var near, covered int
		format := units.Number
		for _, r := range readings {
			if all := r.figures(); i < len(all) {
				f := all[i]
				errs = append(errs, math.Abs(f.got-f.want))
				if name == "capacity" {
					errs[len(errs)-1], format = errs[len(errs)-1]/f.want, units.Share
				}
				if f.close() {
					near++
				}
				if f.close() || f.loose != nil && f.loose[0] <= f.want && f.want <= f.loose[1] {
					covered++
				}
			}
		}
		if n := len(errs); n > 0 {
			slices.Sort(errs)
			fmt.Printf("| %s | %s | %s | %s | %d of %d | %d of %d |\n", heading, name, format(errs[n/2]), format(errs[n-1]), near, n, covered, n)
			heading = "|"
		}
	}
}
