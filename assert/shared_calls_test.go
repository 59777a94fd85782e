package assert_test

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/overload/overload/history"
)

// to makes each of a fate's calls once for each path, a moment apart.
func to(f fate, paths ...string) fate {
	var calls []call
	for _, c := range f.calls {
		for i, path := range paths {
			calls = append(calls, call{after: c.after + time.Duration(i)*ms/10, took: c.took, path: path})
		}
	}
	f.calls = calls
	return f
}

func TestRetriesOfARequestWithSeveralCalls(t *testing.T) {
	const check = "retries: {proxy: db, backoff: true}"
	random := rand.New(rand.NewPCG(1, 1))
	about := func(d time.Duration) time.Duration { return d/2 + time.Duration(random.Int64N(int64(d))) }
	fanOut := func(second time.Duration, paths ...string) []act {
		return []act{{name: "calm", each: always(to(healthy, paths...))}, {fault: "status", each: func(int, time.Duration) fate {
			return to(attempts(about(100*ms), about(second)), paths...)
		}}}
	}
	turns := attempts(100*ms, 200*ms, 400*ms)
	for i := range turns.calls {
		turns.calls[i].path = []string{"/east", "/west"}[i%2]
	}
	// also adds n calls to another path, that far apart, once the others have ended.
	also := func(path string, apart time.Duration, spared bool, n int) []act {
		f := attempts(100*ms, 200*ms)
		for i := range n {
			f.calls = append(f.calls, call{after: f.took + time.Duration(i)*apart, took: ms, path: path, spared: spared})
		}
		f.took += time.Second / 2
		return []act{{name: "calm", each: always(to(healthy, "", path))}, {fault: "status", each: always(f)}}
	}
	fresh := attempts(100*ms, 200*ms)
	for i := range fresh.calls {
		fresh.calls[i].path = "/uploads/" + strconv.Itoa(i)
	}
	pages := also("/items", 10*ms, true, 5)
	onlyPages := pages[1].each(0, 0)
	onlyPages.calls = onlyPages.calls[3:]
	logged := attempts(100*ms, 100*ms)
	logged.calls = append(logged.calls, call{after: 10 * ms, took: ms, path: "/log", spared: true}, call{after: 20 * ms, took: ms, path: "/log", spared: true})
	inTurn := fate{took: 20 * ms, calls: []call{{took: 5 * ms}, {after: 6 * ms, took: 5 * ms}, {after: 12 * ms, took: 5 * ms}}}
	tell(t,
		story{"calls in turn to one path", check, unsure, "may be no retries", []act{{name: "calm", each: always(inTurn)}, {fault: "status", each: always(attempts(ms, ms))}}},
		story{"those met no fault, and another is retried", check, fail, "did not grow: 100ms", []act{{name: "calm", each: always(to(healthy, "/log", "/log", "/pay"))}, {fault: "status", each: always(logged)}}},
		story{"more of them than usual, at one pace", check, fail, "did not grow", []act{{name: "calm", each: always(inTurn)}, {fault: "status", each: always(attempts(100*ms, 100*ms, 100*ms))}}},
		story{"the first of which backs off", check, pass, "gaps grew", []act{{name: "calm", each: always(inTurn)}, {fault: "status", each: always(attempts(100*ms, 200*ms))}}},
		story{"most requests meet no fault at all", check, pass, "from 100ms to 200ms", []act{pages[0], {fault: "status", each: every(3, pages[1].each(0, 0), onlyPages)}}},
		story{"pages that met no fault are no retries", check, pass, "from 100ms to 200ms", pages},
		story{"a second call has a fixed wait", check, fail, "did not grow: 60ms", also("/price", 60*ms, false, 3)},
		story{"a fallback is no retry", check, pass, "from 100ms to 200ms", append([]act{calm}, also("/stale", 0, false, 1)[1])},
		story{"a new path each time", check, pass, "from 100ms to 200ms", []act{calm, {fault: "status", each: always(fresh)}}},
		story{"as many paths as when all is well", check, unsure, "0 requests were retried", []act{{name: "calm", each: always(to(healthy, "/a", "/b", "/c"))}, {fault: "status", each: always(fresh)}}},
		story{"each backs off", check, pass, "gaps grew", fanOut(300*ms, "/a", "/b", "/c")},
		story{"none does", check, fail, "did not grow", fanOut(100*ms, "/a", "/b", "/c")},
		story{"with no calm phase", check, fail, "did not grow", fanOut(100*ms, "/a", "/b", "/c")[1:]},
		story{"all go to one path", check, unsure, "several calls to one path", fanOut(100*ms, "/a", "/a", "/a")},
		story{"one call, which fails over", check, pass, "from 100ms to 400ms", []act{calm, {fault: "status", each: always(turns)}}},
	)
}

func TestOnlyTheFirstOfSeveralCallsMeetsAHang(t *testing.T) {
	first := fate{outcome: history.Failed, took: 302 * ms, calls: []call{{after: ms, took: 300 * ms, hung: true}}}
	run := play(act{name: "calm", each: always(to(healthy, "/token", "/data"))}, act{fault: "hang", each: always(first)})
	expect(t, "gives_up: {proxy: db, within: 400ms}", pass, "makes 2 calls when all is well", run)
}

func TestRequestsThatShareACall(t *testing.T) {
	without := func(f fate) fate { f.calls = nil; return f }
	batch := func(n int, leader fate) func(int, time.Duration) fate { return every(n, leader, without(leader)) }
	retried := []act{{name: "calm", each: batch(5, noID(healthy))}, {fault: "status", each: batch(5, noID(attempts(ms, ms, ms, ms)))}}
	// Each request makes its own calls once the batch has been answered, and so makes none in the outage.
	lookUp := func(i int, _ time.Duration) fate {
		f := fate{outcome: history.Failed, took: time.Duration(3-i%4)*10*ms + 5*ms}
		if i%4 == 3 {
			f.calls = []call{{after: ms, took: ms}}
		}
		return f
	}
	tell(t,
		story{"five attempts for five requests", "retries: {proxy: db, max: 3}", unsure, "may share their calls", retried},
		story{"are no budget either", "retries: {proxy: db, budget: 1.2}", unsure, "may share their calls", retried},
		story{"a batch that fails is no breaker", "breaker: {proxy: db, opens_within: 1s}", unsure, "may each have waited", []act{
			{name: "calm", each: always(to(healthy, "/a", "/b", "/c", "/d"))}, {fault: "status", each: lookUp},
		}},
	)

	const drops = "drops_abandoned: {proxy: db, within: 200ms}"
	leaves := fate{outcome: history.Abandoned, took: 100 * ms, calls: []call{{took: time.Second}}}
	try(t,
		record{"others wait for the call of one who left", drops, unsure, "others may have been waiting", abandoning(act{each: every(4, leaves, fate{took: time.Second})})},
		record{"the others are of a request that never calls", drops, fail, "still called", abandoning(act{each: every(4, leaves, askedAs("report", fate{took: time.Second}))})},
		record{"the others need no call", drops, fail, "still called", abandoning(act{each: every(4, leaves, fate{took: ms})})},
	)
}

func TestABreakerBehindWorkOfItsOwn(t *testing.T) {
	for _, work := range []time.Duration{40 * ms, 45 * ms, 300 * ms} {
		calls := fate{outcome: history.Failed, took: work + 2*ms, calls: []call{{after: work, took: ms}}}
		served := fate{took: work + 2*ms, calls: calls.calls}
		open := every(15, calls, fate{outcome: history.Failed, took: work})
		run := play(act{name: "calm", each: always(served)}, act{fault: "status", length: 5 * time.Second, each: func(i int, at time.Duration) fate {
			return until(50*ms, calls, open(i, at))(i, at)
		}})
		expect(t, "breaker: {proxy: db, opens_within: 1s}", pass, "of its usual calls", run)
	}
}

func TestASlowFallbackBehindACache(t *testing.T) {
	missed := attempts(20*ms, 40*ms)
	missed.outcome, missed.took = history.Degraded, missed.took+200*ms
	tell(t, story{"is no wait for a retry", "retries: {proxy: db, max: 3}", pass, "at most 3 calls", failing(every(10, missed, fate{took: ms}))})
}
