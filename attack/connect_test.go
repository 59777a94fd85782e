package attack

import (
	"context"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyAnAttemptThatConnectedHasAConnectTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := simulated(t, get("http://127.0.0.1/"), okAfter(30*ms))
		dial := r.dial
		r.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			time.Sleep(7 * ms)
			return dial(ctx, network, address)
		}
		run := r.oneByOne(2, 0).want(counts{"ok 200": 2})
		if first, second := r.attempts[0].Connect, r.attempts[1].Connect; first != 7*ms || second != 0 || run.Phases[0].Connect != 7*ms {
			t.Errorf("connects of %v and %v, and %v for the phase", first, second, run.Phases[0].Connect)
		}
	})
}
