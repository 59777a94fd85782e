package report

import (
	"slices"
	"testing"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/probe"
	"github.com/overload/overload/internal/report/figures"
	"github.com/overload/overload/internal/sim"
)

func TestVariantsSideBySide(t *testing.T) {
	t.Parallel()
	r := New(variants())
	wantWords(t, written(t, r, "terminal"),
		"side by side in outage dead slow gone detail ok 0% 0% 0% degraded 0% 0% 100% failed 100% 0% 0%",
		"retries 200 0 0 list ok 100% 0% 100%", "calls not observable 100 not observable",
		"verdict PASS FAIL PASS slow did the most harm")
	for _, format := range []string{"markdown", "html"} {
		wantWords(t, written(t, r, format), "slow did the most harm", figures.NotObservable)
	}
}

func TestMostHarm(t *testing.T) {
	t.Parallel()
	failing, stuck := answer{outcome: history.Failed, after: ms}, answer{outcome: history.Timeout, after: time.Second}
	fallback, late := answer{outcome: history.Degraded, after: 5 * ms}, answer{outcome: history.OK, after: 900 * ms}
	dead := func(detail, list answer) *history.Run { return variant("dead", "refuse", detail, list) }
	slow := func(detail, list answer) *history.Run { return variant("slow", "latency", detail, list) }
	doubted := variant("gone", "blackhole", stuck, stuck)
	doubted.Doubts = []string{"the target had not settled"}
	for name, c := range map[string]struct {
		runs  []*history.Run
		worst []string
		want  string
	}{
		"an unrelated request falls": {
			[]*history.Run{dead(failing, quick), slow(stuck, stuck)}, []string{"slow"},
			"slow did the most harm: 100% of requests went unserved, against 50% under dead, and it took down list, which dead spared.",
		},
		"a tie": {
			[]*history.Run{dead(failing, quick), slow(stuck, stuck), variant("gone", "blackhole", stuck, stuck)}, []string{"slow", "gone"},
			"slow and gone did the most harm: 100% of requests went unserved under slow, against 50% under dead, and they took down list, which dead spared.",
		},
		"only the wait differs": {[]*history.Run{dead(quick, quick), slow(late, quick)}, []string{"slow"}, "p99 was 900ms, against 5ms under dead"},
		"only fallbacks differ": {[]*history.Run{dead(fallback, quick), slow(quick, quick)}, []string{"dead"}, "50% of requests got only a fallback"},
		"alike":                 {[]*history.Run{dead(fallback, quick), slow(fallback, quick)}, nil, "No variant did clearly more harm"},
		"our own limit":         {[]*history.Run{dead(quick, quick), slow(answer{outcome: history.Unsent}, quick)}, nil, "cannot be ranked, since slow"},
		"one in doubt":          {[]*history.Run{dead(quick, quick), slow(failing, quick), doubted}, []string{"slow"}, "(leaving out gone,"},
	} {
		got := figures.Comparisons(New(c.runs).runs)[0]
		if !slices.Equal(got.MostHarm, c.worst) {
			t.Errorf("%s: most harm by %v, want %v", name, got.MostHarm, c.worst)
		}
		wantWords(t, got.Message, c.want)
	}
}

func TestOnlyVariantsOfOneRunOfAPlanAreCompared(t *testing.T) {
	t.Parallel()
	if got := figures.Comparisons(New(slices.Concat(variants(), variants(), []*history.Run{surge(16)})).runs); len(got) != 2 || len(got[1].Variants) != 3 {
		t.Errorf("a plan run twice gave %d comparisons", len(got))
	}
	if got := figures.Comparisons(New(variants()[:1]).runs); len(got) != 0 {
		t.Error("one variant was compared with itself")
	}
}

func TestAgainst(t *testing.T) {
	t.Parallel()
	r := of(surge(sim.Unlimited, threeChecks...))
	r.Against(of(surge(16, threeChecks[1:]...)))
	wantWords(t, written(t, r, "terminal"), "verdict pass fail", "queue_bounded: {max_held: 20} absent fail", "rejections_fast pass fail",
		"ok.p99 170ms 1.98s ×11.6", "timeout.share 0% 83.4% +83.4 points")
	if slices.ContainsFunc(r.against.Changes, func(c figures.Change) bool { return c.Phase == "calm" }) {
		t.Errorf("the calm phase did not change: %+v", r.against.Changes)
	}

	r.Against(of(surge(sim.Unlimited, threeChecks...)))
	for _, format := range []string{"terminal", "markdown", "html"} {
		wantWords(t, written(t, r, format), againstTitle, noChanges)
	}

	r = New(variants()[:2])
	r.Against(New(variants()[1:]))
	wantWords(t, written(t, r, "terminal"), "orders [dead] run absent pass", "orders [gone] run pass absent")

	r = probed()
	r.runs[0].Probe.Behaviour, r.runs[0].Probe.Workers = probe.Deadline, 0
	r.Against(probed())
	wantWords(t, written(t, r, "terminal"), "behaviour bounded deadline", "workers 3 (2 to 4) absent")
}
