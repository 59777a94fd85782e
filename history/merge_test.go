package history_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/overload/overload/history"
)

func shard(i int, length time.Duration) *history.Run {
	r := begun("only")
	r.Request(answered(time.Duration(i)*ms, time.Duration(i)*10*ms))
	run := r.Finish(at(length))
	run.Shards = &history.Shards{Of: 3, Have: []int{i}, StartAt: origin, Late: time.Duration(i) * ms}
	return run
}

func TestMergeJoinsShards(t *testing.T) {
	other := shard(2, time.Second)
	other.Shards.StartAt = at(time.Hour)
	runs, err := history.Merge([]*history.Run{shard(3, time.Second), other, shard(1, 100*time.Second)})
	if err != nil || len(runs) != 2 {
		t.Fatalf("%d runs, %v", len(runs), err)
	}
	ok := runs[0].Phases[0].Tally("a", history.OK)
	if ok.Count != 2 || ok.Buckets[0].InFlight != 40*ms || runs[0].Phases[0].Width != 200*ms {
		t.Errorf("%d requests, %+v", ok.Count, ok.Buckets[0])
	}
	if s := runs[0].Shards; !slices.Equal(s.Missing(), []int{2}) || s.Late != 3*ms {
		t.Errorf("%+v", s)
	}
}

func TestShardsThatStallTogetherCountItOnce(t *testing.T) {
	stalled := func(i int, total time.Duration, stalls ...history.Span) *history.Run {
		run := shard(i, time.Second)
		run.Stalls, run.Stalled = stalls, total
		return run
	}
	span := func(from, to time.Duration) history.Span { return history.Span{From: from * ms, To: to * ms} }
	runs, _ := history.Merge([]*history.Run{
		stalled(1, 600*ms, span(100, 700)), stalled(2, 650*ms, span(150, 750), span(900, 950)), stalled(3, 110*ms, span(200, 300)),
	})
	if r := runs[0]; r.Stalled != 710*ms || !slices.Equal(r.Stalls, []history.Span{span(100, 750), span(900, 950)}) {
		t.Errorf("%v in %v", r.Stalled, r.Stalls)
	}
	runs, _ = history.Merge([]*history.Run{stalled(1, 800*ms, span(0, 10)), stalled(2, 800*ms, span(20, 30))})
	if got := runs[0].Stalled; got != time.Second {
		t.Errorf("with stalls too many to list, %v in a run of 1s", got)
	}
}

func TestMergeRefusesShardsThatDoNotFit(t *testing.T) {
	for want, change := range map[string]func(*history.Run){
		"given twice":  func(r *history.Run) { r.Shards.Have = []int{1} },
		"another of 4": func(r *history.Run) { r.Shards.Of = 4 },
		"timeouts":     func(r *history.Run) { r.Timeouts = map[string]time.Duration{"a": time.Minute} },
		"same plan":    func(r *history.Run) { r.Phases[0].Load = "1/s for 1s" },
	} {
		second := shard(2, time.Second)
		change(second)
		if _, err := history.Merge([]*history.Run{shard(1, time.Second), second}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want …%s…", err, want)
		}
	}
}
