package assert_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/sim"
)

var (
	runs      = flag.Int("runs", 60, "simulated runs of each kind in TestAccuracy")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first of them")
	explain   = flag.Bool("explain", false, "log why the first check of a plain run was inconclusive")
)

func judgeIn(run *history.Run, phase int) []assert.Result {
	return assert.Judge([]*history.Run{run})[0].Phases[phase]
}

func judgeTrial(trial sim.Trial) []assert.Result { return judgeIn(trial.Run, len(trial.Run.Phases)-1) }

// score counts runs, for one check.
type score struct{ runs, mayNotPass, wrongPasses, mayNotFail, wrongFails, plain, undecided, early int }

// add counts a run once, however many claims it makes of the check. The first of them stands for being decided.
func (s *score) add(trial sim.Trial, results []assert.Result, name string) {
	count := func(n *int, holds func(sim.Claim, assert.Verdict) bool) {
		for i, c := range trial.Claims {
			if c.Name() == name && holds(c, results[i].Verdict) {
				*n++
				return
			}
		}
	}
	s.runs++
	count(&s.mayNotPass, func(c sim.Claim, _ assert.Verdict) bool { return c.NoPass })
	count(&s.wrongPasses, func(c sim.Claim, v assert.Verdict) bool { return c.NoPass && v == assert.Pass })
	count(&s.mayNotFail, func(c sim.Claim, _ assert.Verdict) bool { return c.NoFail })
	count(&s.wrongFails, func(c sim.Claim, v assert.Verdict) bool { return c.NoFail && v == assert.Fail })
	first := slices.IndexFunc(trial.Claims, func(c sim.Claim) bool { return c.Name() == name })
	if c := trial.Claims[first]; trial.Plain && c.NoPass != c.NoFail {
		if s.plain++; results[first].Verdict == assert.Inconclusive {
			s.undecided++
			if trial.Early {
				s.early++
			}
		}
	}
}

// TestAccuracy feeds the real checks with histories of known truth. docs/accuracy.md has the long run.
func TestAccuracy(t *testing.T) {
	if testing.Short() {
		t.Skip("a long simulation")
	}
	for kind, draw := range sim.Kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			scores := map[string]*score{}
			for seed := *firstSeed; seed < *firstSeed+uint64(*runs); seed++ {
				trial := draw(seed)
				results, counted := judgeTrial(trial), map[string]bool{}
				for i, c := range trial.Claims {
					r := results[i]
					undecided := *explain && i == 0 && trial.Plain && c.NoPass != c.NoFail && r.Verdict == assert.Inconclusive
					if c.NoPass && r.Verdict == assert.Pass || c.NoFail && r.Verdict == assert.Fail || undecided {
						t.Logf("seed %d (%s), may pass %t: %s is %s: %s", seed, strings.Join(trial.Parts, ", "), !c.NoPass, c.Check, r.Verdict, r.Message)
					}
					if scores[c.Name()] == nil {
						scores[c.Name()] = &score{}
					}
					if !counted[c.Name()] {
						counted[c.Name()] = true
						scores[c.Name()].add(trial, results, c.Name())
					}
				}
			}
			for _, name := range slices.Sorted(maps.Keys(scores)) {
				s := scores[name]
				fmt.Fprintf(t.Output(), "| `%s` | %d | %d of %d | %d of %d | %d of %d | %d |\n", name, s.runs, s.wrongPasses, s.mayNotPass, s.wrongFails, s.mayNotFail, s.undecided, s.plain, s.early)
				if s.wrongPasses > 0 || s.wrongFails > s.mayNotFail/1000 {
					t.Errorf("%s: %d wrong passes and %d wrong fails", name, s.wrongPasses, s.wrongFails)
				}
				// A check that never decides is never wrong, so that must not be the way to pass.
				if name == "queue_bounded" && s.undecided > max(s.plain/20, 2) {
					t.Errorf("%d of %d plain runs were inconclusive", s.undecided, s.plain)
				}
			}
		})
	}
}
