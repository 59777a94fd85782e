package sweep

import (
	"slices"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
)

// Unsure is the verdict of a value that both passed and failed.
const Unsure assert.Verdict = "unsure"

// Trial is one run of the plan.
type Trial struct {
	Verdict assert.Verdict
	Runs    []*history.Run // one for each variant
	Reused  bool           // the target was not started anew for it
}

// Point is a value, and each trial of it.
type Point struct {
	Value  Value
	Trials []Trial
}

// Verdict leaves out inconclusive trials, if there are others: missing evidence contradicts nothing.
func (p *Point) Verdict() assert.Verdict {
	switch passed, failed := p.count(assert.Pass) > 0, p.count(assert.Fail) > 0; {
	case passed && failed:
		return Unsure
	case passed:
		return assert.Pass
	case failed:
		return assert.Fail
	}
	return assert.Inconclusive
}

// Firm reports whether the value only passed, or only failed.
func (p *Point) Firm() bool { return p.Verdict() == assert.Pass || p.Verdict() == assert.Fail }

func (p *Point) count(v assert.Verdict) int {
	n := 0
	for _, t := range p.Trials {
		if t.Verdict == v {
			n++
		}
	}
	return n
}

// Edge is a confirmed change of verdict, somewhere between two values.
type Edge struct {
	From    Value          `json:"from"`
	To      Value          `json:"to"`
	Becomes assert.Verdict `json:"becomes"`
}

// Doubt is a stretch in which the verdict is not known, so that no edge is given for it.
type Doubt struct {
	From   Value  `json:"from"`
	To     Value  `json:"to"`
	Reason Reason `json:"reason"`
}

// Reason is why a stretch is in doubt.
type Reason string

// The reasons.
const (
	Flips       Reason = "flips"        // a value in it both passed and failed
	NoEvidence  Reason = "inconclusive" // a value in it got no verdict
	Unconfirmed Reason = "unconfirmed"  // its ends differ, and the sweep did not get to the bottom of that
)

// Result is what a sweep has found.
type Result struct {
	Over    Over
	Points  []*Point // in the order of their values
	Edges   []Edge
	Doubts  []Doubt
	Trials  int
	Stopped error // why it ended early, if it did
}

// Reused reports that runs shared a target, and so may have met what those before them left in it.
func (r *Result) Reused() bool { return len(r.Points) > 0 && r.Points[0].Trials[0].Reused }

// Measured reports whether any run passed or failed.
func (r *Result) Measured() bool {
	return slices.ContainsFunc(r.Points, func(p *Point) bool { return p.Verdict() != assert.Inconclusive })
}
