package queueing

import (
	"math"
	"time"
)

// Cycles is how a service admits that now and then rejects everything: a limit that
// counts in fixed windows, or a shedder that samples its own load. Part of a cycle misleads.
type Cycles struct {
	Openings []int         // the buckets in which it began to admit again
	Shut     time.Duration // the longest that it rejected everything, if that is too long to be a wait for a worker
	HadRoom  bool          // it rejected while answers left, or with none in flight, as no limit on slots does
	Bursty   bool          // it admitted far more unevenly than chance would, and not only in a pause
	regular  bool
}

// Whole is the number of cycles from one opening to the next, if they came at regular times all through.
func (c Cycles) Whole() int {
	if !c.regular {
		return 0
	}
	return len(c.Openings) - 1
}

// Span is from the first opening to the last.
func (c Cycles) Span() Window { return Window{c.Openings[0], c.Openings[len(c.Openings)-1]} }

func (c Cycles) each(figure func(Window) float64) (values Series) {
	for i := range c.Whole() {
		values = append(values, figure(Window{c.Openings[i], c.Openings[i+1]}))
	}
	return values
}

func cyclesOf(s Stretch, unloaded ServiceTime) (c Cycles) {
	sent := s.Load().DueEach(s.Sent)
	shed, onTheWay := s.Load().DueEach(s.Shed), sent.Median()*Ratio(s.Shed.Latency.Percentile(50), s.Width)
	admitted, few := sent.plus(shed, -1), 0.0
	var settled Series
	for i := len(admitted) / 4; i < len(admitted); i++ {
		if sent[i] > 0 && (Window{i, i + 1}).Disturbed(s.Sent) < sent[i] {
			settled = append(settled, admitted[i])
		}
	}
	if settled.Quantile(1-Outliers)-settled.Quantile(Outliers) > burstyWidth*math.Sqrt(settled.Mean()) {
		c.Bursty, few = true, settled.Mean()/2 // some may get by, as requests do that the limit is not about
	}
	// While a stretch is in progress, its count of those sent may be one off.
	shut := func(i int) bool {
		return float64(s.Served.Buckets[i].Count) <= few && shed[i] > 1 && admitted[i] <= few+1 && s.Stalled(Window{i, i + 1}) < 0.5
	}
	var lump, roomy, turnedAway, mostTurnedAway float64
	var spell, longest time.Duration
	opened := -1
	for i := range shed {
		if shut(i) {
			spell, turnedAway, lump, opened = spell+s.Width, turnedAway+sent[i], 0, -1
			longest, mostTurnedAway = max(longest, spell), max(mostTurnedAway, turnedAway)
			if float64(s.Served.Buckets[i].Done)-admitted[i] >= firstFew+1+onTheWay && s.Stalled(Window{i - 1, i + 1}) == 0 {
				roomy++
			}
			continue
		}
		if spell > 0 {
			spell, turnedAway, opened = 0, 0, i
		}
		// Fewer in a lump is a steady limit, seen through our buckets.
		if lump += admitted[i]; opened >= 0 && lump >= Few {
			c.Openings, opened = append(c.Openings, opened), -1
		}
	}
	beyondChance := settled.Sum() < Few || rarer(0, settled.Mean()/sent.Mean(), mostTurnedAway) >= Sure
	if longest >= max(2*s.Width, shutServiceTimes*unloaded.Slow) && beyondChance {
		c.Shut = longest
	}
	met, _ := s.met(s.Shed, s.Load())
	c.HadRoom = roomy >= firstFew || s.Shed.Count >= MinSamples && s.Timeouts.Count == 0 && met < 1-Outliers
	if len(c.Openings) < 2 || c.Shut == 0 && (!c.HadRoom || !c.Bursty) {
		return c
	}
	// Pauses of the service shut it too, but not at regular times all through.
	edges := Series{0, float64(len(shed))}
	for _, at := range c.Openings {
		edges = append(edges[:len(edges)-1], float64(at), float64(len(shed)))
	}
	c.regular = edges.Steps().Quantile(1) <= lumpFactor*float64(c.Span().Size())/float64(len(c.Openings)-1)+1
	return c
}
