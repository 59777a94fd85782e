package assert_test

import (
	"testing"
	"time"

	"github.com/overload/overload/history"
)

// A gRPC service that passes on DEADLINE_EXCEEDED has answered, though the outcome is a timeout.
func TestADeadlineOfTheServicesOwn(t *testing.T) {
	exceeded := func(f fate) fate {
		f.outcome, f.cause, f.ownDeadline = history.Timeout, "DEADLINE_EXCEEDED", true
		return f
	}
	answered := exceeded(fate{took: 300 * ms})
	const givesUp = "gives_up: {proxy: db, within: 500ms}"
	tell(t,
		story{"under a black hole", givesUp, pass, "within 300ms", []act{calm, {fault: "blackhole", each: always(answered)}}},
		story{"under a hang", givesUp, pass, "closed", []act{calm, {fault: "hang", each: always(exceeded(hangs(history.Failed, 300*ms, 295*ms)))}}},
		story{"that is too long", givesUp, fail, "took over 500ms", []act{calm, {fault: "blackhole", each: always(exceeded(fate{took: 1400 * ms}))}}},
		story{"has a latency", "all.max <= 1s", pass, "300ms", []act{{each: every(3, answered, healthy)}}},
		story{"counts as a timeout", "timeout.count == 0", fail, "100", []act{{each: every(3, answered, healthy)}}},
		story{"on its queue", "queue_bounded", unsure, "list DEADLINE_EXCEEDED under rejections", []act{calm, {each: every(3, fate{took: 300 * ms}, answered)}}},
		story{"beside ours", "all.max <= 3s", unsure, "150 requests timed out", []act{{each: until(time.Second+500*ms, answered, timedOut)}}},
	)
}
