package probe

import (
	"context"
	"math"
	"time"

	"github.com/overload/overload/internal/queueing"
)

// climb doubles the rate until the service is strained, and gives the goodput
// that it saw last. It is not ok if the probe cannot go on.
func (p *prober) climb(ctx context.Context) (goodput float64, ok bool, err error) {
	rate := min(queueing.LightLoad/max(p.idle.Mean, time.Millisecond).Seconds(), firstRate, p.MaxRate/2)
	length := max(climbStep, 4*p.idle.Mean)
	for repeated := false; rate < p.MaxRate; {
		if err := p.steady(ctx, stepClimb, int(max(math.Round(rate*length.Seconds()), 2)), rate); err != nil {
			return 0, false, err
		}
		p.strainedAt = rate
		var strained, spoiled, own bool
		p.look(func(s step) {
			goodput, strained, own = s.BriefGoodput(p.idle), s.Strained(p.idle), ownLimit(s)
			spoiled = lagging(s) || strained && s.Stalled(s.Load()) > queueing.Outliers
		})
		switch {
		case spoiled && !repeated:
			repeated = true
		case own:
			return 0, false, nil
		case strained:
			return max(goodput, rate/4), true, nil
		default:
			rate, repeated = 2*rate, false
		}
	}
	return goodput, true, nil
}

// seeIfItLasts repeats the best rate of the climb, if the overload served far less. Either overload harms the service, or
// that step was served on the burst of a limit on rate, which the overload has now spent.
func (p *prober) seeIfItLasts(ctx context.Context, goodput float64) error {
	var best float64
	p.look(func(last step) {
		for _, s := range steps(last.Run, stepClimb) {
			if !s.Strained(p.idle) && withDrain(s) > (1+queueing.Unlike)*goodput {
				best = max(best, s.Offered())
			}
		}
	})
	if best == 0 {
		return nil
	}
	if err := p.steady(ctx, stepLasting, int(math.Ceil(best*max(lastingStep, p.hold()).Seconds())), best); err != nil {
		return err
	}
	return p.awaitRecovery(ctx, p.now().Add(deepestWait))
}
