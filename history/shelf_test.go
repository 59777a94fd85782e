package history_test

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/overload/overload/history"
)

func TestShelvingLosesNothing(t *testing.T) {
	const length = 2 * time.Second
	record := func(shelves bool) []byte {
		r, random := begun("a", "b", "c", "d"), rand.New(rand.NewPCG(1, 2))
		for phase := range 4 {
			start := time.Duration(phase) * length
			if phase > 0 {
				r.Begin(at(start))
			}
			for due := start; due < start+length/2; due += ms {
				s := answered(due, time.Duration(random.Int64N(int64(length/4))))
				s.Phase, s.Met, s.Sent = phase, random.IntN(500), s.Sent.Add(time.Duration(random.IntN(7))*ms)
				s.Outcome, s.End = history.Outcomes()[random.IntN(3)], s.End.Add(7*ms)
				r.Request(s)
			}
			if shelves {
				r.Shelve(at(start + length))
			}
		}
		r.Peek(at(4*length), func(run *history.Run) {
			if shelved := run.Phases[2].Tallies[0].Buckets == nil; shelved != shelves || run.Phases[3].Tallies[0].Buckets == nil {
				t.Errorf("the phase before is shelved: %v, want %v, and never the one in progress", shelved, shelves)
			}
		})
		straggler := answered(length, 2*length+ms) // which leaves the first phase for Finish to unpack
		straggler.Phase = 1
		r.Request(straggler)
		var file bytes.Buffer
		if err := history.Write(&file, []*history.Run{r.Finish(at(4 * length))}); err != nil {
			t.Fatal(err)
		}
		return file.Bytes()
	}
	if !bytes.Equal(record(true), record(false)) {
		t.Error("the two histories differ")
	}
}
