package assert_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/overload/overload/internal/sim"
)

// TestBoundaries holds the verdicts of simulated runs that each lie near one tuning number. A verdict
// here may be changed on purpose, if the simulator does not call the new one wrong.
func TestBoundaries(t *testing.T) {
	table, err := os.ReadFile("testdata/boundaries.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(table)) {
		var kind, want string
		var seed uint64
		var claim int
		if _, err := fmt.Sscan(line, &kind, &seed, &claim, &want); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		trial := sim.Kinds[kind](seed)
		r, c := judgeTrial(trial)[claim], trial.Claims[claim]
		if string(r.Verdict) != want || c.NoPass && r.Verdict == pass || c.NoFail && r.Verdict == fail {
			t.Errorf("%s%q: %s is %s: %s", line, trial.Parts, c.Check, r.Verdict, r.Message)
		}
	}
}
