package assert_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/sim"
)

func TestARareRequestThatTimesOut(t *testing.T) {
	hangs := []act{calm, {rate: 300, each: besideSlots(290, always(askedAs("report", timedOut)))}}
	tell(t,
		story{"spoils a bounded queue", "queue_bounded", unsure, "3 of 3 timed out", hangs},
		story{"and fast rejections", "rejections_fast", unsure, "report was not rejected", hangs},
		story{"one that is answered does not", "queue_bounded", pass, "held 8", []act{calm, {rate: 300, each: besideSlots(290, always(askedAs("report", healthy)))}}},
	)
}

func TestALimitOnOneRequestOfSeveral(t *testing.T) {
	const check = "concurrency_limit: {request: report, max: 6}"
	shared := sim.Service{Workers: 4, Queue: 8, Time: 50 * ms}
	run := func(s sim.Service) *history.Run {
		return sim.Run(sim.Config{Service: s, Mix: []string{sim.Request, sim.Request, "report"}},
			sim.Phase{Name: "calm", Rate: 20, Duration: 3 * time.Second}, sim.Phase{Rate: 310, Duration: 5 * time.Second, Poisson: true})
	}
	expect(t, check, unsure, "its part of a limit that it shares", run(shared))
	expect(t, "concurrency_limit: {request: report, max: 13}", pass, "within the max", run(shared))
	own := shared
	own.Routes = map[string]sim.Service{"report": {Workers: 2, Queue: 3, Time: 50 * ms}}
	expect(t, check, pass, "held 5", run(own))
}

func TestACheapRequestInASharedQueue(t *testing.T) {
	// Each waits for eight ahead on four workers, and those are mostly the dear ones.
	random := rand.New(rand.NewPCG(1, 1))
	var request string
	served := func(wait time.Duration) func(int, time.Duration) fate {
		return func(int, time.Duration) fate {
			return fate{took: wait + map[string]time.Duration{"cheap": 10 * ms, "work": 100 * ms}[request]}
		}
	}
	mixed := func(each func(int, time.Duration) fate) func(int, time.Duration) fate {
		return func(i int, at time.Duration) fate {
			request = []string{"cheap", "work", "work"}[random.IntN(3)]
			return askedAs(request, each(i, at))
		}
	}
	run := play(act{name: "calm", rate: 40, each: mixed(served(0))}, act{rate: 310, length: 10 * time.Second, each: mixed(slots(12, served(140*ms)))})
	expect(t, "p99_near: {request: cheap, queue: 8, workers: 4, baseline: calm}", unsure, "behind slower requests", run)
	expect(t, "p99_near: {request: cheap, queue: 8, workers: 4, service_time: 70ms}", pass, "8 slots on 4 workers", run)
}

func TestOurOwnRetries(t *testing.T) {
	uneven := play(failing(every(2, attempts(ms, ms, ms, ms, ms, ms, ms, ms, ms), attempts(ms)))...)
	expect(t, "retries: {proxy: db, max: 3}", unsure, "our own retries", withOurRetries(uneven))

	// These attempts are our retries, and the last third went out while the phase drained.
	drained := func(f fate) *history.Run {
		return edited(func(r *history.Run) { r.Phases[0].Duration, r.Phases[0].Tallies[0].Retry = 2*time.Second, true }, failing(always(noID(f)))...)
	}
	expect(t, "retries: {proxy: db, budget: 1.2}", unsure, "our own retries", drained(attempts()))
	expect(t, "retries: {proxy: db, budget: 1.2}", fail, "came to 2 for each", drained(attempts(ms)))

	down := play(calm, act{fault: "status", each: always(attempts())}, act{each: always(rejected)})
	expect(t, "recovers: {within: 1s, baseline: calm}", fail, "Our retry added 300 attempts", withOurRetries(down))
}

func TestAnAverageSaysWhatItHides(t *testing.T) {
	tell(t, story{"one call and five by turns", "retries: {proxy: db, max: 3}", pass, "some may have made more", failing(every(2, noID(attempts()), noID(attempts(ms, ms, ms, ms))))})
}

func TestABaselineBehindABacklog(t *testing.T) {
	run := func(drain bool) *history.Run {
		return sim.Run(sim.Config{Service: sim.Service{Workers: 4, Queue: sim.Unlimited, Time: 50 * ms}, Timeout: 8 * time.Second},
			sim.Phase{Rate: 200, Duration: 2 * time.Second, Drain: drain}, sim.Phase{Name: "calm", Rate: 76, Duration: 3 * time.Second},
			sim.Phase{Rate: 120, Duration: 2 * time.Second}, sim.Phase{Rate: 70, Duration: 4 * time.Second})
	}
	const check = "recovers: {within: 500ms, baseline: calm}"
	expect(t, check, unsure, "behind the backlog of the phase before", run(false))
	expect(t, check, fail, "still down", run(true))
}

func TestTheBoundOfARequestWithAPoolOfItsOwn(t *testing.T) {
	run := func(own, other sim.Service, mix ...string) *history.Run {
		other.Routes = map[string]sim.Service{"report": own}
		return sim.Run(sim.Config{Service: other, Mix: mix, Timeout: 5 * time.Second},
			sim.Phase{Name: "calm", Rate: 20, Duration: 5 * time.Second}, sim.Phase{Rate: 490, Duration: 5 * time.Second, Poisson: true})
	}
	const check = "p99_near: {request: report, queue: 8, workers: 4, baseline: calm}"
	pool := sim.Service{Workers: 4, Queue: 8, Time: 50 * ms}
	expect(t, check, pass, "implies 8 slots", run(pool, pool, sim.Request, "report"))

	longPoll := sim.Service{Workers: 100, Time: 500 * ms}
	expect(t, check, fail, "8 slots on 4 workers", run(sim.Service{Workers: 1, Queue: 6, Time: 20 * ms}, longPoll, append(slices.Repeat([]string{"report"}, 79), sim.Request)...))
}

func TestABaselineOfAnotherMix(t *testing.T) {
	// Half of the baseline is dear, and next to none of the load, which has one worker where the plan says four.
	calm := act{name: "calm", rate: 20, each: every(2, askedAs("dear", fate{took: 100 * ms}), fate{took: 15 * ms})}
	run := play(calm, act{rate: 310, length: 5 * time.Second, each: slots(24, always(fate{took: 360 * ms}))})
	expect(t, "p99_near: {queue: 20, workers: 4, baseline: calm}", fail, "each request kept a worker", run)
}

func TestMoreHealthChecksThanTheBaselineHad(t *testing.T) {
	health, full := askedAs("health", fate{took: ms}), slots(18, always(fate{took: 450 * ms}))
	calm := act{name: "calm", rate: 27, length: 4 * time.Second, each: every(13, health, fate{took: 50 * ms})}
	run := play(calm, act{rate: 233, length: 8 * time.Second, each: func(i int, at time.Duration) fate {
		if i%2 == 1 {
			return health
		}
		return full(i, at)
	}})
	expect(t, "p99_near: {queue: 16, workers: 2, baseline: calm}", pass, "16 slots on 2 workers", run)
}

func TestARareRequestThatIsAlwaysRejectedSlowly(t *testing.T) {
	mix := append(slices.Repeat([]string{sim.Request}, 70), "watch")
	service := sim.Service{Workers: 4, Queue: 8, Time: 40 * ms, Routes: map[string]sim.Service{
		"watch": {Workers: 1, Time: 500 * ms, SlowRejections: 1, RejectionTime: 400 * ms},
	}}
	run := sim.Run(sim.Config{Service: service, Mix: mix}, steady(50, 2*time.Second), steady(280, 6*time.Second))
	expect(t, "rejections_fast", fail, "400ms", run)
}

func TestASlowRequestWithItsOwnWorkersExcusesNoLongerQueue(t *testing.T) {
	run := func(queue int) *history.Run {
		service := sim.Service{Workers: 4, Queue: queue, Time: 100 * ms, Routes: map[string]sim.Service{"watch": {Workers: 100, Time: 2 * time.Second}}}
		config := sim.Config{Service: service, Mix: append(slices.Repeat([]string{sim.Request}, 6), "watch"), Timeout: 5 * time.Second}
		return sim.Run(config, sim.Phase{Name: "calm", Rate: 22, Duration: 4 * time.Second, Drain: true}, steady(120, 6*time.Second))
	}
	const check = "p99_near: {queue: 8, workers: 4, baseline: calm}"
	expect(t, check, unsure, "for work alone", run(20))
	expect(t, check, pass, "", run(8))
}

func TestAP99ThatOneRequestsBacklogMade(t *testing.T) {
	service := sim.Service{Workers: 3, Queue: 10, Time: 50 * ms, Routes: map[string]sim.Service{"report": {Workers: 1, Queue: sim.Unlimited, Time: 200 * ms}}}
	config := sim.Config{Service: service, Mix: append(slices.Repeat([]string{sim.Request}, 19), "report"), Timeout: 5 * time.Second}
	expect(t, "p99_near: {queue: 10, workers: 3, service_time: 50ms}", fail, "backlog of request report", sim.Run(config, steady(180, 5*time.Second)))
}
