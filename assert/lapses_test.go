package assert_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/overload/overload/history"
)

// during gives one fate to the requests due between two times, and another to the rest.
func during(from, to time.Duration, then, otherwise func(int, time.Duration) fate) func(int, time.Duration) fate {
	return func(i int, at time.Duration) fate {
		if at >= from && at < to {
			return then(i, at)
		}
		return otherwise(i, at)
	}
}

func TestABreakerThatHoldsOnlyOnAverage(t *testing.T) {
	calls := fate{outcome: history.Failed, took: 5 * ms, calls: healthy.calls}
	outage := func(first, from time.Duration) act {
		return act{fault: "status", length: 9 * time.Second, each: during(from, from+600*ms, always(calls), until(first, calls, rejected))}
	}
	healed := func(each func(int, time.Duration) fate) []act {
		return []act{calm, outage(50*ms, forever), {length: 9 * time.Second, each: each}}
	}
	const opens, closes = "breaker: {proxy: db, opens_within: 1s}", "breaker: {proxy: db, closes_within: 1s}"
	tell(t,
		story{"it never opens again", opens, unsure, "far more than it took to open", []act{calm, outage(50*ms, 8400*ms)}},
		story{"it closes in full, and opens as it did at first", opens, pass, "", []act{calm, outage(600*ms, 5*time.Second)}},
		story{"it opens again though all is well", closes, unsure, "failed again", healed(during(2*time.Second, 2800*ms, always(rejected), always(healthy)))},
		story{"part of it does", closes, unsure, "failed again", healed(during(2*time.Second, 3*time.Second, every(3, rejected, healthy), always(healthy)))},
		story{"it stays closed", closes, pass, "", healed(always(healthy))},
	)
}

func TestWaitsThatOnlyMostRequestsHave(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	about := func(d time.Duration) time.Duration { return d/2 + time.Duration(random.Int64N(int64(d))) }
	sound := func(int, time.Duration) fate { return attempts(about(100*ms), about(300*ms)) }
	lapse := func(f fate) []act { return failing(during(2200*ms, forever, always(f), sound)) }
	replica := func(f fate) []act {
		return failing(func(i int, at time.Duration) fate { return every(4, f, sound(i, at))(i, at) })
	}
	const backoff, jitter = "retries: {proxy: db, backoff: true}", "retries: {proxy: db, jitter: true}"
	tell(t,
		story{"they grow all through", backoff, pass, "", failing(sound)},
		story{"they are spread all through", jitter, pass, "", failing(sound)},
		story{"they end", backoff, unsure, "retries came at once", lapse(attempts(ms, ms))},
		story{"a replica has none", backoff, unsure, "for 75 of the 300 requests, retries came at once", replica(attempts(ms, ms))},
		story{"a replica has no jitter", jitter, unsure, "all alike", replica(attempts(100*ms, 300*ms))},
		story{"but it does back off", backoff, pass, "", replica(attempts(100*ms, 300*ms))},
		story{"a replica drops the id", backoff, unsure, "not every call", replica(noID(attempts(ms, ms)))},
		story{"they become fixed", jitter, unsure, "all alike", lapse(attempts(100*ms, 300*ms))},
	)
}

func TestSlotsThatGiveWayForAWhile(t *testing.T) {
	// One worker takes 10ms, and 24 may be held unless the limit has lapsed.
	limited := func(lapse time.Duration) []act {
		var free time.Duration
		return []act{{name: "calm", rate: 30, each: always(fate{took: 10 * ms})}, {rate: 300, length: 7 * time.Second, each: func(_ int, at time.Duration) fate {
			if free-at > 230*ms && (at < 2*time.Second || at >= 2*time.Second+lapse) {
				return rejected
			}
			free = max(free, at) + 10*ms + time.Duration(at.Nanoseconds()%997)*time.Microsecond
			return fate{took: free - at}
		}}}
	}
	tell(t,
		story{"they hold", "queue_bounded", pass, "", limited(0)},
		story{"they lapse", "queue_bounded", unsure, "swung between", limited(600 * ms)},
	)
}

func TestABaselineThatWarmsUpLate(t *testing.T) {
	cold, warm := fate{took: 60 * ms}, fate{took: 10 * ms}
	acts := func(after fate) []act {
		return []act{{name: "calm", each: until(1800*ms, cold, warm)}, {fault: "status", each: always(attempts())}, {each: always(after)}}
	}
	const check = "recovers: {within: 1s, baseline: calm}"
	tell(t,
		story{"it is as slow as when cold", check, unsure, "still warming up", acts(cold)},
		story{"it is as quick as when warm", check, pass, "", acts(warm)},
	)
}
