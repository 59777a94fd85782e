package runner

import (
	"context"
	"fmt"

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
	if !s.plan.Measured() {
		return nil
	}
	s.say("measuring capacity, at up to %s (max_rate)", units.Rate(s.plan.MaxRate))
	if s.capacity, err = probe.Capacity(ctx, s.direct, s.plan.MaxRate); err != nil {
		return fmt.Errorf("capacity could not be measured, so nothing was tested: %w", err)
	}
	s.say("capacity is %s", units.Rate(s.capacity))
	for _, phase := range s.variant.Phases {
		if peak := max(phase.From.Multiple, phase.To.Multiple) * s.capacity; peak > s.plan.MaxRate {
			return fmt.Errorf("phase %s would send %s, over the max_rate of %s, so nothing was tested: raise it in the plan or with --max-rate",
				phase.Name, units.Rate(peak), units.Rate(s.plan.MaxRate))
		}
	}
	return nil
}
