package assert_test

import (
	"testing"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/sim"
)

func leaves(after time.Duration) fate { return fate{outcome: history.Abandoned, took: after} }

func TestCallersWhoLeaveHideNoHarm(t *testing.T) {
	const back = "recovers: {within: 1s, baseline: calm}"
	outage, slow := act{name: "outage", fault: "status", each: until(100*ms, attempts(), rejected)}, fate{took: 200 * ms}
	stuck := leaves(time.Second)
	stuck.calls = healthy.calls
	tell(t,
		story{"half stay stuck", back, fail, "50% ok", []act{calm, outage, {each: every(2, stuck, healthy)}}},
		story{"half leave before any answer is due", back, pass, "100% ok", []act{{name: "calm", each: always(slow)}, outage, {each: every(2, leaves(50*ms), slow)}}},
		story{"a baseline of the quick ones", back, unsure, "lacks its slower answers", []act{{name: "calm", each: every(2, leaves(100*ms), healthy)}, outage, {each: every(2, slow, healthy)}}},
		story{"a third outlast callers who outwait the baseline", back, unsure, "without abandon", []act{{name: "calm", each: always(slow)}, outage, {each: every(3, leaves(260*ms), slow)}}},
		story{"all callers of a rare request leave", back, unsure, "no report request was answered", []act{
			{name: "calm", each: every(60, askedAs("report", slow), healthy)}, outage, {length: 5 * time.Second, each: every(60, askedAs("report", leaves(100*ms)), healthy)},
		}},
		story{"a few more of the usual slow ones leave", back, pass, "100% ok", []act{{name: "calm", each: func(i int, at time.Duration) fate {
			return every(8, slow, every(4, fate{took: 60 * ms}, healthy)(i, at))(i, at)
		}}, outage, {each: every(6, leaves(100*ms), healthy)}}},
		story{"as many again hang beside the slow ones", back, unsure, "without abandon", []act{{name: "calm", each: every(20, slow, healthy)}, outage, {each: every(11, leaves(100*ms), healthy)}}},
		story{"it makes no call for those who left", "breaker: {proxy: db, closes_within: 1s}", unsure, "without abandon", []act{calm, outage, {each: every(4, healthy, leaves(ms))}}},
		story{"behind a breaker that closed", "breaker: {proxy: db, closes_within: 1s}", unsure, "only 50%", []act{calm, outage, {each: every(2, stuck, healthy)}}},
	)
}

func TestOneRequestsTimeoutIsNotAnothers(t *testing.T) {
	const check = "gives_up: {proxy: db, within: 1s}"
	timed := hangs(history.Failed, 300*ms, 300*ms)
	early := hangs(history.Abandoned, 200*ms, 200*ms)
	early.request = "other"
	tell(t,
		story{"some calls last until we leave", check, unsure, "we who ended", []act{calm, {fault: "hang", each: every(4, hangs(history.Abandoned, 600*ms, 600*ms), timed)}}},
		story{"one request's callers all leave", check, unsure, "we who ended", []act{calm, {fault: "hang", each: every(4, early, timed)}}},
	)
	for request, want := range map[string]assert.Verdict{"work": pass, "other": unsure} {
		left := hangs(history.Timeout, 250*ms, 300*ms)
		left.request = request
		run := play(calm, act{fault: "hang", each: every(2, left, hangs(history.Failed, time.Second, time.Second))})
		expect(t, "drops_abandoned: {proxy: db, within: 100ms}", want, "", run)
	}
}

func TestAdviceNamesTheCallersWhoLeft(t *testing.T) {
	// Slots come back as callers leave, so more is admitted than the workers can pass in time.
	freed := act{rate: 300, each: slots(16, every(2, leaves(50*ms), fate{took: 200 * ms}))}
	tell(t, story{"a wait behind their work", "p99_near: {queue: 4, service_time: 10ms}", fail, "Callers who left may have freed their slots", []act{calm, freed}})

	limited := sim.Config{Service: unbounded}
	limited.Service.Limiter = sim.Limiter{Rate: 100, Burst: 40}
	run := sim.Run(limited, steady(20, 3*time.Second), sim.Phase{Rate: 300, Duration: 6 * time.Second, Abandon: 100 * ms, Staying: 0.5})
	expect(t, "queue_bounded", unsure, "were abandoned, and that alone may be why", run)
}
