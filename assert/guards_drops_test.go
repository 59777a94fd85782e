package assert_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
)

func TestDropsAgainstAnOlderRun(t *testing.T) {
	ok, half, slower := act{each: always(healthy)}, act{each: every(2, healthy, rejected)}, act{rate: 50, each: always(healthy)}
	patchy := act{each: every(5, neverSent, healthy)}
	measured := func(capacity float64, load string, a act) *history.Run {
		return edited(func(r *history.Run) { r.Capacity, r.Phases[0].Load = capacity, load }, a)
	}
	starved := edited(func(r *history.Run) {
		for at := time.Duration(0); at < 9*time.Second; at += 100 * ms {
			r.Stalls, r.Stalled = append(r.Stalls, history.Span{From: at, To: at + 40*ms}), r.Stalled+40*ms
		}
		r.Phases[0].Connect = ms
	}, act{length: 9 * time.Second, each: half.each})
	loosely := func(capacity float64) *history.Run {
		return edited(func(r *history.Run) { r.Capacity, r.CapacityDoubts = capacity, map[string]float64{"": 0.2} }, ok)
	}
	slow := fate{took: time.Second}
	for _, c := range []struct {
		name     string
		old, now *history.Run
		verdict  assert.Verdict
		text     string
	}{
		{"capacity fell", measured(200, "", ok), measured(170, "", ok), fail, "capacity fell by 15%"},
		{"capacity fell by just the most allowed", measured(200, "", ok), measured(180, "", ok), pass, "capacity fell by 10%"},
		{"chance may have moved it", loosely(200), loosely(150), unsure, "which chance can move by 28"},
		{"but not so far", loosely(200), loosely(100), fail, "capacity fell by 50%"},
		{"a slow service was short of answers", play(act{each: always(slow)}), play(act{each: every(3, rejected, healthy)}), unsure, "that fell due in it"},
		{"it dies at the end", play(act{length: 9 * time.Second, each: half.each}), play(act{length: 9 * time.Second, each: during(0, 6*time.Second, always(healthy), always(rejected))}), unsure, "last third"},
		{"one request is dead", play(act{each: every(12, askedAs("report", healthy), healthy)}), play(act{each: every(12, askedAs("report", rejected), healthy)}), unsure, "0% of request report"},
		{"capacity was not measured again", measured(200, "", ok), play(ok), unsure, "not measured this time"},
		{"goodput fell", play(ok), play(half), fail, "goodput fell by 50%"},
		{"it fell on a starved machine", play(ok), starved, unsure, "machine kept us waiting"},
		{"the phase has another name", play(calm), play(half), unsure, "only the older run"},
		{"the older load did not arrive", play(patchy), play(ok), unsure, "in the older run"},
		{"the newer load did not arrive", play(ok), play(patchy), unsure, "unsent"},
		{"the plan now offers less", measured(0, "100/s", ok), measured(0, "50/s", slower), unsure, "offered only"},
		{"it offers less, and has lost half of that", measured(0, "100/s", ok), measured(0, "50/s", act{rate: 50, each: half.each}), fail, "of the 50/s offered"},
		{"it offers less, now as a multiple of capacity", measured(0, "100/s", ok), measured(25, "50/s", slower), unsure, "offered only"},
		{"it offers less, and no longer as a multiple", measured(100, "100/s", ok), measured(0, "50/s", slower), unsure, "offered only"},
		{"chance took a few", play(half), play(act{each: func(i int, at time.Duration) fate { return every(14, rejected, half.each(i, at))(i, at) }}), unsure, "chance"},
		{"chance offered less", play(ok), play(act{rate: 85, each: ok.each}), pass, "of the 85/s offered"},
		{"the older run served next to nothing", play(act{each: every(20, healthy, rejected)}), play(act{each: always(rejected)}), pass, ""},
		{"the older phase was a burst", edited(func(r *history.Run) { r.Phases[0].Burst = true }, ok), play(half), pass, ""},
		{"the newer phase has no length", play(ok), edited(func(r *history.Run) { r.Phases[0].Duration = 0 }, ok), unsure, "no rate"},
	} {
		t.Run(c.name, func(t *testing.T) {
			j := assert.Drops(c.old, c.now, 0.1)
			results := slices.Concat(j.Run, j.Phases[0])
			said := slices.ContainsFunc(results, func(r assert.Result) bool { return strings.Contains(r.Message, c.text) })
			if j.Verdict != c.verdict || said != (c.text != "") {
				t.Errorf("got %+v, want %s: …%s…", j, c.verdict, c.text)
			}
		})
	}
}

func TestAThresholdOnALooseCapacity(t *testing.T) {
	for capacity, verdict := range map[float64]assert.Verdict{52: pass, 62: unsure, 80: fail} {
		run := edited(func(r *history.Run) { r.Capacity, r.CapacityDoubts = capacity, map[string]float64{"": 0.2} }, act{each: every(2, healthy, rejected)})
		expect(t, "ok.rate >= 0.9x capacity", verdict, "", run)
	}
}

func TestAVariantThatIsOnlySlower(t *testing.T) {
	variant := func(name string, f fate) *history.Run {
		return edited(func(r *history.Run) { r.Variant = name }, act{each: always(f)})
	}
	expect(t, "ok.rate >= 0.95x variant.base", unsure, "that fell due in it", variant("base", fate{took: 5 * ms}), variant("slow", fate{took: 300 * ms}))
}
