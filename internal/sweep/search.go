// Package sweep finds the values of a plan's variable at which its verdict changes.
//
// It tries values across the whole range first, since a verdict may change any number of
// times. Then it halves each gap between a pass and a fail, and runs both sides again.
package sweep

import (
	"context"
	"errors"
	"slices"

	"github.com/overload/overload/assert"
)

const (
	edgeWidth = 1.0999 // under 10%, however it is rounded
	// The firm values on each side of one in doubt close in this far, which leaves room for an edge around it.
	doubtWidth = 1.01

	// Each side of an edge has this many runs that agree. Verdicts drawn by a coin would do that for one pair
	// in 16, so each value that has flipped adds a run.
	leastAgreeing, mostAgreeing = 3, 7
	mostInconclusive            = 2 // runs of a value that has had no other verdict
)

// ErrOutOfRuns is why a sweep stops at its limit.
var ErrOutOfRuns = errors.New("it reached its limit on runs")

// Try runs the plan once with a value.
type Try func(context.Context, Value) (Trial, error)

// Search makes up to maxTrials. After an error or an interrupt, the result has what was found until then.
func Search(ctx context.Context, over Over, maxTrials int, try Try) *Result {
	r := &Result{Over: over}
	for p := r.next(); p != nil && r.Stopped == nil; p = r.next() {
		if r.Trials == maxTrials {
			r.Stopped = ErrOutOfRuns
		} else if r.Stopped = ctx.Err(); r.Stopped == nil {
			r.Stopped = r.try(ctx, p, try)
		}
	}
	r.conclude()
	return r
}

func (r *Result) try(ctx context.Context, p *Point, try Try) error {
	trial, err := try(ctx, p.Value)
	if ctx.Err() != nil { // a run that was cut short says nothing of its value
		return ctx.Err()
	} else if err != nil {
		return err
	}
	if len(p.Trials) == 0 {
		at := slices.IndexFunc(r.Points, func(other *Point) bool { return other.Value.Number > p.Value.Number })
		if at < 0 || r.Over.List {
			at = len(r.Points)
		}
		r.Points = slices.Insert(r.Points, at, p)
	}
	p.Trials = append(p.Trials, trial)
	r.Trials++
	return nil
}

// next is the point to run now, or nil if all is known that can be.
func (r *Result) next() *Point {
	if len(r.Points) < len(r.Over.Values) {
		return &Point{Value: r.Over.Values[len(r.Points)]}
	}
	for _, p := range r.Points {
		if p.Verdict() == assert.Inconclusive && len(p.Trials) < mostInconclusive {
			return p
		}
	}
	for _, g := range r.gaps() {
		if !g.changes() {
			continue
		}
		if v, ok := r.narrower(g); ok {
			return &Point{Value: v}
		}
		for _, side := range []*Point{g.low(), g.high()} {
			if r.narrow(g) && !r.confirmed(side) && side.count(assert.Inconclusive) < mostAgreeing {
				return side
			}
		}
	}
	return nil
}

// gap is the points from one firm one to the next, or to an end of the range.
type gap []*Point

func (g gap) low() *Point  { return g[0] }
func (g gap) high() *Point { return g[len(g)-1] }

func (g gap) changes() bool {
	return g.low().Firm() && g.high().Firm() && g.low().Verdict() != g.high().Verdict()
}

func (g gap) has(v assert.Verdict) bool {
	return slices.ContainsFunc(g, func(p *Point) bool { return p.Verdict() == v })
}

func (r *Result) gaps() []gap {
	var gaps []gap
	from := 0
	for i, p := range r.Points {
		if i > 0 && (p.Firm() || i == len(r.Points)-1) {
			gaps, from = append(gaps, r.Points[from:i+1]), i
		}
	}
	return gaps
}

func within(low, high *Point, ratio float64) bool { return high.Value.Number <= low.Value.Number*ratio }

// narrow reports whether a gap is as narrow as an edge must be, or as its values allow.
func (r *Result) narrow(g gap) bool {
	if len(g) > 2 {
		return !r.Over.List && within(g.low(), g.high(), edgeWidth)
	}
	_, more := r.Over.between(g.low().Value, g.high().Value, edgeWidth)
	return !more
}

// narrower gives a value that would move one end of a gap inward.
func (r *Result) narrower(g gap) (Value, bool) {
	if r.narrow(g) {
		return Value{}, false
	}
	last, ratio := len(g)-1, edgeWidth
	if len(g) > 2 && within(g[1], g[last-1], edgeWidth) {
		ratio = doubtWidth
	}
	below, belowOK := r.Over.between(g[0].Value, g[1].Value, ratio)
	above, aboveOK := r.Over.between(g[last-1].Value, g[last].Value, ratio)
	if belowOK && (!aboveOK || g[1].Value.Number*g[last-1].Value.Number > g[0].Value.Number*g[last].Value.Number) {
		return below, true // the wider side
	}
	return above, aboveOK
}

func (r *Result) confirmed(side *Point) bool {
	needed := leastAgreeing
	for _, p := range r.Points {
		if p.Verdict() == Unsure {
			needed = min(needed+1, mostAgreeing)
		}
	}
	return side.count(side.Verdict()) >= needed
}

func (r *Result) conclude() {
	for _, g := range r.gaps() {
		doubt := Doubt{From: g.low().Value, To: g.high().Value}
		switch {
		case g.changes() && r.narrow(g) && r.confirmed(g.low()) && r.confirmed(g.high()):
			r.Edges = append(r.Edges, Edge{doubt.From, doubt.To, g.high().Verdict()})
			continue
		case g.has(Unsure):
			doubt.Reason = Flips
		case g.has(assert.Inconclusive):
			doubt.Reason = NoEvidence
		case g.changes():
			doubt.Reason = Unconfirmed
		default:
			continue
		}
		if last := len(r.Doubts) - 1; last >= 0 && r.Doubts[last].To == doubt.From && r.Doubts[last].Reason == doubt.Reason {
			r.Doubts[last].To = doubt.To // a lone verdict between two doubts is no firm ground
		} else {
			r.Doubts = append(r.Doubts, doubt)
		}
	}
}
