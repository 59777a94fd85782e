package e2e

import (
	"testing"
	"time"

	"github.com/overload/overload/internal/lab"
	"github.com/overload/overload/internal/testserver"
)

const ms = time.Millisecond

// These two have the most load and the finest timing, so they run before the parallel tests.
func TestTextbookQueue(t *testing.T) {
	p := expect(t, "pass pass pass", "run", testPlan("textbook.yaml"), "--set", "queue=16").last(0)
	between(t, "held", p.Checks[0].Evidence["held"], 16, 19)
	between(t, "ok p50", p.Outcomes["ok"].P50, 35, 45)
	// A rejection takes no work, so the slowest one measures the machine's longest pause.
	between(t, "ok p99", p.Outcomes["ok"].P99, 37, 45+2*p.Outcomes["rejected"].Max)
}

func TestTextbookQueueWithNoLimit(t *testing.T) {
	expect(t, "fail fail fail", "run", testPlan("textbook.yaml"))
}

func TestBurstOnThreeWorkers(t *testing.T) {
	t.Parallel()
	expect(t, "pass pass", "run", testPlan("burst.yaml"))
}

func TestBackpressurePlanNeedsOnlyATarget(t *testing.T) {
	t.Parallel()
	for want, slots := range map[string]int{"pass pass pass": 16, "fail fail fail": -1} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			expectOf(t, want, func() *report {
				// Each try has its own server, which has no backlog from the last.
				node := testserver.Start(t, testserver.NodeQueue(2, slots, 20*ms))
				// The other settings only shorten the test, and make room for a busy machine.
				return execute(t, command(t, "run", repoFile("plans/backpressure.yaml"), "--target", node.URL,
					"--set", "duration=4s", "--set", "rejected_p99=200ms"))
			}).mustExitAs(t, want)
		})
	}
}

func TestNginxLimitConn(t *testing.T) {
	t.Parallel()
	upstream := serve(t, lab.Config{Workers: 4, ServiceTime: 40 * ms, Queue: lab.Unbounded})
	nginx := testserver.Start(t, testserver.NginxLimitConn(upstream, 20))
	p := expect(t, "pass pass pass", "run", testPlan("surge.yaml"), "--target", nginx.URL).last(0)
	between(t, "held", p.Checks[0].Evidence["held"], 18, 22)
}

// haproxy lets four requests of 40ms through at once, which is 100 a second.
func haproxy(t *testing.T, timeoutQueue time.Duration) *testserver.Server {
	upstream := serve(t, lab.Config{Workers: 100, ServiceTime: 40 * ms})
	return testserver.Start(t, testserver.HAProxyQueue(upstream, 4, timeoutQueue))
}

func TestHAProxyLongTimeoutQueue(t *testing.T) {
	t.Parallel()
	expect(t, "fail fail fail", "run", testPlan("surge.yaml"), "--target", haproxy(t, 30*time.Second).URL)
}

func TestHAProxyShortTimeoutQueue(t *testing.T) {
	t.Parallel()
	p := expect(t, "pass fail pass", "run", testPlan("surge.yaml"), "--target", haproxy(t, 200*ms).URL).last(0)
	between(t, "rejected p50", p.Outcomes["rejected"].P50, 195, 300)
}
