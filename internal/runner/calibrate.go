package runner

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/internal/plan"
	"github.com/overload/overload/internal/probe"
	"github.com/overload/overload/internal/units"
)

// calibrate measures, before the first variant, what all of them depend on.
func (s *stage) calibrate(ctx context.Context, targetOutlivesUs bool) (err error) {
	if targetOutlivesUs {
		if s.atRest, err = s.sampleRest(ctx); err != nil {
			return err
		}
	}
	for _, variant := range s.variants {
		var needed []string
		for _, phase := range variant.Phases {
			needed = slices.Concat(needed, phase.Capacities(), phase.Compared)
		}
		for _, request := range needed {
			if s.capacities[request] > 0 {
				continue
			}
			if err := s.measure(ctx, request); err != nil {
				return fmt.Errorf("capacity could not be measured, so nothing was tested: %w", err)
			}
		}
	}
	known := s.plan.Warnings(s.variants, nil) // shown before anything was started
	for _, warning := range s.plan.Warnings(s.variants, s.capacities) {
		if !slices.Contains(known, warning) {
			s.say("warning: %s", warning)
		}
	}
	for _, phase := range s.phases() {
		if peak := phase.Peak(s.capacities[plan.Mix]); phase.Measured() && peak > s.plan.MaxRate {
			return fmt.Errorf("phase %s would send %s, over the max_rate of %s, so nothing was tested: raise it in the plan or with --max-rate",
				phase.Name, units.Rate(peak), units.Rate(s.plan.MaxRate))
		}
	}
	return nil
}

// measure finds the capacity for one request sent alone, or for the mix.
func (s *stage) measure(ctx context.Context, request string) error {
	config, what := s.direct, "capacity"
	alone := len(config.Requests) == 1
	if request != plan.Mix && !alone {
		config.Requests = slices.DeleteFunc(slices.Clone(config.Requests), func(r attack.Request) bool { return r.Name != request })
		what = "the capacity for " + request
	}
	s.say("measuring %s, at up to %s (max_rate)", what, units.Rate(s.plan.MaxRate))
	found, err := probe.Capacity(ctx, config, s.plan.MaxRate)
	if err != nil {
		return err
	}
	s.say("%s is %s", what, units.Rate(found.Capacity))
	if found.FallbackShare > 0 {
		s.fallbacks = true
		s.say("%s of that is fallbacks", units.Share(found.FallbackShare))
	}
	names := []string{request}
	if alone {
		names = []string{plan.Mix, config.Requests[0].Name}
	}
	for _, name := range names {
		if s.capacities[name] = found.Capacity; found.CapacityDoubt() > 0 {
			s.capacityDoubts[name] = found.CapacityDoubt()
		}
	}
	return nil
}

// phases are the variant's, with the capacities of single requests filled in.
func (s *stage) phases() []plan.Phase {
	var phases []plan.Phase
	for _, phase := range s.variant.Phases {
		phases = append(phases, phase.With(s.capacities))
	}
	return phases
}

// noteCapacities puts them in the run. Its one figure is that of the mix, or else of the only request that was measured.
func (s *stage) noteCapacities() {
	main := plan.Mix
	for only := range s.capacities {
		if len(s.capacities) == 1 {
			main = only
		}
	}
	s.run.Capacity, s.run.Capacities = s.capacities[main], maps.Clone(s.capacities)
	s.run.CapacityFallbacks = s.fallbacks
	delete(s.run.Capacities, plan.Mix)
	if len(s.capacityDoubts) > 0 {
		s.run.CapacityDoubts = maps.Clone(s.capacityDoubts)
		s.run.CapacityDoubts[plan.Mix] = s.capacityDoubts[main]
	}
}
