package faults

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/overload/overload/internal/timer"
)

func TestIdleTimersAreClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c clock
		defer c.close()
		held := c.borrow()
		defer c.giveBack(held)
		for range 2 {
			var lent []*timer.Timer
			for one := c.borrow(); one != nil; one = c.borrow() {
				lent = append(lent, one)
			}
			for _, one := range lent {
				c.giveBack(one)
			}
			time.Sleep(keepIdle)
			synctest.Wait()
			c.mu.Lock()
			if len(lent) != maxTimers-1 || len(c.idle) != 0 || c.made != 1 {
				t.Errorf("of %d more that were lent, %d are idle; %d are open, want the one in use", len(lent), len(c.idle), c.made)
			}
			c.mu.Unlock()
		}
	})
}
