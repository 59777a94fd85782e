package queueing

import (
	"testing"
	"time"

	"github.com/overload/overload/history"
)

func TestPopulationsNeedAWideGap(t *testing.T) {
	// Hits take up to 3.4ms, and misses from so long.
	for miss, want := range map[time.Duration]bool{17 * time.Millisecond: true, 9 * time.Millisecond: false} {
		var h history.Histogram
		for i := range time.Duration(30) {
			h.Record(500*time.Microsecond + i*100*time.Microsecond)
			h.Record(miss + i*time.Millisecond)
		}
		if split, found := populations(h); found != want {
			t.Errorf("with misses from %v: found is %t, at %v", miss, found, split)
		}
	}
}
