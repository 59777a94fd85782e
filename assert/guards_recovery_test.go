package assert_test

import (
	"testing"
	"time"

	"github.com/overload/overload/history"
)

func TestRecoveriesThatMislead(t *testing.T) {
	const check = "recovers: {within: 1s, baseline: calm}"
	down, back := act{name: "outage", fault: "status", each: always(attempts())}, act{each: always(healthy)}
	mixed := act{name: "calm", length: 4 * time.Second, each: every(50, local, healthy)}
	rareDown := act{length: 6 * time.Second, each: every(50, askedAs("local", rejected), healthy)}
	tell(t,
		story{"too few requests to show it", check, unsure, "only 10 requests", []act{calm, down, {rate: 5, each: back.each}}},
		story{"a rare request stays down", check, fail, "request local was still down", []act{mixed, down, rareDown}},
		story{"a common request stays down", check, fail, "; the harm was to local", []act{{name: "calm", each: every(2, local, healthy)}, down, {each: every(2, askedAs("local", rejected), healthy)}}},
		story{"another request is named", "recovers: {within: 1s, baseline: calm, request: work}", pass, "100% ok", []act{mixed, down, rareDown}},
		story{"a slow request that the baseline lacks", check, pass, "work: from 1s on", []act{calm, down, {each: every(2, fate{request: "report", took: 200 * ms}, healthy)}}},
		story{"one of three is no longer sent", check, unsure, "report was not sent", []act{{name: "calm", each: func(i int, _ time.Duration) fate {
			return []fate{healthy, askedAs("report", healthy), local}[i%3]
		}}, down, {each: every(3, local, healthy)}}},
		story{"a fault that did no harm", check, pass, "100% ok", []act{calm, {name: "slow", fault: "latency", each: back.each}, back}},
	)
}

func TestTimeLeftToDrainCountsTowardRecovery(t *testing.T) {
	const check = "recovers: {within: 1s, baseline: calm}"
	rested := func(before act, after func(int, time.Duration) fate) *history.Run {
		before.name = "before"
		return edited(func(r *history.Run) {
			p := r.Phases[1]
			p.Drain, p.Duration = true, p.Duration-800*ms
		}, calm, before, act{each: after})
	}
	slowToReturn := until(900*ms, rejected, healthy)
	try(t,
		record{"an overload, and back only by the rest", check, unsure, "Leave out drain", rested(act{rate: 300, each: slots(8, always(fate{took: 99 * ms}))}, slowToReturn)},
		record{"a fault leaves no backlog to work off", check, pass, "100% ok", rested(act{fault: "status", each: always(attempts())}, slowToReturn)},
	)
}

func TestARequestThatOnlySeemsProtected(t *testing.T) {
	const check, quick = "protects: {request: health}", "protects: {request: health, p99: 100ms}"
	// Every n-th request is a health check, beside work that fills eight slots.
	beside := func(n int, health func(int, time.Duration) fate) []act {
		work := slots(8, always(fate{took: 99 * ms}))
		return []act{calm, {rate: 300, each: func(i int, at time.Duration) fate {
			if i%n == n-1 {
				return askedAs("health", health(i/n, at))
			}
			return work(i, at)
		}}}
	}
	ok := fate{took: ms}
	byOurProxy := beside(6, always(rejected))
	byOurProxy[1].fault = "target:status"
	tell(t,
		story{"it is protected", quick, pass, "within 100ms", beside(6, always(ok))},
		story{"our proxy rejected it", check, unsure, "stood in", byOurProxy},
		story{"we hung up on it", check, unsure, "we hung up", beside(6, every(2, fate{outcome: history.Abandoned, took: ms}, ok))},
		story{"it was rejected only when we sent it late", check, unsure, "late", beside(6, every(5, sentLate(rejected), ok))},
		story{"too few for a p99", quick, unsure, "only 45 health answers", beside(20, always(ok))},
		story{"slow for a moment", quick, unsure, "part of the phase", beside(6, until(200*ms, fate{took: 300 * ms}, ok))},
		story{"min allows the loss that leaves too few", "protects: {request: health, min: 90%, p99: 100ms}", pass, "took up to", beside(9, every(25, rejected, ok))},
	)
	expect(t, check, unsure, "backlog that grew", play(beside(6, func(_ int, at time.Duration) fate { return fate{took: ms + at/5} })...))
}
