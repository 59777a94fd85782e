package audit

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
)

// attempts are the calls that a dependency got in a phase with one request.
type attempts struct {
	history.Traffic
	start    time.Duration
	took     time.Duration // the request, with a tenth to spare
	timedOut bool
}

func attemptsIn(p *history.Phase, proxy string) attempts {
	return attempts{*cmp.Or(p.Traffic[proxy], &history.Traffic{}), p.Start, p.Tally("").Latency.Max() * 11 / 10, p.Attempts("", history.Timeout).Count > 0}
}

// passedAfterAnswer reports that the calls came to more than n, but only once the request had ended.
func (a attempts) passedAfterAnswer(n int) bool {
	return n >= 0 && n < len(a.Earliest) && a.Earliest[n] > a.start+a.took
}

// hungOnAfterAnswer reports a call that was still waiting in a hang when the request had its answer.
func (a attempts) hungOnAfterAnswer() bool {
	return !a.timedOut && (a.Stuck.Count() > 0 || a.Abandoned.Max() > a.took)
}

func (a attempts) longestGap() (longest time.Duration) {
	for i := 1; i < len(a.Earliest); i++ {
		longest = max(longest, a.Earliest[i]-a.Earliest[i-1])
	}
	return longest
}

// toTheEnd is long enough for the attempts that are allowed, and for a silence after them.
func (a attempts) toTheEnd() watch {
	return watch{length: max(longWatch, 2*mostAttempts*a.longestGap()), whole: true}
}

func (a attempts) stoppedWithin(d time.Duration) bool {
	return a.start+d-a.Earliest[len(a.Earliest)-1] >= queueing.QuietFactor*a.longestGap()
}

// notAttempts is why so many calls may not be the request's attempts, or "".
func (a attempts) notAttempts(d *dependency, calm *history.Phase, timed bool) string {
	pool, most := cmp.Or(calm.Traffic[d.name], &history.Traffic{}).Peak(), mostAttempts
	if timed {
		most = hastyAttempts - 1
	}
	switch {
	case d.http && d.fanOut == 1 && a.Again+1 < hastyAttempts && a.passedAfterAnswer(len(a.Earliest)-1):
		return "its later calls went to another path and outlasted the request, as the health checks of an open breaker do: in a plan, list that path under uncounted"
	case !d.http && pool > 1 && int(a.Calls)-pool <= most:
		return fmt.Sprintf("it made %d connections, which may only be refilling its pool of %d", a.Calls, pool)
	}
	return ""
}

// leastSpacing is the least mean time between the attempts of any lone request.
func leastSpacing(run *history.Run, proxy string) time.Duration {
	least := time.Duration(math.MaxInt64)
	for _, p := range run.Phases {
		if t := p.Traffic[proxy]; p.Scheduled() == 1 && t != nil && len(t.Earliest) >= hastyAttempts {
			gaps := len(t.Earliest) - 1
			least = min(least, (t.Earliest[gaps]-t.Earliest[0])/time.Duration(gaps))
		}
	}
	return least
}
