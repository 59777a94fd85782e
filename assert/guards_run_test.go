package assert_test

import (
	"testing"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/sim"
)

// edited is a literal history with what no act can say.
func edited(change func(*history.Run), acts ...act) *history.Run {
	run := play(acts...)
	change(run)
	return run
}

// record is a history of any origin, with the verdict that it must get.
type record struct {
	name    string
	check   string
	verdict assert.Verdict
	text    string
	run     *history.Run
}

func try(t *testing.T, records ...record) {
	t.Helper()
	for _, c := range records {
		t.Run(c.name, func(t *testing.T) { expect(t, c.check, c.verdict, c.text, c.run) })
	}
}

var neverSent = fate{outcome: history.Unsent, cause: "descriptors"}

func TestAPhaseThatWasCutShort(t *testing.T) {
	const check = "failed.count == 0"
	try(t,
		record{"half of it ran", check, unsure, "cut short", edited(func(r *history.Run) { r.Phases[0].Duration *= 2 }, calm)},
		record{"a burst that sent nothing", check, unsure, "cut short", edited(func(r *history.Run) {
			r.Phases[0] = &history.Phase{Name: "burst", Burst: true, Width: 100 * ms}
		}, calm)},
		record{"it ended as it began", check, unsure, "cut short", edited(func(r *history.Run) {
			r.Phases[0].Duration, r.Phases[0].End = 50*ms, 0
		}, calm)},
	)
	t.Run("interrupted before the next began", func(t *testing.T) {
		run := play(calm)
		run.Interrupted, run.Phases[0].Checks, run.Phases = true, []string{check}, append(run.Phases, &history.Phase{Name: "next"})
		if r := judgeIn(run, 0)[0]; r.Verdict != unsure {
			t.Errorf("%s: %s", r.Verdict, r.Message)
		}
	})
	t.Run("interrupted after its only check", func(t *testing.T) {
		run := play(calm, act{each: always(healthy)})
		run.Interrupted, run.Phases[0].Checks = true, []string{check}
		if j := assert.Judge([]*history.Run{run})[0]; j.Verdict != unsure || j.Phases[0][0].Verdict != pass {
			t.Errorf("%+v", j)
		}
	})
}

// Each service stays ok, and would seem to have borne the fault.
func TestAFaultThatNoCallMet(t *testing.T) {
	const check = "ok.share >= 99%"
	spared := always(fate{took: 5 * ms, calls: []call{{took: ms, spared: true}}})
	tcp := func(r *history.Run) { r.Proxies[0].HTTP = false }
	try(t,
		record{"it calls another path", check, unsure, "met its fault", play(act{fault: "status", path: "/other", each: spared})},
		record{"its connections were all spared", check, unsure, "met its fault", edited(tcp, act{fault: "reset", share: 0.1, each: spared})},
		record{"it is wired past a tcp proxy", check, unsure, "wired past", edited(tcp, act{fault: "latency", each: always(fate{took: ms})})},
		record{"it speaks TLS to a plain proxy", check, unsure, "speaks TLS", edited(func(r *history.Run) { r.Phases[0].Traffic["db"].TLS = 3 }, act{fault: "status", each: spared})},
		record{"the fault was for no call", check, pass, "100%", edited(func(r *history.Run) { r.Phases[0].Faults[0].Share = 0 }, act{fault: "status", each: spared})},
	)
}

func TestAVariantWhoseBreakerSparesTheDependency(t *testing.T) {
	first, second := play(calm), play(act{fault: "status", each: every(10, attempts(), fallback)})
	first.Variant, second.Variant = "up", "down"
	expect(t, "timeout.count == 0", pass, "was 0", first, second)
}

func TestAStopThatWasNotTested(t *testing.T) {
	const check = "drains: {service: api, within: 1s}"
	run := func(change func(*history.Run)) *history.Run {
		config := sim.Config{Service: sim.Service{Workers: 1000, Time: 300 * ms}, Shutdown: sim.Shutdown{Waits: true}}
		run := sim.Run(config, steady(100, time.Second), sim.Phase{Duration: 2 * time.Second, Signal: true})
		change(run)
		return run
	}
	try(t,
		record{"it had already ended", check, unsure, "before its signal", run(func(r *history.Run) { r.Signals[0].Sent = false })},
		record{"the load before it did not arrive", check, unsure, "unsent", run(func(r *history.Run) {
			r.Phases[0].Tallies = append(r.Phases[0].Tallies, play(act{length: time.Second, each: always(neverSent)}).Phases[0].Tallies...)
		})},
	)
}
