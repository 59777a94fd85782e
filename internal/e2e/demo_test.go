package e2e

import (
	"testing"

	"github.com/overload/overload/internal/demos"
)

// shown holds, for each demo, the verdict of every check and the figures that it is there to show.
var shown = map[string]struct {
	verdicts string
	figures  func(*testing.T, *report)
}{
	"queue": {"pass pass pass | fail fail fail", nil},
	"dead-vs-slow": {"pass | fail | fail | pass | pass | pass", func(t *testing.T, r *report) {
		for run := 1; run <= 2; run++ {
			between(t, "ok under "+r.Runs[run].Variant, float64(r.last(run).Outcomes["ok"].Count), 0, 100)
		}
	}},
	"timeouts": {"fail | fail | pass | pass", nil},
	"retries":  {"fail | pass", func(t *testing.T, r *report) { r.mustSay(t, "27 calls") }},
	"breaker":  {"fail inconclusive | pass pass", nil},
	"fallback": {"pass fail | pass pass", func(t *testing.T, r *report) {
		if p := r.last(1); p.Outcomes["degraded"].Count != p.Scheduled {
			t.Errorf("behind a fallback: %+v, want all degraded", p.Outcomes)
		}
	}},
	"hidden-queue": {"pass fail | pass pass", nil},
	"retry-storm":  {"fail | pass", nil},
	"slow-body":    {"fail | pass", nil},
	"retry-after":  {"fail | pass", nil},
	"retry-budget": {"fail | pass", nil},
	"half-open":    {"fail | pass", nil},
	"abandoned":    {"fail | pass", nil},
	"deploy":       {"fail pass | pass pass", nil},
	"health":       {"fail | pass", nil},
	"leak":         {"pass fail | pass pass", nil},
	"blip":         {"pass fail | pass pass", nil},
	"grpc":         {"fail fail fail | pass pass pass", func(t *testing.T, r *report) { r.mustSay(t, "RESOURCE_EXHAUSTED") }},
	"stream":       {"fail fail pass | pass pass pass", func(t *testing.T, r *report) { r.mustSay(t, "ok first event") }},
}

func TestDemos(t *testing.T) {
	t.Parallel()
	for i, demo := range demos.All() {
		t.Run(demo.Name, func(t *testing.T) {
			t.Parallel()
			want, known := shown[demo.Name]
			if !known {
				t.Fatal("add this demo's verdicts to the table")
			}
			args := []string{"demo", demo.Name}
			if i == 0 {
				args = args[:1]
			}
			if r := expect(t, want.verdicts, args...); want.figures != nil {
				want.figures(t, r)
			}
		})
	}
}

func TestOneTimeoutIsNotEnough(t *testing.T) {
	t.Parallel()
	// The variants are hang, then blackhole: connect.
	for set, want := range map[string]string{"response_timeout": "pass | fail", "connect_timeout": "fail | pass"} {
		t.Run(set, func(t *testing.T) {
			t.Parallel()
			expect(t, want, "run", repoFile("plans/timeouts.yaml"), "--set", set+"=100ms")
		})
	}
}
