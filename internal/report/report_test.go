package report

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/report/figures"
	"github.com/overload/overload/internal/sim"
)

func TestEveryFormatGivesTheSameVerdict(t *testing.T) {
	t.Parallel()
	want := map[string]assert.Verdict{
		"pass": assert.Pass, "fail": assert.Fail, "unchecked": figures.None, "variants": assert.Fail, "against": assert.Fail,
		"partial": assert.Inconclusive, "nothing": assert.Inconclusive, "interrupted": assert.Inconclusive,
		"unstarted": assert.Inconclusive, "stalled": assert.Inconclusive,
	}
	all := samples()
	for name, verdict := range want {
		t.Run(name, func(t *testing.T) {
			r := all[name]
			if got := decoded(t, r).Get("verdict").String(); got != string(verdict) {
				t.Errorf("JSON says %s, want %s", got, verdict)
			}
			paragraphs := strings.Split(written(t, r, "terminal"), "\n\n")
			if last := paragraphs[len(paragraphs)-1]; !strings.HasPrefix(last, figures.Label(verdict)) {
				t.Errorf("the terminal ends with %q", last)
			}
			wantWords(t, written(t, r, "markdown"), "## "+marks[verdict]+figures.Label(verdict)+":")
			wantWords(t, written(t, r, "html"), "<title>"+figures.Label(verdict)+":")
			suites := junit(t, r)
			if green := suites.Failures+suites.Errors == 0; green != (verdict == assert.Pass || verdict == figures.None) {
				t.Errorf("JUnit has %+v", suites.junitCounts)
			}
		})
	}
}

func TestNothingCheckedIsNoPass(t *testing.T) {
	t.Parallel()
	shard := surge(sim.Unlimited, threeChecks...)
	shard.Shards = &history.Shards{Of: 3, Have: []int{2}}
	for name, r := range map[string]*Report{"attack": of(surge(16)), "shard": Unjudged([]*history.Run{shard})} {
		if r.Verdict() != assert.Pass {
			t.Errorf("%s would not exit 0", name)
		}
		for format := range formats {
			out := written(t, r, format)
			if _, body, found := strings.Cut(out, "</style>"); found {
				out = body
			}
			if strings.Contains(strings.ToLower(out), "pass") {
				t.Errorf("%s as %s speaks of a pass:\n%.2000s", name, format, out)
			}
		}
	}
	wantWords(t, written(t, Unjudged([]*history.Run{shard}), "terminal"), "1 of 3 shards", "`overload report` judges")
}

func TestAPlanThatCouldNotRun(t *testing.T) {
	t.Parallel()
	for queue, want := range map[int]assert.Verdict{16: assert.Inconclusive, sim.Unlimited: assert.Fail} {
		r := of(surge(queue, threeChecks...))
		r.CouldNotRun("orders", errors.New("it did not start:\nport in use"))
		if got := r.Verdict(); got != want {
			t.Errorf("verdict %s, want %s", got, want)
		}
		for format := range formats {
			wantWords(t, written(t, r, format), "could not run", "port in use")
		}
	}
	if got := of().Verdict(); got != assert.Inconclusive {
		t.Errorf("no runs at all gave %s", got)
	}
}

func TestAServiceThatExitedFailsARunWithNoChecks(t *testing.T) {
	t.Parallel()
	run := surge(16)
	run.Exits = []history.Exit{{Service: "orders", At: 3000 * ms, Status: "signal: killed"}}
	r := of(run)
	if r.Verdict() != assert.Fail {
		t.Errorf("verdict %s", r.Verdict())
	}
	for format := range formats {
		wantWords(t, written(t, r, format), "orders exited 3s into the run")
	}
}

func TestEvidenceThatJSONCannotHold(t *testing.T) {
	t.Parallel()
	result := assert.Result{Check: "x", Verdict: assert.Fail, Evidence: map[string]float64{"a": math.Inf(1), "b": math.NaN(), "c": 2}}
	r := &Report{runs: []*figures.Run{figures.NewRun(surge(16), assert.Judgement{Verdict: assert.Fail, Phases: [][]assert.Result{nil, {result}}})}}
	wantWords(t, decoded(t, r).Get("runs.0.phases.1.checks.0.evidence").Raw, `{ "c": 2 }`)
}

func TestAProbeInEveryFormat(t *testing.T) {
	t.Parallel()
	r := probed()
	for _, format := range []string{"terminal", "markdown", "html", "junit"} {
		wantWords(t, written(t, r, format), "BOUNDED", "It holds 18 requests. It rejects the rest.", "Shorten the queue.", "98/s (90/s to 106/s)", "184ms")
	}
	if doc := decoded(t, r); doc.Get("behaviour").String() != "bounded" || doc.Get("verdict").Exists() {
		t.Errorf("not the probe's own JSON: %s", doc.Raw)
	}
	r.runs[0].Probe.Behaviour = ""
	wantWords(t, written(t, r, "terminal"), "UNKNOWN the probe could not tell")
}
