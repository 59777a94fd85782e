package sweep

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/overload/overload/assert"
)

const pass, fail, inconclusive = assert.Pass, assert.Fail, assert.Inconclusive

func parsed(t *testing.T, text string) Over {
	t.Helper()
	over, err := Parse(text, 0)
	if err != nil {
		t.Fatal(err)
	}
	return over
}

func trying(verdict func(float64) assert.Verdict) Try {
	return func(_ context.Context, v Value) (Trial, error) { return Trial{Verdict: verdict(v.Number)}, nil }
}

func search(t *testing.T, over string, verdict func(float64) assert.Verdict) *Result {
	t.Helper()
	r := Search(t.Context(), parsed(t, over), 1000, trying(verdict))
	if r.Stopped != nil {
		t.Fatal(r.Stopped)
	}
	return r
}

// changingAt passes at first, and changes its verdict at each of the values.
func changingAt(edges ...float64) func(float64) assert.Verdict {
	return func(x float64) assert.Verdict {
		passed, _ := slices.BinarySearch(edges, x)
		return []assert.Verdict{pass, fail}[passed%2]
	}
}

func wantEdges(t *testing.T, r *Result, edges ...float64) {
	t.Helper()
	if len(r.Edges) != len(edges) || len(r.Doubts) > 0 {
		t.Fatalf("got %v and doubts %v, want edges at %v", r.Edges, r.Doubts, edges)
	}
	for i, e := range r.Edges {
		if from, to := e.From.Number, e.To.Number; from > edges[i] || to < edges[i] || to/from > 1.1 || e.Becomes != []assert.Verdict{fail, pass}[i%2] {
			t.Errorf("got %v, want within 10%% around %v", e, edges[i])
		}
		for _, p := range r.Points {
			if (p.Value == e.From || p.Value == e.To) && p.count(p.Verdict()) < leastAgreeing {
				t.Errorf("%v is a side of an edge after %v", p.Value, p.Trials)
			}
		}
	}
}

func TestEveryEdgeIsFound(t *testing.T) {
	for at := 51.0; at < 2000; at *= 1.013 {
		r := search(t, "rate=50/s..2000/s", changingAt(at))
		if wantEdges(t, r, at); r.Trials > 20 {
			t.Errorf("an edge at %v took %d runs", at, r.Trials)
		}
	}
	for at := 0.006; at < 2.5; at *= 1.07 {
		wantEdges(t, search(t, "delay=5ms..5s", changingAt(at, 1.65*at)), at, 1.65*at)
	}
	wantEdges(t, search(t, "delay=5ms..5s", changingAt(0.01, 0.05, 0.3, 2)), 0.01, 0.05, 0.3, 2)
	wantEdges(t, search(t, "delay=0..5s", changingAt(0.004)), 0.004)
	wantEdges(t, search(t, "delay=5ms..5s", changingAt()))
}

func TestEdgesThatCannotBeNarrowed(t *testing.T) {
	for _, c := range []struct {
		over     string
		at       float64
		from, to string
	}{
		{"n=1..64", 4.5, "4", "5"},
		{"n=0..1000", 0.5, "0", "1"},
		{"n=64,8,16", 20, "16", "64"},
		{"delay=0..1s", 1e-9, "0s", "0.04ms"},
	} {
		r := search(t, c.over, changingAt(c.at))
		if len(r.Edges) != 1 || r.Edges[0].From.Text != c.from || r.Edges[0].To.Text != c.to {
			t.Errorf("%s: got %v, want %s to %s", c.over, r.Edges, c.from, c.to)
		}
	}
}

func TestAFlukeIsNoEdge(t *testing.T) {
	runs := 0
	r := search(t, "rate=50/s..2000/s", func(float64) assert.Verdict {
		if runs++; runs == 4 {
			return fail
		}
		return pass
	})
	if len(r.Edges) > 0 || len(r.Doubts) != 1 || r.Doubts[0].Reason != Flips {
		t.Errorf("got %v and doubts %v", r.Edges, r.Doubts)
	}
}

func TestVerdictsByTurnsAreNoEdge(t *testing.T) {
	for period := 2; period <= 4; period++ {
		runs := 0
		r := search(t, "n=10..100", func(float64) assert.Verdict {
			runs++
			return []assert.Verdict{fail, pass}[min(runs%period, 1)]
		})
		if len(r.Edges) > 0 || len(r.Doubts) == 0 {
			t.Errorf("a failure every %d runs: got %v and doubts %v", period, r.Edges, r.Doubts)
		}
	}
}

func TestACoinSeldomMakesAnEdge(t *testing.T) {
	const sweeps = 1000
	coin, fooled := rand.New(rand.NewPCG(1, 2)), 0
	for range sweeps {
		r := search(t, "rate=50/s..2000/s", func(float64) assert.Verdict { return []assert.Verdict{pass, fail}[coin.IntN(2)] })
		fooled += min(len(r.Edges), 1)
	}
	if t.Log(fooled); fooled > sweeps/25 {
		t.Errorf("%d of %d sweeps found an edge", fooled, sweeps)
	}
}

func TestDoubtBetweenPassAndFail(t *testing.T) {
	for _, reason := range []Reason{Flips, NoEvidence} {
		doubtful := func(from, to float64) func(float64) assert.Verdict {
			seen := map[float64]int{}
			return func(x float64) assert.Verdict {
				switch seen[x]++; {
				case x < from || x > to:
					return changingAt(from)(x)
				case reason == Flips:
					return []assert.Verdict{pass, fail}[seen[x]%2]
				}
				return inconclusive
			}
		}
		r := search(t, "rate=50/s..2000/s", doubtful(200, 400))
		if len(r.Edges) > 0 || len(r.Doubts) != 1 || r.Doubts[0].Reason != reason || r.Doubts[0].From.Number < 180 || r.Doubts[0].To.Number > 440 {
			t.Errorf("%s from 200 to 400: got %v and doubts %v", reason, r.Edges, r.Doubts)
		}
		// Right at a capacity, a run can go either way.
		for at := 100.0; at < 400; at += 10 {
			wantEdges(t, search(t, "rate=50/s..2000/s", doubtful(at*0.99, at*1.01)), at)
		}
	}
}

func TestASweepThatEndsEarlyConfirmsNothing(t *testing.T) {
	over, verdict := parsed(t, "rate=50/s..2000/s"), trying(changingAt(300))
	whole, broken := Search(t.Context(), over, 1000, verdict).Trials, errors.New("broken")
	for _, cause := range []error{context.Canceled, broken, ErrOutOfRuns} {
		ctx, cancel := context.WithCancel(t.Context())
		limit, runs := 1000, 0
		if errors.Is(cause, ErrOutOfRuns) {
			limit = whole - 1
		}
		r := Search(ctx, over, limit, func(ctx context.Context, v Value) (Trial, error) {
			if runs++; runs == whole && errors.Is(cause, broken) {
				return Trial{}, broken
			} else if runs == whole {
				cancel()
			}
			return verdict(ctx, v)
		})
		if cancel(); !errors.Is(r.Stopped, cause) || r.Trials != whole-1 || len(r.Edges) > 0 || len(r.Doubts) != 1 || r.Doubts[0].Reason != Unconfirmed {
			t.Errorf("%v: got %+v", cause, r)
		}
	}
}
