package history_test

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/overload/overload/history"
)

func TestShelvingLosesNothing(t *testing.T) {
	const length = 2 * time.Second
	record := func(shelves bool) []byte {
		r, random := begun("a", "b", "c", "d"), rand.New(rand.NewPCG(1, 2))
		db := r.Proxy("db")
		var hung []*history.Call
		for phase := range 4 {
			start := time.Duration(phase) * length
			if phase > 0 {
				r.Begin(at(start))
			}
			for due := start; due < start+length/2; due += 5 * ms {
				s := answered(due, time.Duration(random.Int64N(int64(length/4))))
				s.Phase, s.Met, s.Sent = phase, random.IntN(500), s.Sent.Add(time.Duration(random.IntN(7))*ms)
				s.Outcome, s.End = history.Outcomes()[random.IntN(3)], s.End.Add(7*ms)
				s.Cause = []string{"", "503", "connect"}[random.IntN(3)]
				s.Events = new(history.Events)
				s.Events.First.Record(due-start, due-start)
				r.Request(s)
				r.Gauge("g", history.Reading{At: at(due), Value: random.NormFloat64()})
				call := db.Call(at(due), "")
				if call.Hung(at(due)); due == start {
					hung = append(hung, call)
				} else {
					call.End(at(due + ms/2))
				}
			}
			if shelves {
				r.Shelve(at(start + length))
			}
		}
		r.Peek(at(4*length), func(run *history.Run) {
			for i, p := range run.Phases {
				tally := p.Tallies[0]
				held := []int{len(tally.Buckets), len(tally.Earliest), len(tally.Causes), int(tally.Net.Count()), int(p.Lag.Count()), len(p.Traffic["db"].Buckets), len(p.Gauges["g"].Buckets)}
				if packed := shelves && i < 3; packed && slices.Max(held) > 0 || !packed && slices.Min(held) == 0 || tally.Count == 0 {
					t.Errorf("phase %d holds %v and counts %d; want it packed: %v", i, held, tally.Count, packed)
				}
			}
		})
		straggler := answered(length, 2*length+ms) // which leaves the first phase for Finish to unpack
		straggler.Phase = 1
		r.Request(straggler)
		hung[0].End(at(4 * length))
		var file bytes.Buffer
		if err := history.Write(&file, []*history.Run{r.Finish(at(4 * length))}); err != nil {
			t.Fatal(err)
		}
		return file.Bytes()
	}
	want, dir := record(false), t.TempDir()
	for _, temp := range []string{dir, filepath.Join(dir, "missing")} {
		t.Setenv("TMPDIR", temp)
		if !bytes.Equal(record(true), want) {
			t.Errorf("with temporary files in %s, the two histories differ", temp)
		}
	}
	if left, err := os.ReadDir(dir); len(left) > 0 || err != nil {
		t.Errorf("left behind: %v, %v", left, err)
	}
}
