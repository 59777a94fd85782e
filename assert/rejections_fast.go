package assert

import (
	"math"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

type rejectionsFast struct{ limit time.Duration }

func readRejectionsFast(s *settings) check {
	s.needs = p99Samples
	return rejectionsFast{s.duration("p99", 50*time.Millisecond)}
}

func (c rejectionsFast) judge(s scope) Result {
	q := s.queue()
	rejections := tail{q.Stretch, q.Of(history.Rejected), &history.Tally{}}
	figures := evidence{"rejected": float64(rejections.of.Count), "limit_ms": units.Milliseconds(c.limit)}
	if rejections.of.Count > 0 {
		figures["p99_ms"] = units.Milliseconds(rejections.of.Latency.Percentile(99))
	}
	return c.verdict(q, rejections).with(figures)
}

func (c rejectionsFast) verdict(q queue, rejections tail) Result {
	n, p99 := rejections.of.Count, units.Duration(rejections.of.Latency.Percentile(99))
	if q.Overrun && !q.Sustained(rejections.of, q.Steady) {
		how := "no rejections"
		if n > q.Timeouts.Count {
			how = "rejections only in spells"
		} else if n > 0 {
			how = "only " + units.Count(n) + " rejected"
		}
		return fail("%s, though %s of requests timed out", how, q.share(q.Timeouts)).
			advise("Callers waited %s to learn nothing. Answer 503 at once when there is no room.", units.Duration(q.Patience()))
	}
	// A service whose queue has swamped it serves no more, or sheds unsteadily, and its rejections are no less slow for that.
	unsteady := q.PushBack == queueing.Unrelated && q.PassedOn == nil && q.QueuedInFront()
	swamped := (q.PushBack.DependsOnLoad() || unsteady) && !q.ByErrors() && !q.Under(history.Target)
	slow := c.slowRequest(q)
	switch why := q.noPushBack(); {
	case rejections.beyond(c.limit) && (rejections.lastingly(c.limit) || slow.Request != "" && slow.Sustained(slow.Shed, q.Steady)) && (why == nil || swamped):
		return fail("rejections took %s at p99, over %s", p99, units.Duration(c.limit)).
			advise("Requests wait before they are turned away: in its queue, or for a processor before they reach its limiter. Reject on arrival, before any other work, and leave a core free for that.")
	case why != nil:
		return *why
	case n < p99Samples:
		return tooFew(n, "rejections", p99Samples)
	case queueing.Ratio(q.Unanswered().Count, n) > queueing.Stray && !q.Overrun && !q.Starves:
		return q.timingOut() // they may be rejections that were slower still
	case !rejections.within(c.limit):
		return rejections.undecided("rejection", c.limit)
	case rejections.of.Latency.Over(c.limit)+c.unseen(q) > n/p99Samples:
		return inconclusive("%s of requests were abandoned, and may have been rejected later", q.share(q.Of(history.Abandoned))).
			advise("Let more callers stay, with a lower share under abandon.")
	}
	if one, lags := q.Laggard(); lags && one.PushBack == queueing.None {
		return inconclusive("request %s was not rejected, though %s", one.Request, queue{one}.lag()).advise("The rejections were other requests'. Have this one turned away too.")
	}
	if slow.Request != "" {
		return inconclusive("rejections took %s at p99, but most of request %s took over %s", p99, slow.Request, units.Duration(c.limit)).advise("Judge it alone, with request: %s.", slow.Request)
	}
	result := pass("%s rejections took %s at p99, within %s", units.Count(n), p99, units.Duration(c.limit))
	if q.Overrun {
		result.Message += "; but " + q.share(q.Timeouts) + " timed out with no rejection, which fails queue_bounded"
	}
	return result
}

// slowRequest is one of several whose rejections were mostly slow, if there is one. A rare request's would not reach the p99 of all, or not in every tenth.
func (c rejectionsFast) slowRequest(q queue) queueing.Stretch {
	for _, name := range q.Mixed() {
		if one := q.Attempts(name, history.Rejected); one.Count >= queueing.Few && one.Net.Percentile(25) > c.limit {
			return q.Only(name)
		}
	}
	return queueing.Stretch{}
}

// unseen is how many slow rejections went to callers who had left, if they fared as those did who stayed for longer. Chance may have spared those a few.
func (c rejectionsFast) unseen(q queue) int64 {
	left, rejected := q.Of(history.Abandoned), q.Of(history.Rejected).Latency
	after := left.Latency.Percentile(50)
	slow := rejected.Over(max(after, c.limit))
	return left.Count * (slow + 1 + int64(queueing.Likely*math.Sqrt(float64(slow)))) / (rejected.Over(after) + q.Served.Latency.Over(after) + 1)
}
