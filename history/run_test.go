package history

import (
	"testing"
	"time"
)

func TestTimeoutOf(t *testing.T) {
	run := &Run{Timeout: 5, Requests: []string{"a", "b"}, Timeouts: map[string]time.Duration{"a": 1}}
	if a, b, all := run.TimeoutOf("a"), run.TimeoutOf("b"), run.TimeoutOf(""); a != 1 || b != 5 || all != 5 {
		t.Errorf("got %d, %d and %d", a, b, all)
	}
	if run.Timeouts["b"] = 2; run.TimeoutOf("") != 2 {
		t.Errorf("no request has the plan's timeout, yet the longest is %d", run.TimeoutOf(""))
	}
}
