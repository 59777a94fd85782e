//go:build unix

package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/overload/overload/assert"
)

// judged is a quiet trial of the named scenario with those verdicts.
func judged(t *testing.T, slug string, verdicts ...assert.Verdict) *trial {
	t.Helper()
	trial, err := trialOf(slug + ".quiet.1")
	if err != nil {
		t.Fatal(err)
	}
	for _, v := range verdicts {
		trial.results = append(trial.results, result{Verdict: v})
	}
	return trial
}

func TestMissesAreCountedOverTheChecksThatCouldHaveGivenOne(t *testing.T) {
	var out strings.Builder
	met := summarise(&out, []*trial{
		judged(t, "lab-unbounded-sheds-30", assert.Pass, assert.Inconclusive, assert.Inconclusive), // right: fail, inconclusive, fail
		judged(t, "lab-never-saturated", assert.Fail, assert.Inconclusive, assert.Inconclusive),
	}, []condition{quiet})
	for _, want := range []string{
		"| lab, unbounded, sheds 30% | 1 | 1 of 3 | 0 of 1 | 1 of 2 |",
		"| lab, never saturated | 1 | 0 of 3 | 1 of 3 | – |",
		"| all | 2 | 1 of 6 | 1 of 4 | 1 of 2 |",
		"inconclusive check: 1 of 2",
	} {
		if met || !strings.Contains(out.String(), want) {
			t.Errorf("met is %v, want false and %q in:\n%s", met, want, &out)
		}
	}
}

func TestOneQuietRunInTwentyMayBeInconclusive(t *testing.T) {
	right := judged(t, "lab-200ms-deadline", assert.Pass, assert.Fail)
	undecided := judged(t, "lab-200ms-deadline", assert.Pass, assert.Inconclusive)
	for others, want := range map[int]bool{19: true, 18: false} {
		if got := summarise(&strings.Builder{}, append(slices.Repeat([]*trial{right}, others), undecided), nil); got != want {
			t.Errorf("1 of %d: met is %v", others+1, got)
		}
	}
}

func TestAKeptRunIsKnownByItsName(t *testing.T) {
	for _, s := range scenarios() {
		stem := (&trial{scenario: s, condition: stopped, seed: 7}).stem()
		if got, err := trialOf(stem); err != nil || got.name != s.name || got.condition != stopped || got.seed != 7 {
			t.Errorf("%s is read as %+v, %v", stem, got, err)
		}
	}
	for _, stem := range []string{"7", "nothing.quiet.7", "lab-bounded.loud.7", "lab-bounded.quiet.7.copy"} {
		if _, err := trialOf(stem); err == nil {
			t.Errorf("%s was accepted", stem)
		}
	}
}

func TestCPUBoundServicesHaveTheCoresToThemselves(t *testing.T) {
	for _, c := range allConditions {
		var runs int
		for _, batch := range (study{rounds: 1, parallel: 4}).batches(scenarios(), c, 1) {
			if slices.ContainsFunc(batch, func(t *trial) bool { return t.cpuBound }) {
				if runs++; len(batch) > 1 {
					t.Errorf("%s: one runs in a batch of %d", c, len(batch))
				}
			}
		}
		if (runs == 0) != (c == busy) {
			t.Errorf("%s has %d CPU-bound runs", c, runs)
		}
	}
}
