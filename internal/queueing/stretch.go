package queueing

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/overload/overload/history"
)

// Stretch is the attempts of one phase, of one request or of all, by what came of them.
type Stretch struct {
	*history.Phase
	Run     *history.Run
	Index   int
	Request string

	Sent     *history.Tally // all that we saw through
	Served   *history.Tally
	Shed     *history.Tally // turned away, by a rejection or by an error
	Timeouts *history.Tally
	Left     *history.Tally // we hung up on them, at our timeout or on purpose, and the service may hold them still
	Admitted *history.Tally // all that were not shed

	unsent           *history.Tally
	served, admitted []history.Outcome
}

// Errors are the outcomes that turn a request away, yet are no listed rejection.
var Errors = []history.Outcome{history.Failed, history.Refused, history.Reset}

// StretchOf counts a fallback as an answer.
func StretchOf(run *history.Run, index int, request string) Stretch {
	return newStretch(run, index, request, []history.Outcome{history.OK, history.Degraded})
}

// WithoutFallbacks counts a fallback as shed, as it is when a bulkhead gives it.
func (s Stretch) WithoutFallbacks() Stretch {
	return newStretch(s.Run, s.Index, s.Request, []history.Outcome{history.OK})
}

// WithFailures counts a failure as an answer, as it is where the request kept its place until its call had failed.
func (s Stretch) WithFailures() Stretch {
	return newStretch(s.Run, s.Index, s.Request, append(slices.Clone(s.served), history.Failed))
}

// Only is the same phase for one request, or for all.
func (s Stretch) Only(request string) Stretch { return newStretch(s.Run, s.Index, request, s.served) }

func (s Stretch) at(index int) Stretch { return newStretch(s.Run, index, s.Request, s.served) }

func newStretch(run *history.Run, index int, request string, served []history.Outcome) Stretch {
	p := run.Phases[index]
	admitted := slices.Concat(served, []history.Outcome{history.Timeout, history.Abandoned})
	shed := slices.DeleteFunc(history.Outcomes(), func(o history.Outcome) bool { return o == history.Unsent || slices.Contains(admitted, o) })
	of := func(outcomes ...history.Outcome) *history.Tally { return p.Attempts(request, outcomes...) }
	return Stretch{p, run, index, request, of(slices.Concat(admitted, shed)...), of(served...), of(shed...), of(history.Timeout),
		of(history.Timeout, history.Abandoned), of(admitted...), of(history.Unsent), served, admitted}
}

// Of is the attempts that had one of the outcomes.
func (s Stretch) Of(outcomes ...history.Outcome) *history.Tally {
	return s.Attempts(s.Request, outcomes...)
}

// Load is the buckets in which requests fell due; a drain comes after them.
func (s Stretch) Load() Window { return Window{0, min(max(int(s.Duration/s.Width), 1), s.Buckets())} }

// From is the part of the load that begins d into the phase, or just after.
func (s Stretch) From(d time.Duration) Window {
	return Window{min(max(s.BucketsIn(d), 0), s.Load().To), s.Load().To}
}

// BucketsIn is how many it takes to cover d.
func (s Stretch) BucketsIn(d time.Duration) int { return int((d + s.Width - 1) / s.Width) }

// Length is how long a window lasts.
func (s Stretch) Length(w Window) time.Duration { return time.Duration(w.Size()) * s.Width }

// Offered is the requests that fell due in a second. It is 0 where they went one at a time, or in a burst.
func (s Stretch) Offered() float64 {
	return Ratio(float64(s.Sent.Count+s.unsent.Count), s.Duration.Seconds())
}

// RateIn is how many of a tally fell due in a second of the window.
func (s Stretch) RateIn(w Window, t *history.Tally) float64 { return w.Due(t) / s.Length(w).Seconds() }

// Timeout is ours.
func (s Stretch) Timeout() time.Duration { return s.Run.TimeoutOf(s.Request) }

// InFlight is the average number in each bucket of the load.
func (s Stretch) InFlight(t *history.Tally) Series {
	values := make(Series, s.Load().To)
	for i := range values {
		values[i] = Ratio(t.Buckets[i].InFlight, s.Width)
	}
	return values
}

// Sustained reports whether an outcome went on through a window: in two of its thirds, and
// in many of its buckets. Pauses of the service, or our own catching up after a stall, do not do that.
func (s Stretch) Sustained(t *history.Tally, w Window) bool {
	marked := func(t *history.Tally) float64 {
		return float64(len(slices.DeleteFunc(w.DueEach(t), func(n float64) bool { return n == 0 })))
	}
	var thirds, found float64
	for i := range 3 {
		third := w.Part(i, 3)
		// Less its worst bucket, as a pause may fall across two thirds.
		n := third.Due(t) - max(min(third.Disturbed(t), s.bunched(third)), third.DueEach(t).Quantile(1))
		if n > 0 && n >= SustainedShare*third.Due(s.Sent) {
			thirds, found = thirds+1, found+n
		}
	}
	return thirds >= 2 && found >= Few && marked(t) >= sustainedBuckets*marked(s.Sent)
}

// RoundTrip is the quickest connect of the run, or 0 if its history has none.
func (s Stretch) RoundTrip() (quickest time.Duration) {
	for _, p := range s.Run.Phases {
		if quickest == 0 || p.Connect > 0 && p.Connect < quickest {
			quickest = p.Connect
		}
	}
	return quickest
}

// slowTrip is the most that the network and a busy machine take.
func (s Stretch) slowTrip() time.Duration { return 2*s.RoundTrip() + Hiccup }

// QuickAnswer is the most that we wait for one that waited for nothing in the service.
func (s Stretch) QuickAnswer() time.Duration { return QuickAnswer + 2*s.RoundTrip() }

// Commonest is the cause that most of a tally's attempts had.
func Commonest(t *history.Tally) string {
	if len(t.Causes) == 0 {
		return cmp.Or(string(t.Outcome), "no reply")
	}
	return slices.MinFunc(slices.Collect(maps.Keys(t.Causes)), func(a, b string) int {
		return cmp.Or(cmp.Compare(t.Causes[b], t.Causes[a]), strings.Compare(a, b))
	})
}

// ErrorWord names the commonest error as a plan's rejections would list it.
func (s Stretch) ErrorWord() string { return s.Mostly(Errors...) }

// CommonestOf is the one of those outcomes that most attempts had.
func (s Stretch) CommonestOf(outcomes ...history.Outcome) history.Outcome {
	return slices.MaxFunc(outcomes, func(a, b history.Outcome) int { return cmp.Compare(s.Of(a).Count, s.Of(b).Count) })
}

// Mostly names the commonest of the outcomes: by its status, if it is a reply that has one.
func (s Stretch) Mostly(outcomes ...history.Outcome) string {
	most := s.CommonestOf(outcomes...)
	if most == history.Failed || most == history.Rejected {
		return Commonest(s.Of(most))
	}
	return string(most)
}

// WithPending is a stretch in progress, given how many have fallen due in each bucket. Its
// history has only those that have ended: the rest are taken to be admitted, and in flight still.
func (s Stretch) WithPending(scheduled Series) Stretch {
	var pending int64
	for i := range s.Load().To {
		more := max(int64(scheduled[i])-s.Sent.Buckets[i].Count-s.unsent.Buckets[i].Count, -pending)
		for _, t := range []*history.Tally{s.Sent, s.Admitted} {
			t.Count += more
			t.Buckets[i].Count += more
			t.Buckets[i].InFlight += time.Duration(2*pending+more) * s.Width / 2
		}
		pending += more
	}
	return s
}

// Outstanding is how many had no reply when the load ended.
func (s Stretch) Outstanding() float64 {
	w := s.Load()
	// Those that we left behind at the end did reach the service.
	return w.Due(s.Sent) + Window{w.To, s.Buckets()}.Done(s.unsent) - w.Done(s.Served) - w.Done(s.Shed)
}

// Carried is how many requests of the phase before may have been at work as this one began.
func (s Stretch) Carried() float64 {
	if s.Index == 0 {
		return 0
	}
	before := s.at(s.Index - 1)
	return max(float64(before.Sent.Count)-Window{To: before.Buckets()}.Done(before.Sent), 0) + float64(before.Left.Count)
}

// Leftovers is the most requests of the phase before that may have made calls in this one.
func (s Stretch) Leftovers() float64 { return max(math.Ceil(s.InFlight(s.Sent)[0]), s.Carried()) }

// Under reports whether a proxy had a fault of one of the kinds, or of any if none is given.
func (s Stretch) Under(proxy string, kinds ...string) bool {
	return len(FaultsOn(s.Phase, proxy, kinds...)) > 0
}

// FaultsOn lists a phase's faults on a proxy that are of one of the kinds, or of any if none is given.
func FaultsOn(p *history.Phase, proxy string, kinds ...string) []history.Fault {
	return slices.DeleteFunc(slices.Clone(p.Faults), func(f history.Fault) bool {
		return f.Proxy != proxy || f.Share == 0 || len(kinds) > 0 && !slices.Contains(kinds, f.Kind)
	})
}
