package assert_test

import (
	"testing"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/sim"
)

func sentLate(f fate) fate { f.lag = 50 * ms; return f }

func askedAs(request string, f fate) fate { f.request = request; return f }

// Our bunching can bring rejections about, but it changes no count of what fell due.
func TestCountsWhenWeRanLate(t *testing.T) {
	bunched := []act{{each: func(i int, at time.Duration) fate {
		return every(2, sentLate(rejected), every(49, rejected, healthy)(i, at))(i, at)
	}}}
	tell(t,
		story{"it rejects little but our bunches", "rejected.share >= 40%", unsure, "late", bunched},
		story{"likewise in each window", "rejected.share >= 40% per 1s", unsure, "late", bunched},
		story{"every request was late, and rejected", "rejected.share >= 40%", unsure, "late", []act{{each: always(sentLate(rejected))}}},
		story{"it rejects as many of the punctual", "rejected.share >= 45%", pass, "50%", []act{{each: func(i int, at time.Duration) fate {
			return until(time.Second, sentLate(every(2, rejected, healthy)(i, at)), every(2, rejected, healthy)(i, at))(i, at)
		}}}},
		story{"all that fell due", "all.count <= 200", fail, "300", bunched},
		story{"all in a window", "all.count <= 80 per 1s", fail, "100", bunched},
		story{"the unsent", "unsent.count >= 10", fail, "was 0", bunched},
		story{"the unsent in a window", "unsent.count >= 10 per 1s", fail, "was 0", bunched},
		story{"the rate of the unsent", "unsent.rate <= 20/s per 500ms", fail, "50/s", []act{{each: every(2, neverSent, healthy)}}},
	)
}

func TestWindowsOfAThreshold(t *testing.T) {
	pauses := []act{{length: 6 * time.Second, each: until(2*time.Second, local, healthy)}}
	tell(t,
		story{"a share, where the request was not sent", "request.work.ok.share >= 99% per 1s", pass, "100%", pauses},
		story{"a latency, where it was not sent", "request.work.ok.max <= 1s per 1s", pass, "worst 1s", pauses},
		story{"a few slow answers are not the mean", "ok.mean <= 200ms per 1s", pass, "worst 1s", []act{{each: every(5, fate{took: 500 * ms}, healthy)}}},
		story{"and are not lost in it", "ok.mean <= 50ms per 1s", fail, "worst 1s", []act{{each: every(5, fate{took: 500 * ms}, healthy)}}},
	)
}

func TestThresholdsOnTooLittle(t *testing.T) {
	burst := func(drain bool) *history.Run {
		run := sim.Run(sim.Config{Service: sim.Service{Workers: 1, Queue: sim.Unlimited, Time: 10 * ms}}, sim.Phase{Burst: 100})
		run.Phases[0].Drain = drain
		return run
	}
	try(t,
		record{"one call has no spacing", "proxy.db.spacing >= 100ms", unsure, "only 1 calls", play(act{each: every(1000, healthy, fate{took: ms})})},
		record{"a gauge that never moved", "gauge.waiting.increase >= 1", fail, "was 0", play(act{name: "calm", each: calm.each, gauge: level(5)}, act{each: calm.each, gauge: level(5)})},
		record{"three requests have a slowest", "ok.max <= 1s", pass, "5ms", play(act{rate: 1, each: always(healthy)})},
		record{"a baseline whose load did not arrive", "ok.rate >= 0.9x phase.calm", unsure, "unsent", play(act{name: "calm", each: every(2, neverSent, healthy)}, act{each: every(2, rejected, healthy)})},
		record{"a burst that was not waited for", "ok.rate >= 50/s", unsure, "no rate", burst(false)},
		record{"a burst that was", "ok.rate >= 50/s", pass, "ok.rate was", burst(true)},
	)
}

func TestAGaugeThatWasNotAlwaysRead(t *testing.T) {
	read := func(missed func(time.Duration) bool) act {
		return act{each: always(healthy), gauge: func(at time.Duration) float64 {
			if missed(at) {
				return -1
			}
			return 5
		}}
	}
	before, silentAtLast := read(func(time.Duration) bool { return false }), read(func(at time.Duration) bool { return at >= 2*time.Second })
	before.name = "calm"
	try(t,
		record{"a third of its readings fail", "gauge.waiting.max <= 10", unsure, "missed 10", play(read(func(at time.Duration) bool { return at%(300*ms) == 0 }))},
		record{"its readings crawl, and none fails", "gauge.waiting.max <= 10", unsure, "too slow", edited(func(r *history.Run) {
			g := r.Phases[0].Gauges["waiting"]
			g.Missed, g.Cause = 0, ""
		}, silentAtLast)},
		record{"its last reading is stale", "gauge.waiting.last <= 10", unsure, "missed", edited(func(r *history.Run) { r.Phases[0].Gauges["waiting"].Last = new(5.0) }, silentAtLast)},
		record{"its last reading failed", "gauge.waiting.last <= 10", unsure, "missed 1 ", play(read(func(at time.Duration) bool { return at == 2900*ms }))},
		record{"its increase is stale", "gauge.waiting.increase <= 0", unsure, "missed", play(before, silentAtLast)},
	)
}

func TestWhichCapacityIsMeant(t *testing.T) {
	of := func(capacity float64, a act) *history.Run {
		return edited(func(r *history.Run) { r.Capacity, r.Capacities = capacity, map[string]float64{"work": 2 * capacity} }, a)
	}
	fades := act{each: until(2*time.Second, healthy, rejected)}
	try(t,
		record{"a request has lost half of its own", "request.work.ok.rate >= 0.9x capacity", fail, "capacity 50/s", of(25, act{each: func(i int, at time.Duration) fate {
			return every(2, local, every(2, healthy, rejected)(i/2, at))(i, at)
		}})},
		record{"an upper bound on goodput that fades", "ok.rate <= 1.1x capacity", pass, "capacity 80/s", of(80, fades)},
		record{"a rate of rejections", "rejected.rate >= 0.5x capacity", pass, "capacity 50/s", of(50, fades)},
		record{"an upper bound that goodput just meets", "ok.rate <= 68/s", pass, "ok.rate was", play(fades)},
		record{"a phase too short to have a last third", "ok.rate >= 0.9x capacity", pass, "capacity 70/s", of(70, act{rate: 1000, length: 600 * ms, each: until(42*ms, healthy, rejected)})},
	)
}

func TestEventsOfOneRequest(t *testing.T) {
	expect(t, "all.first_event.p99 <= 1s", unsure, "no event", streaming(30))
	expect(t, "request.chat.ok.first_event.p99 <= 1s", unsure, "no event", streaming(30))
	expect(t, "ok.gap.p99 <= 1s", pass, "20ms", streaming(30))
}

func level(v float64) func(time.Duration) float64 { return func(time.Duration) float64 { return v } }

func TestAWindowThatWeSentAllLate(t *testing.T) {
	expect(t, "rejected.share >= 40% per 1s", unsure, "late", play(act{each: always(sentLate(rejected))}))
}

func TestACounterThatFell(t *testing.T) {
	read := func(value float64) act {
		return act{each: always(healthy), gauge: func(time.Duration) float64 { return value }}
	}
	run := play(read(100), read(10))
	expect(t, "gauge.waiting.increase <= 5", pass, "-90", run)
	run.Phases[1].Gauges["waiting"].Fell = true
	expect(t, "gauge.waiting.increase <= 5", unsure, "is a counter, and fell", run)
	expect(t, "gauge.waiting.max <= 50", unsure, "is a counter, and fell", run)
	expect(t, "gauge.waiting.last <= 50", unsure, "is a counter, and fell", run)
	expect(t, "gauge.waiting.max <= 5", fail, "was 10", run)
}

func TestAGaugeThatWasInfinite(t *testing.T) {
	run := play(act{each: slots(10, always(fate{took: 300 * ms})), gauge: level(10)})
	expect(t, "gauge.waiting.max <= 50", pass, "was 10", run)
	run.Phases[0].Gauges["waiting"].Infinite = true
	expect(t, "gauge.waiting.max <= 50", unsure, "+Inf", run)
	expect(t, "queue_bounded: {gauge: waiting, max_held: 50}", unsure, "+Inf", run)
}
