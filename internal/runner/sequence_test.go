package runner

import (
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"
)

func TestNoValueComesTwice(t *testing.T) {
	t.Parallel()
	var mu, worker sync.Mutex
	seen := map[string]int{}
	p := against(t, func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		for _, name := range []string{"Seq", "Random", "Id"} {
			seen[name+" "+r.Header.Get(name)]++
		}
		mu.Unlock()
		if !worker.TryLock() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		defer worker.Unlock()
		time.Sleep(10 * time.Millisecond)
	}, `proxies: {unused: {upstream: "127.0.0.1:1", protocol: http, correlate: Id}}
requests: {a: {headers: {Seq: "${seq}", Random: "${random}"}}}
phases:
  - {rate: 1x capacity, duration: 200ms}
  - {burst: 5, compare: {a: , b: }}
`)
	runs := mustRun(t, p, Options{Seed: 7})
	mu.Lock()
	defer mu.Unlock()
	for value, n := range seen {
		if n > 1 {
			t.Fatalf("%s came %d times", value, n)
		}
	}
	first := runs[1].Phases[0]
	if planned := runs[1].Planned; len(planned[0]) != 1 || planned[0][0] > first.Scheduled() || planned[0][0] < first.Scheduled()-1 {
		t.Errorf("%v were planned, and %d fell due", planned, first.Scheduled())
	}
}

func TestPlannedGoesByWeight(t *testing.T) {
	p := mustRead(t, `target: http://127.0.0.1:1
requests: {a: {weight: 3}, b: }
phases: [{rate: 0/s..40/s, duration: 2s}, {burst: 8}, {rate: 2x capacity, duration: 1s}]
`)
	if got, want := p.Skeleton(p.Variants[0]).Planned, [][]int64{{30, 10}, {6, 2}, nil}; !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %v, want %v", got, want)
	}
}
