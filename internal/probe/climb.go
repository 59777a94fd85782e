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
