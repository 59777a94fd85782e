package queueing

import (
	"math"
	"slices"
	"time"

	"github.com/overload/overload/history"
)

// ServiceTime is how long answers take that did not wait. It includes the network.
type ServiceTime struct {
	Mean        time.Duration
	Quick, Slow time.Duration // a quarter take less, and few take longer
	Least, Most time.Duration
	Spread      float64 // the standard deviation over the mean; 0 if they are all alike
	Samples     float64
	Stragglers  Stragglers
}

// ServiceTimeOf measures stretches in which a worker was nearly always free.
func ServiceTimeOf(light ...Stretch) ServiceTime {
	t := trimmed(light)
	if len(light) != 1 {
		return t
	}
	// What was trimmed as a pause is put back where it was none. A lone one may be the machine's doing.
	if own := light[0].Stragglers(t); len(own.Excess) > 1 {
		deviation := math.Hypot(t.Spread*t.Mean.Seconds(), math.Sqrt(own.Share)*own.Excess.Mean())
		t.Mean, t.Stragglers = min(t.Mean+own.Mean(), light[0].Served.Latency.Mean()), own
		t.Spread = deviation / t.Mean.Seconds()
	}
	return t
}

// trimmed leaves out the slowest few, as pauses make those.
func trimmed(light []Stretch) ServiceTime {
	var latency, net history.Histogram
	var stalled float64
	var most time.Duration // of all, as what was slow once may be so again
	for _, s := range light {
		seen, own := s.settledAnswers()
		latency.Merge(seen)
		net.Merge(own)
		most = max(most, s.Served.Net.Max())
		stalled += s.Stalled(Window{0, s.Buckets()}) / float64(len(light))
	}
	slow := unstalled(net.Percentile(100-100*Outliers), latency.Percentile(100-100*Outliers), stalled)
	t := ServiceTime{Least: latency.Percentile(0), Most: most, Quick: latency.Percentile(25), Slow: slow, Samples: float64(latency.Count())}
	// A busy machine only ever adds time. Where the quickest answers are alike and
	// the rest are within its pauses, the quickest are the service's own.
	if t.Mean = t.Quick; t.Quick <= alike(latency.Percentile(1)) && net.Percentile(50) <= alike(t.Quick)+min(t.Quick, Hiccup) &&
		net.Percentile(100-100*Outliers) <= alike(t.Quick)+2*Hiccup {
		return t
	}
	// One pause would inflate both moments. The middle eight tenths span over two deviations, even with an exponential's tail.
	deviation := min(latency.StdDev(), net.StdDev(), t.Slow-net.Percentile(100*Outliers))
	t.Mean = min(unstalled(net.Mean(), latency.Mean(), stalled), latency.Percentile(50)+deviation)
	t.Spread = Ratio(deviation, t.Mean)
	return t
}

// settledAnswers leaves out a third of the load that had surely more slow answers than the rest, as a cold start or a long pause makes.
func (s Stretch) settledAnswers() (latency, net history.Histogram) {
	slow := Slower(s.Served.Net.Percentile(50))
	var sixths [6]history.Histogram
	for i, b := range s.Served.Buckets[:s.Load().To] {
		if b.Disturbed == 0 && s.Stalled(Window{i, i + 2}) == 0 {
			sixths[6*i/s.Load().To].Merge(b.Latency)
		}
	}
	for _, from := range []int{0, 2, 4, 1, 3} { // a pause may fall across two thirds
		var third, rest history.Histogram
		for i, sixth := range sixths {
			if i == from || i == from+1 {
				third.Merge(sixth)
			} else {
				rest.Merge(sixth)
			}
		}
		if rarer(Ratio(rest.Over(slow), rest.Count()), Ratio(third.Over(slow), third.Count()), float64(min(third.Count(), rest.Count()))) >= Sure {
			return rest, rest
		}
	}
	return s.Served.Latency, s.Served.Net
}

// alike is the longest time that passes for the same as d.
func alike(d time.Duration) time.Duration { return Seconds(d.Seconds() * (1 + Alike)) }

// Slower is a time that is plainly not d.
func Slower(d time.Duration) time.Duration { return DownFactor*d + DownMargin }

// unstalled gives a net time back the share for which we stood still and the service worked on.
func unstalled(net, latency time.Duration, stalled float64) time.Duration {
	return min(latency, Seconds(net.Seconds()/max(1-stalled, Outliers)))
}

// Percentile is our best guess at what the service took over those attempts.
func (s Stretch) Percentile(t *history.Tally, p float64) time.Duration {
	return unstalled(t.Net.Percentile(p), t.Latency.Percentile(p), s.Stalled(Window{0, s.Buckets()}))
}

// Fixed reports that every request takes about as long.
func (t ServiceTime) Fixed() bool { return t.Spread == 0 }

// Doubt is how far off the mean of so many may be, as a share of it.
func (t ServiceTime) Doubt(samples float64) float64 {
	return Likely * Ratio(t.Spread, math.Sqrt(samples))
}

// Longest is the most that an answer takes with no backlog ahead of it.
func (t ServiceTime) Longest() time.Duration { return 2 * (t.Slow + Hiccup) }

// Waited reports whether a stretch's answers were clearly slower.
func (t ServiceTime) Waited(s Stretch) bool {
	return s.Served.Net.Mean() > Seconds(t.Mean.Seconds()*(waitedFactor+t.Spread/2))+2*Hiccup
}

// unloaded is the service time in the first lighter phase. With none, it is that of
// the first few answers, which met the shortest queue, and whose spread is not known.
func (s Stretch) unloaded() ServiceTime {
	for light := range s.lighter {
		calm := light.Duration == 0 || light.Timeouts.Count == 0 && light.Shed.Count <= light.Served.Count/MinSamples && !TrendOf(light.InFlight(light.Sent)).Growing
		if calm && light.Served.Count >= firstFew && (len(light.Faults) == 0 || slices.Equal(light.Faults, s.Faults)) {
			return ServiceTimeOf(light)
		}
	}
	early := s.firstAnswers()
	first := early[:min(len(early), firstFew)]
	return ServiceTime{Mean: Seconds(first.Mean()), Quick: Seconds(first.Quantile(0)), Slow: Seconds(first.Quantile(1)), Spread: 1}
}

// firstAnswers is how many seconds each took. One that was slower than nearly all later ones met a pause, or a cold start.
func (s Stretch) firstAnswers() (took Series) {
	most := s.Served.Latency.Percentile(100 - 100*Outliers)
	for _, e := range s.Served.Earliest {
		for _, stall := range s.stalls(e.Due, e.Due+e.Net+Hiccup, 0) {
			e.Net += stall.To - stall.From // it may have worked on meanwhile
		}
		took = append(took, min(e.Net, most).Seconds())
	}
	return took
}

// meanAtMost is the most that the service time may be, given how few answers showed it.
func (r Reading) meanAtMost() time.Duration {
	t := r.Unloaded
	if t.Samples > 0 {
		return Seconds(t.Mean.Seconds() * (1 + t.Doubt(t.Samples)))
	}
	early := r.firstAnswers() // some may have waited, but that can only raise their mean
	_, variance := early.fit()
	return min(t.Longest(), Seconds(early.Mean()+Likely*math.Sqrt(Ratio(variance, float64(len(early))))))
}

// lighter is the earlier phases that offered half of this one or less, or no more than it served, or sent one request at a time.
// A stretch is made only as it is asked for, or a plan of many phases would cost their square.
func (s Stretch) lighter(yield func(Stretch) bool) {
	light := max(s.Offered()/2, Ratio(float64(s.Served.Count), (s.End-s.Start).Seconds()))
	for i, p := range s.Run.Phases[:s.Index] {
		if p.Began() && !p.Burst && Ratio(float64(p.Count(s.Request)), p.Duration.Seconds()) <= light && !yield(s.at(i)) {
			return
		}
	}
}
