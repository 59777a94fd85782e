package report

import (
	"strings"
	"testing"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/sim"
)

func deployed() *history.Run {
	config := sim.Config{Service: sim.Service{Workers: 100, Time: 300 * time.Millisecond}, Shutdown: sim.Shutdown{Waits: true}}
	run := sim.Run(config, sim.Phase{Name: "calm", Rate: 50, Duration: 2 * time.Second, Checks: []string{"ok.rate >= 0.5x capacity"}},
		sim.Phase{Name: "deploy", Rate: 50, Duration: 2 * time.Second, Signal: true, Checks: []string{"ok.share >= 99% per 1s"}})
	run.Capacity, run.Signals[0].Back = 60, run.Phases[1].End
	return run
}

func TestThePageMarksSignalsAndLimits(t *testing.T) {
	t.Parallel()
	r := of(deployed())
	page := written(t, r, "html")
	for _, want := range []string{"TERM to api", "TERM api", "api exited", "api restarted", "0.5× capacity", "worst window"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	if got := decoded(t, r).Get("runs.0.phases.1.signals.0.[service,signal,at_ms]").Raw; got != `["api","TERM",2000]` {
		t.Errorf("JSON has %s", got)
	}
}
