package attack

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

const (
	maxRate     = 10_000_000
	maxBurst    = 10_000_000
	maxDuration = 10_000 * time.Hour
)

// Load is the schedule of one phase: a rate for a duration, or a burst. With
// neither a rate nor a burst it is a pause.
type Load struct {
	Rate     float64 // requests per second
	Ramp     bool    // the rate moves evenly from Rate to EndRate
	EndRate  float64
	Poisson  bool // requests are spaced at random, at that rate on average
	Burst    int  // this many requests are all due at the start
	Duration time.Duration

	// Rates, in place of Rate, gives requests a schedule each. One that is left out
	// is not sent. It is a pointer so that loads can be compared.
	Rates   *Rates
	Abandon Abandon
}

// Rates has a rate for each request, by its name.
type Rates map[string]Ramp

// Ramp is a rate that moves evenly, in requests per second. A steady one ends where it begins.
type Ramp struct{ From, To float64 }

// Abandon makes callers hang up if their reply is not whole in time. The zero value never does.
type Abandon struct {
	After time.Duration // from when the attempt began; no use unless it is under the timeout
	Share float64       // of the requests, up to 1; 0 means all
}

func (l Load) rates() Rates {
	if l.Rates == nil {
		return nil
	}
	return *l.Rates
}

// of is the schedule of a request with a rate of its own.
func (l Load) of(request string) Load {
	own := l.rates()[request]
	return Load{Rate: own.From, Ramp: true, EndRate: own.To, Poisson: l.Poisson, Duration: l.Duration}
}

// Validate reports what is wrong with the load.
func (l Load) Validate() error {
	for name := range l.rates() {
		if err := l.of(name).Validate(); err != nil {
			return fmt.Errorf("request %q: %w", name, err)
		}
	}
	for _, rate := range []float64{l.Rate, l.EndRate} {
		if math.IsNaN(rate) || rate < 0 || rate > maxRate {
			return fmt.Errorf("rate %.0f/s is not from 0/s to 10,000,000/s", rate)
		}
	}
	switch {
	case l.Rates != nil && (l.Burst > 0 || l.peak() > 0):
		return errors.New("a rate for each request takes the place of one rate or a burst: drop one of the two")
	case l.Abandon.After < 0 || !(l.Abandon.Share >= 0 && l.Abandon.Share <= 1):
		return errors.New("abandon needs a time that is not negative, and a share from 0 to 1")
	case l.Burst < 0 || l.Burst > maxBurst:
		return fmt.Errorf("burst %d is not from 1 to 10,000,000", l.Burst)
	case l.Duration < 0 || l.Duration > maxDuration:
		return fmt.Errorf("duration %v is not from 0s to 10000h", l.Duration)
	case l.Burst > 0 && (l.Rate > 0 || l.Ramp || l.Poisson):
		return errors.New("a burst is due all at once, so it takes no rate and no arrivals")
	case !l.Ramp && l.EndRate != 0 && l.EndRate != l.Rate:
		return errors.New("the load has an end rate, yet is not a ramp")
	case l.peak() > 0 && l.Duration == 0:
		return errors.New("a rate needs a duration, such as 10s")
	}
	return nil
}

func (l Load) endRate() float64 {
	if l.Ramp {
		return l.EndRate
	}
	return l.Rate
}

func (l Load) peak() float64 { return max(l.Rate, l.endRate()) }

// total is the number of requests that are dealt by weight, which for Poisson arrivals is only the mean.
func (l Load) total() float64 {
	return float64(l.Burst) + (l.Rate+l.endRate())/2*l.Duration.Seconds()
}

// Planned is how many of each of the requests are expected to fall due, in all shards together.
func (l Load) Planned(requests []Request) []int64 {
	planned := make([]int64, len(requests))
	for i, p := range l.parts(requests) {
		planned[i] = int64(math.Round(p.total))
	}
	return planned
}

// part is what a load asks of one request.
type part struct{ peak, total float64 }

func (l Load) parts(requests []Request) []part {
	weights := 0
	for _, r := range requests {
		weights += max(r.Weight, 1)
	}
	parts := make([]part, len(requests))
	for i, r := range requests {
		share, own := float64(max(r.Weight, 1))/float64(weights), l.of(r.Name)
		parts[i] = part{l.peak()*share + own.peak(), l.total()*share + own.total()}
	}
	return parts
}

// arrivals steps through the due times of a load. Each is worked out afresh from
// the number of requests before it, so no rounding builds up over a long phase.
type arrivals struct {
	rate, slope float64
	total       float64
	position    float64    // the area under the rate up to the next request
	random      *rand.Rand // nil for even spacing
}

func newArrivals(l Load, seed uint64, phase int) *arrivals {
	// Without the margin, 1.1/s for 100s comes to a hair over 110 and gains a request.
	a := &arrivals{rate: l.Rate, total: l.total() * (1 - 1e-15)}
	if l.Ramp && l.Duration > 0 {
		a.slope = (l.EndRate - l.Rate) / l.Duration.Seconds()
	}
	if l.Poisson {
		a.random = rand.New(rand.NewPCG(scramble(seed), scramble(uint64(phase)+1)))
		a.position = a.random.ExpFloat64()
	}
	return a
}

// next gives the time from the start of the phase at which the next request is due.
func (a *arrivals) next() (due time.Duration, ok bool) {
	n := a.position
	if n >= a.total {
		return 0, false
	}
	if a.random != nil {
		a.position += a.random.ExpFloat64()
	} else {
		a.position++
	}
	// n = rate×t + slope×t²/2, solved in the form that holds for a slope of 0 too.
	rates := a.rate + math.Sqrt(max(a.rate*a.rate+2*a.slope*n, 0))
	if rates == 0 {
		return 0, true
	}
	return time.Duration(math.Round(2 * n / rates * float64(time.Second))), true
}
