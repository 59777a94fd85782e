package report

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/probe"
)

// The file holds real runs against lab. It stands for users' files, so it is never written again.
func TestSavedRunsKeepTheirVerdicts(t *testing.T) {
	t.Parallel()
	file, err := os.Open("testdata/format-1.history")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	runs, err := history.Read(file)
	if err != nil {
		t.Fatal(err)
	}
	r := New(runs)
	var got []string
	for _, run := range r.runs {
		ok := run.Phases[len(run.Phases)-1].Outcomes[history.OK]
		line := fmt.Sprintf("%s: %d ok, p99 %s", run.Title(), ok.Count, ok.P99)
		for _, c := range run.AllChecks() {
			line += " " + string(c.Verdict)
		}
		got = append(got, line)
	}
	want := []string{
		"queue: 516 ok, p99 180ms pass pass pass",
		"hidden-queue: 900 ok, p99 3.06ms pass fail",
		"dead-vs-slow [dead]: 200 ok, p99 12ms pass",
		"dead-vs-slow [slow]: 29 ok, p99 13ms fail",
		"dead-vs-slow [gone]: 29 ok, p99 12ms fail",
		"probe: 1 ok, p99 30.3ms",
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got  %q\nwant %q", got, want)
	}
	if found := r.runs[5].Probe.Behaviour; found != probe.Bounded {
		t.Errorf("the probe found %q", found)
	}
	for format := range formats {
		wantWords(t, written(t, r, format), "gauge waiting reached 598")
	}
}
