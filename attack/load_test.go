package attack

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

func dueTimes(l Load, seed uint64) (times []time.Duration) {
	for a := newArrivals(l, seed, 0); ; {
		due, ok := a.next()
		if !ok {
			return times
		}
		times = append(times, due)
	}
}

func TestArrivals(t *testing.T) {
	for _, c := range []struct {
		load             Load
		count, firstHalf int
	}{
		{Load{Rate: 300, Duration: 10 * time.Second}, 3000, 1500},
		{Load{Rate: 1.1, Duration: 100 * time.Second}, 110, 55},
		{Load{Rate: 100.0 / 60, Duration: 3 * time.Minute}, 300, 150},
		{Load{Rate: 0.5, Duration: 3 * time.Second}, 2, 1},
		{Load{Rate: 70_000, Duration: 10 * time.Second}, 700_000, 350_000},
		{Load{Ramp: true, EndRate: 400, Duration: 10 * time.Second}, 2000, 500},
		{Load{Ramp: true, Rate: 400, Duration: 10 * time.Second}, 2000, 1500},
		{Load{Burst: 10, Duration: time.Second}, 10, 10},
		{Load{Duration: time.Second}, 0, 0},
	} {
		times := dueTimes(c.load, 0)
		half, _ := slices.BinarySearch(times, c.load.Duration/2)
		if len(times) != c.count || half != c.firstHalf || !slices.IsSorted(times) {
			t.Errorf("%+v: %d requests, %d in the first half", c.load, len(times), half)
		}
		if len(times) > 0 && (times[0] != 0 || times[len(times)-1] >= c.load.Duration) {
			t.Errorf("%+v: from %v to %v", c.load, times[0], times[len(times)-1])
		}
	}
}

func TestConstantCountIsExact(t *testing.T) {
	for rate := 10; rate <= 3000; rate += 10 {
		for tenths := 1; tenths <= 30; tenths++ {
			if got := len(dueTimes(Load{Rate: float64(rate), Duration: time.Duration(tenths) * 100 * ms}, 0)); got != rate*tenths/10 {
				t.Fatalf("%d/s for %d00ms: %d requests", rate, tenths, got)
			}
		}
	}
}

func TestPoisson(t *testing.T) {
	load := Load{Rate: 1000, Duration: 100 * time.Second, Poisson: true}
	times := dueTimes(load, 1)
	long := 0
	for i := 1; i < len(times); i++ {
		if times[i]-times[i-1] > ms {
			long++
		}
	}
	if share := float64(long) / float64(len(times)); math.Abs(float64(len(times))-1e5) > 1500 || math.Abs(share-1/math.E) > 0.01 {
		t.Errorf("%d requests, with %.3f of the gaps over the mean", len(times), share)
	}
	if !slices.Equal(times, dueTimes(load, 1)) || slices.Equal(times, dueTimes(load, 2)) {
		t.Error("the seed does not decide the times")
	}
}

func TestBadLoads(t *testing.T) {
	for _, l := range []Load{
		{Rate: -1, Duration: ms}, {Rate: math.NaN(), Duration: ms}, {Rate: math.Inf(1), Duration: ms}, {Rate: 1},
		{Burst: -1}, {Burst: 1, Rate: 1, Duration: ms}, {Rate: 1, EndRate: 2, Duration: ms}, {Duration: -1},
	} {
		if l.Validate() == nil {
			t.Errorf("%+v is accepted", l)
		}
	}
}

func TestShardsTogetherSendWhatOneWould(t *testing.T) {
	sent := func(shard Shard) (lines []string) {
		synctest.Test(t, func(t *testing.T) {
			var mu sync.Mutex
			ids := map[string]string{}
			config := Config{Seed: 7, Shard: shard, Correlate: []string{"X-Id"}, Requests: []Request{
				{Name: "a", Weight: 3, Targets: []vegeta.Target{{URL: "http://127.0.0.1/a/${random}"}}},
				{Name: "b", Targets: []vegeta.Target{{URL: "http://127.0.0.1/b/${seq}"}, {URL: "http://127.0.0.1/c/${seq}"}}},
			}}
			r := simulated(t, config, answering(func(r *http.Request, _ string) string {
				mu.Lock()
				defer mu.Unlock()
				ids["http://127.0.0.1"+r.RequestURI] = r.Header.Get("X-Id")
				return replyOK
			}))
			start := time.Now()
			r.send(Load{Rate: 200, Duration: time.Second, Poisson: true}, Load{Burst: 10}, Load{Ramp: true, EndRate: 100, Duration: time.Second}).done()
			for _, a := range r.attempts {
				lines = append(lines, fmt.Sprint(a.Phase, a.Due.Sub(start), a.Request, a.URL, ids[a.URL], a.Outcome))
			}
		})
		return slices.Sorted(slices.Values(lines))
	}
	whole := sent(Shard{})
	var together []string
	for i := 1; i <= 3; i++ {
		part := sent(Shard{i, 3})
		if d := len(part) - len(whole)/3; d < 0 || d > 1 {
			t.Errorf("shard %d sent %d of %d", i, len(part), len(whole))
		}
		together = append(together, part...)
	}
	if slices.Sort(together); len(whole) < 200 || !slices.Equal(whole, together) {
		t.Errorf("one sent %d requests; the shards sent %d, or others", len(whole), len(together))
	}
}

func TestMixIsExactAndHasNoFixedOrder(t *testing.T) {
	all, err := compile(Config{Requests: []Request{
		{Name: "a", Weight: 3, Targets: []vegeta.Target{{URL: "http://h/"}}},
		{Name: "b", Targets: []vegeta.Target{{URL: "http://h/1"}, {URL: "http://h/2"}}},
	}}, messageRoom)
	if err != nil {
		t.Fatal(err)
	}
	m := newMix(all.requests, 1, new(Sequence))
	var turns string
	places := map[uint64]bool{}
	for range 400 {
		if next := m.next(mixed); next.request.Name == "b" {
			turns += next.path.fill(values{})
			places[next.seq%4] = true
		}
	}
	if turns != strings.Repeat("/1/2", 50) || len(places) != 4 {
		t.Errorf("b sent %s, in the places %v", turns, places)
	}
}
