package report

import (
	"strings"
	"testing"
	"time"

	"github.com/overload/overload/history"
)

// impatient has callers of detail who leave, and a timeout of its own for list.
func impatient() *history.Run {
	run := variant("", "latency", answer{outcome: history.Abandoned, after: 77 * ms}, answer{outcome: history.Timeout, after: 300 * ms})
	run.Timeouts = map[string]time.Duration{"list": 300 * ms}
	return run
}

func TestOurOwnLimitsAreNotShownAsLatency(t *testing.T) {
	r := of(impatient())
	for _, format := range []string{"terminal", "markdown", "html"} {
		out := written(t, r, format)
		if wantWords(t, out, "abandoned"); strings.Contains(out, "77ms") {
			t.Errorf("%s gives the time after which we hung up as a latency", format)
		}
	}
	wantWords(t, written(t, r, "terminal"), "timeout 1s (list 300ms)")
	wantWords(t, written(t, r, "html"), "our timeout 300ms")
	wantWords(t, written(t, of(variant("", "latency", answer{outcome: history.Abandoned, after: 77 * ms}, quick)), "html"), "that we abandoned")
}
