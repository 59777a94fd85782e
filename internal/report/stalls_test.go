package report

import (
	"strings"
	"testing"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/report/figures"
)

func TestStallsAreToldOnlyWhereTheyCouldMatter(t *testing.T) {
	t.Parallel()
	const passes, lacksSamples = "ok.count > 0", "degraded.p99 < 1s"
	for name, c := range map[string]struct {
		longest, all time.Duration
		shards       *history.Shards
		check        string
		told         bool
	}{
		"noise":                      {9 * ms, 400 * ms, nil, passes, false},
		"one just under the limit":   {49 * ms, 400 * ms, nil, passes, false},
		"one long stall":             {50 * ms, 50 * ms, nil, passes, true},
		"much of the run":            {9 * ms, 2 * time.Second, nil, passes, true},
		"the noise of three shards":  {9 * ms, 2 * time.Second, &history.Shards{Of: 3, Have: []int{1, 2, 3}}, passes, false},
		"an inconclusive check":      {9 * ms, 400 * ms, nil, lacksSamples, true},
		"too little to explain that": {9 * ms, 20 * ms, nil, lacksSamples, false},
		"a missing shard":            {9 * ms, 400 * ms, &history.Shards{Of: 3, Have: []int{1}}, passes, false},
	} {
		run := surge(16, c.check)
		run.Stalls, run.Stalled, run.Shards = []history.Span{{From: time.Second, To: time.Second + c.longest}}, c.all, c.shards
		r := of(run)
		if told := strings.Contains(written(t, r, "terminal"), "stood still"); told != c.told {
			t.Errorf("%s: told is %v", name, told)
		}
		if r.runs[0].Stalled != figures.Millis(c.all) {
			t.Errorf("%s: JSON has %s", name, r.runs[0].Stalled)
		}
	}
}
