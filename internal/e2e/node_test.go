package e2e

import (
	"strings"
	"testing"

	"github.com/overload/overload/internal/testserver"
)

// TestNode tries each check on services that share no code with ours, and use opossum, async-retry and p-limit.
func TestNode(t *testing.T) {
	t.Parallel()
	testserver.Require(t, testserver.Node("caller.js"))
	for _, c := range []struct{ plan, set, want, says string }{
		{"timeouts", "response_timeout=100", "pass | fail", ""},
		{"timeouts", "connect_timeout=100", "fail | pass", ""},

		// max, then backoff, then jitter
		{"retries", "factor=4 jitter=true", "pass pass pass", ""},
		{"retries", "factor=12 jitter=false", "pass pass fail", ""}, // only a long gap is plainly steady on a busy machine
		// The library sorts its random waits, so with jitter even a factor of 1 makes them grow.
		{"retries", "factor=1 attempts=5 judge_jitter=false", "fail fail pass", ""},

		{"breaker", "breaker=500", "pass pass", ""},
		{"breaker", "breaker=0", "fail inconclusive", "no breaker was seen to open"},
		{"breaker", "breaker=60000", "pass fail", ""},

		{"limit", "limit=correct", "pass", ""},
		{"limit", "limit=per-connection", "fail", ""},
		{"limit", "limit=wakes-all", "fail", ""},

		{"recovers", "queue=-1", "fail", ""},
		{"recovers", "queue=16", "pass", ""},

		{"gauge", "queue=-1", "fail", ""},
		{"gauge", "queue=32", "pass", ""},

		{"fallback", "", "pass pass", ""},
		{"past-proxy", "", "inconclusive inconclusive", "no traffic"},
	} {
		t.Run(strings.TrimSpace(c.plan+" "+c.set), func(t *testing.T) {
			t.Parallel()
			args := []string{"run", testPlan("node-" + c.plan + ".yaml")}
			for set := range strings.FieldsSeq(c.set) {
				args = append(args, "--set", set)
			}
			expect(t, c.want, args...).mustSay(t, c.says)
		})
	}
}
