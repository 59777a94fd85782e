package lab

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestLatenessDoesNotAddUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const jobs, each, late = 16, 2300 * time.Microsecond, time.Millisecond
		s, err := New(Config{ServiceTime: each, Queue: Unbounded, Simulated: true})
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		began := time.Now()
		var queued []*job
		for range jobs {
			queued = append(queued, s.pool.admit(t.Context(), task{}))
		}
		for _, j := range queued {
			time.Sleep(late)
			s.work(t.Context(), j, task{})
		}
		if got := time.Since(began); got != jobs*each {
			t.Errorf("%d jobs took %s, want %s", jobs, got, jobs*each)
		}
	})
}
