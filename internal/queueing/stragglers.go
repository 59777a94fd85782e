package queueing

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/overload/overload/history"
)

// Stragglers are the answers that took far longer than those sent around them, and were overtaken, as the misses
// of a cache are. Neither a pause nor a queue that is served in turn does that.
type Stragglers struct {
	Share  float64
	Excess Series // by how many seconds
	margin float64
}

// Stragglers looks among the last answers, of a service whose other requests take that time.
func (s Stretch) Stragglers(usual ServiceTime) (found Stragglers) {
	attempts, since := s.Latest(s.Request)
	attempts = slices.DeleteFunc(attempts, func(a history.Attempt) bool { return a.From < since || !slices.Contains(s.served, a.Outcome) })
	var took Series
	for _, a := range attempts {
		took = append(took, (a.To - a.From).Seconds())
	}
	found.margin = usual.farLonger()
	for i := firstFew; i+firstFew < len(took); i++ {
		if attempts[i+1].To >= attempts[i].To || took[i] < found.margin {
			continue
		}
		if excess := took[i] - max(took[i-firstFew:i].Median(), took[i+1:i+1+firstFew].Median()); excess > found.margin {
			found.Excess = append(found.Excess, excess)
		}
	}
	found.Share = Ratio(float64(len(found.Excess)), float64(len(took)))
	return found
}

// Typical is the excess of one of them.
func (s Stragglers) Typical() time.Duration { return Seconds(s.Excess.Median()) }

// Mean is what they add to the mean of all answers.
func (s Stragglers) Mean() time.Duration { return Seconds(s.Share * s.Excess.Mean()) }

// farLonger is an excess, in seconds, that the spread of such times does not explain.
func (t ServiceTime) farLonger() float64 {
	return cmp.Or(t.Stragglers.margin, (t.Slow+2*Hiccup).Seconds()*(1+Sure*min(t.Spread, 1)))
}

// StragglesAnyway reports that the light load had a few far slower answers too, or may have missed this stretch's by chance.
// Where none can be overtaken, as on one worker, each holds up all behind it, and so few explain that many slow answers.
func (r Reading) StragglesAnyway(light ServiceTime, slow int64) bool {
	share := max(r.Stragglers(light).Share, Ratio(slow, r.Served.Count)/max(r.Held.Value, 1))
	return light.Stragglers.Share > 0 || (light.Most-light.Slow).Seconds() > light.farLonger() || share > 0 && rarer(0, share, light.Samples) < Sure
}

// MoreStraggled reports that this stretch likely had a larger share of them than the light load.
func (s Stretch) MoreStraggled(light ServiceTime) bool {
	return rarer(light.Stragglers.Share, s.Stragglers(light).Share, light.Samples) >= Likely
}

// stragglersDoubt is how far off the goodput may be, as a share of it, for the luck of how many straggled. A light load may have shown none.
func (r Reading) stragglersDoubt() float64 {
	quick := ServiceTime{Slow: r.Unloaded.Quick}
	found := r.Stragglers(quick)
	if len(found.Excess) < 2 {
		return 0
	}
	return Likely * Ratio(found.Mean(), found.Mean()+quick.Slow) / math.Sqrt(found.Share*float64(r.Served.Count))
}
