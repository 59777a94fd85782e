package assert_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/overload/overload/internal/sim"
)

func TestAQuietTenantInStepWithAWindow(t *testing.T) {
	// Each 100ms admits its first 20 of 34, and the quiet tenant has one place in that order.
	window := func(place int) []act {
		return []act{{name: "calm", rate: 20, each: always(healthy)}, {rate: 340, length: 6 * time.Second, each: func(i int, _ time.Duration) fate {
			switch {
			case i%34 == place:
				return askedAs("quiet", fate{took: 20 * ms})
			case i%34 < 20:
				return fate{took: 20 * ms}
			}
			return rejected
		}}}
	}
	const check = "protects: {request: quiet}"
	tell(t,
		story{"it comes early in each", check, unsure, "just when there was room", window(3)},
		story{"it comes first in each", check, unsure, "just when there was room", window(0)},
		story{"it gets in among the rejected", check, pass, "100% of quiet", window(27)},
	)
}

func TestRecoveryWithRequestsOfTwoCosts(t *testing.T) {
	const check = "recovers: {within: 1s, baseline: calm}"
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 1))
		costs := func(wait time.Duration) func(int, time.Duration) fate {
			return func(int, time.Duration) fate {
				return fate{took: wait + []time.Duration{10 * ms, 150 * ms}[random.IntN(2)]}
			}
		}
		before := []act{{name: "calm", rate: 40, each: costs(0)}, {fault: "status", each: always(attempts())}}
		expect(t, check, pass, "100% ok", play(append(before, act{rate: 40, length: 6 * time.Second, each: costs(0)})...))
		expect(t, check, fail, "still down", play(append(before, act{rate: 40, length: 6 * time.Second, each: costs(400 * ms)})...))
	}
}

func TestABacklogNoLongerThanTheDearRequests(t *testing.T) {
	costs := func(wait time.Duration) act {
		return act{name: "calm", rate: 40, each: every(3, fate{took: wait + 150*ms}, fate{took: wait + 10*ms})}
	}
	after := costs(130 * ms)
	after.name = "after"
	expect(t, "recovers: {within: 1s, baseline: calm}", fail, "still down", play(costs(0), act{fault: "status", each: always(attempts())}, after))
}

func TestACacheThatStaysColder(t *testing.T) {
	misses := func(name string, ofFive int) act {
		return act{name: name, each: func(i int, _ time.Duration) fate {
			return fate{took: map[bool]time.Duration{true: 200 * ms, false: 40 * ms}[i%5 < ofFive]}
		}}
	}
	expect(t, "recovers: {within: 1s, baseline: calm}", fail, "still down", play(misses("calm", 1), act{fault: "status", each: always(attempts())}, misses("after", 3)))
}

func TestALimitWhoseWorkGetsCheaper(t *testing.T) {
	run := sim.Run(sim.Config{Service: sim.Service{Workers: 8, Time: 30 * ms, Cold: sim.Cold{Until: 3 * time.Second, Times: 5}}},
		sim.Phase{Name: "calm", Rate: 20, Duration: 3 * time.Second, Drain: true}, sim.Phase{Rate: 590, Duration: 4 * time.Second, Poisson: true})
	expect(t, "concurrency_limit: {max: 8, baseline: calm}", pass, "within the max of 8", run)
}

func TestAFewThatStarveAreNamed(t *testing.T) {
	full := slots(60, always(fate{took: 199 * ms}))
	run := play(calm, act{rate: 600, length: 8 * time.Second, each: func(i int, at time.Duration) fate {
		if i%150 == 149 && at < 1500*ms {
			return timedOut
		}
		return full(i, at)
	}})
	expect(t, "queue_bounded", pass, "but 6 requests timed out", run)
}
