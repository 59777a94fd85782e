package probe

import (
	"time"

	"github.com/overload/overload/history"
)

// order compares what the last requests waited with the wait that their turn
// would have meant. It is empty if the queue was too short to tell.
func (o overload) order(turn time.Duration) string {
	if turn < 2*o.idle.slow+leastWait {
		return ""
	}
	late := o.last(min(o.Duration/3, o.idle.hold()))
	var answers history.Histogram
	for _, b := range o.Tally("", okOutcomes...).Buckets[late.from:late.to] {
		answers.Merge(b.Latency)
	}
	quick := float64(answers.Count() - answers.Over(o.idle.mean+turn/3))
	switch share := ratio(quick, o.goodput*o.seconds(late)); {
	case share > 0.5:
		return NewestFirst
	case share < 0.15:
		return FirstIn
	}
	return ""
}
