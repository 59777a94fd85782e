package assert_test

import (
	"compress/gzip"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/sim"
)

// besideSlots gives a fate to each n-th request, and has the rest share eight slots.
func besideSlots(n int, nth func(int, time.Duration) fate) func(int, time.Duration) fate {
	rest := slots(8, always(fate{took: 99 * ms}))
	return func(i int, at time.Duration) fate {
		if i%n == n-1 {
			return nth(i, at)
		}
		return rest(i, at)
	}
}

func TestALimitThatHidesAnotherFault(t *testing.T) {
	const check = "queue_bounded"
	broken := fate{outcome: history.Failed, cause: "500", took: ms}
	tell(t,
		story{"errors are few among all, but many of the admitted", check, unsure, "mostly 500", []act{calm, {rate: 600, each: besideSlots(50, always(broken))}}},
		story{"a rare request waits longer each time", check, unsure, "nothing is seen to limit the backlog of request report", []act{calm, {rate: 300, each: besideSlots(150, func(_ int, at time.Duration) fate {
			return fate{request: "report", took: 400*ms + at/12}
		})}}},
	)
}

func TestRejectionsBesideAFault(t *testing.T) {
	thrice := func(took time.Duration) fate {
		return fate{took: took, calls: []call{{took: ms}, {after: ms, took: ms}, {after: 2 * ms, took: ms}}}
	}
	limited := func(rejection fate) func(int, time.Duration) fate {
		full := slots(8, always(fate{took: 99 * ms}))
		return func(i int, at time.Duration) fate {
			if f := full(i, at); f.outcome != history.Rejected {
				return f
			}
			return rejection
		}
	}
	breaker := limited(rejected)
	tell(t,
		story{"an open breaker may be what rejects", "queue_bounded", unsure, "passed on the failures of db", []act{calm, {rate: 300, fault: "status", each: func(i int, at time.Duration) fate {
			f := breaker(i, at)
			if i < 5 {
				f.calls = healthy.calls
			}
			return f
		}}}},
		story{"its own limit, and three calls for each answer", "queue_bounded", pass, "held 8", []act{
			{name: "calm", rate: 20, each: always(thrice(99 * ms))}, {rate: 200, fault: "bottleneck", each: slots(8, always(thrice(99*ms)))},
		}},
		story{"slow rejections, with latency on the target", "rejections_fast: {p99: 2ms}", fail, "rejections took 4ms", []act{
			calm, {rate: 300, fault: "target:latency", each: limited(fate{outcome: history.Rejected, took: 4 * ms})},
		}},
	)
}

// In each of these draws, one sign alone decides.
func TestDrawsThatOneSignDecides(t *testing.T) {
	for _, c := range []struct {
		name, kind string
		seed       uint64
		check      string
		verdict    assert.Verdict
		text       string
	}{
		{"a deadline that moves is no limit on their number", "queue", 2204, "concurrency_limit: {max: 9}", unsure, "their rate or their wait"},
		{"replicas too slow ever to answer", "queue", 2578, "queue_bounded: {max_held: 2226}", unsure, "served nothing"},
		{"no limit, and only the first few are served", "leaving", 2379, "queue_bounded", fail, "only our"},
		{"a small route that overflows beside a deadline", "leaving", 2211, "queue_bounded", fail, "of small, and only our"},
		{"a deadline that rejects in spells", "leaving", 1371, "concurrency_limit: {max: 63}", fail, "held 101"},
		{"a deadline that admits one for each answer", "leaving", 1091, "queue_bounded", pass, "held 42"},
		{"a deadline under which every answer waits", "queue", 1482, "queue_bounded", pass, "held 83"},
		{"a deadline on only one of its replicas", "queue", 1366, "rejections_fast", fail, "254ms"},
		{"a limit on rate whose waves are each worked off", "queue", 14038201, "queue_bounded", pass, "at this load"},
		{"slots that fill during a ramp", "ramp", 1375, "queue_bounded", pass, "held 9"},
		{"slots that only pauses fill", "ramp", 16219822, "rejections_fast", unsure, "it rejected 4.4%, but nothing ties"},
		{"slots beside another route", "ramp", 1471, "concurrency_limit: {max: 4}", pass, "held 3"},
		{"a bulkhead whose places wait for the next request", "limit", 1283, "concurrency_limit: {proxy: db, max: 8}", pass, "at most 7"},
	} {
		t.Run(c.name, func(t *testing.T) { expect(t, c.check, c.verdict, c.text, sim.Kinds[c.kind](c.seed).Run) })
	}
}

// This is a real run of the study's CPU-bound Go service with no spare thread, while we were stopped now and
// then. Its slowest rejections are as slow as its slowest answers, as under a deadline, but that wait comes and goes.
func TestAWaitForTheProcessorIsNoDeadline(t *testing.T) {
	file, err := os.Open("testdata/cpu-bound.history.gz")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	runs, err := history.Read(unzipped)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "p99_near: {queue: 10, workers: 2, baseline: calm}", unsure, "before the limiter", runs...)
}

func TestAQueueThatStoppedEmptying(t *testing.T) {
	// One in three is admitted, and has a worker at once until the service slows down.
	limited := func(slowsAt time.Duration) []act {
		return []act{{name: "calm", rate: 20, each: always(fate{took: 100 * ms})}, {rate: 300, length: 10 * time.Second, each: func(i int, at time.Duration) fate {
			if i%3 > 0 && i > 20 {
				return rejected
			}
			return fate{took: 100*ms + max(at-slowsAt, 0)}
		}}}
	}
	tell(t,
		story{"it keeps up", "queue_bounded", pass, "held 10", limited(forever)},
		story{"it falls behind just before the end", "queue_bounded", unsure, "not levelled off", limited(9400 * ms)},
	)
}

// Each of these draws has a queue with no limit, or a longer one than its plan says.
func TestDrawsThatOnlyLookLevel(t *testing.T) {
	for name, c := range map[string]struct {
		kind string
		seed uint64
	}{
		"the hits of a cache hide a backlog":          {"ramp", 10957125},
		"a pause in the baseline widens the bound":    {"ramp", 10945111},
		"so does one across two of its thirds":        {"stragglers", 10980176},
		"it filled in one step, and stood":            {"stragglers", 10958268},
		"the oldest starve behind a limit on rate":    {"queue", 10934778},
		"it filled until its callers left":            {"leaving", 10951139},
		"few of those admitted stayed":                {"leaving", 10957754},
		"those who stayed passed a limit on its rate": {"leaving", 10942261},
	} {
		trial := sim.Kinds[c.kind](c.seed)
		for i, r := range judgeTrial(trial) {
			if trial.Claims[i].NoPass && r.Verdict == pass {
				t.Errorf("%s: %s passes: %s", name, trial.Claims[i].Check, r.Message)
			}
		}
	}
}

func TestSheddingThatALightLoadHadToo(t *testing.T) {
	// Our idle connections come to lead to the dead replica, and only the three that do not get answers.
	pinned := always(fate{took: 50 * ms})
	three := slots(3, pinned)
	random := rand.New(rand.NewPCG(1, 1))
	surge := act{rate: 240, length: 6 * time.Second, each: func(i int, at time.Duration) fate {
		if i == 1 || i > 0 && random.IntN(4) == 0 {
			return rejected
		}
		return three(i, at)
	}}
	light := func(each func(int, time.Duration) fate) act { return act{name: "calm", rate: 30, each: each} }
	tell(t,
		story{"a dead replica looks like slots", "queue_bounded", pass, "under a light load too", []act{light(every(3, rejected, pinned(0, 0))), surge}},
		story{"only under load", "queue_bounded", pass, "held 3", []act{light(pinned), surge}},
	)
}

func TestAColdBaseline(t *testing.T) {
	run := func(s sim.Service) *history.Run {
		s.Workers, s.Time = 4, 40*ms
		return sim.Run(sim.Config{Service: s}, sim.Phase{Name: "calm", Rate: 15, Duration: 8 * time.Second}, steady(290, 5*time.Second))
	}
	const check = "p99_near: {queue: 8, workers: 4, baseline: calm}"
	cold := sim.Cold{Until: 2 * time.Second, Times: 5}
	expect(t, check, pass, "8 slots", run(sim.Service{Queue: 8, Cold: cold}))
	expect(t, check, fail, "implies 24 slots", run(sim.Service{Queue: 24, Cold: cold}))

	// A cache that runs out again and again is as slow under load as it was at first.
	expiring := func(wait time.Duration) func(int, time.Duration) fate {
		return func(_ int, at time.Duration) fate {
			return fate{took: wait + map[bool]time.Duration{true: 140 * ms, false: 20 * ms}[at%(900*ms) < 150*ms && (wait > 0 || at < time.Second/2)]}
		}
	}
	tell(t, story{"and again later", check, unsure, "8 slots", []act{{name: "calm", rate: 30, each: expiring(0)}, {rate: 500, length: 9 * time.Second, each: slots(12, expiring(40*ms))}}})
}

func TestMoreWorkersThanThePlanSays(t *testing.T) {
	run := sim.Run(sim.Config{Service: sim.Service{Workers: 8, Queue: 32, Time: 100 * ms}}, steady(240, 5*time.Second))
	expect(t, "p99_near: {queue: 32, workers: 8, service_time: 100ms}", pass, "", run)
	expect(t, "p99_near: {queue: 8, workers: 2, service_time: 100ms}", pass, "but it held 40", run)
}
