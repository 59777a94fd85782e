package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/plan"
	"github.com/overload/overload/internal/progress"
)

func mustRead(t *testing.T, text string) *plan.Plan {
	t.Helper()
	p, err := plan.Read(plan.Source{File: "p.yaml", Data: []byte(text)})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// against reads a plan whose target is the handler.
func against(t *testing.T, handler http.HandlerFunc, text string) *plan.Plan {
	server := httptest.NewUnstartedServer(handler)
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	t.Cleanup(server.Close)
	return mustRead(t, "target: "+server.URL+"\n"+text)
}

func runAll(ctx context.Context, p *plan.Plan, options Options) (runs []*history.Run, err error) {
	finished := options.Finished
	options.Progress = progress.New(io.Discard)
	options.Finished = func(run *history.Run) {
		if runs = append(runs, run); finished != nil {
			finished(run)
		}
	}
	err = Run(ctx, p, p.Variants, options)
	return runs, err
}

func mustRun(t *testing.T, p *plan.Plan, options Options) []*history.Run {
	t.Helper()
	runs, err := runAll(t.Context(), p, options)
	if err != nil || len(runs) != len(p.Variants) {
		t.Fatalf("got %d runs, %v", len(runs), err)
	}
	return runs
}

func count(phase *history.Phase, outcome history.Outcome) int64 {
	return phase.Tally("", outcome).Count
}

func TestFaultsHoldForTheirPhaseAlone(t *testing.T) {
	phases := mustRun(t, against(t, func(http.ResponseWriter, *http.Request) {}, `timeout: 1m
proxies: {target: {protocol: http}}
phases:
  - {burst: 3, drain: true, faults: {target: {status: 500}}}
  - {burst: 4}
`), Options{})[0].Phases
	if failed, ok := count(phases[0], history.Failed), count(phases[1], history.OK); failed != 3 || ok != 4 {
		t.Errorf("%d failed under the fault, and %d were ok after it", failed, ok)
	}
}

func TestAGaugeIsReadBeforeAndAfterTheLoad(t *testing.T) {
	var served atomic.Int64
	served.Store(100)
	series := mustRun(t, against(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			served.Add(1)
		}
		fmt.Fprintf(w, "served %d\n# TYPE reset counter\nreset %d\nendless +Inf\n", served.Load(), served.Load()%103)
	}, `timeout: 1m
gauges: {served: {url: /m, metric: served}, reset: {url: /m, metric: reset}, absent: {url: /m, metric: absent}, endless: {url: /m, metric: endless}}
phases: [{burst: 5}]
`), Options{})[0].Phases[0].Gauges
	if s := series["served"]; s.Before == nil || s.Last == nil || *s.Before != 100 || *s.Last != 105 {
		t.Errorf("got %+v", s)
	}
	if series["served"].Fell || !series["reset"].Fell {
		t.Errorf("a counter that was reset gave %+v", series["reset"])
	}
	if series["absent"].Infinite || !series["endless"].Infinite {
		t.Errorf("+Inf gave %+v", series["endless"])
	}
	if s := series["absent"]; s.Last != nil || s.Missed == 0 || s.Total().Readings != 0 {
		t.Errorf("a metric that is not there gave %+v", s)
	}
}

func TestAnInterruptKeepsTheRunAndSkipsTheRest(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	p := against(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Id") == "10" { // past those that sample the target at rest
			interrupt()
		}
	}, "requests: {a: {headers: {X-Id: '${seq}'}}}\nphases: [{rate: 100/s, duration: 1h, compare: {a: , b: }}]\n")
	runs, err := runAll(ctx, p, Options{})
	if !errors.Is(err, context.Canceled) || len(runs) != 1 || !runs[0].Interrupted {
		t.Errorf("got %+v, %v", runs, err)
	}
}

// settling runs two variants against a target that answers 500 to so many requests after the first.
func settling(t *testing.T, unwell int64) *history.Run {
	t.Parallel()
	var left atomic.Int64
	p := against(t, func(w http.ResponseWriter, _ *http.Request) {
		if left.Add(-1) >= 0 {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}, "phases: [{burst: 3, compare: {a: , b: }}]\n")
	return mustRun(t, p, Options{Finished: func(*history.Run) { left.Store(unwell) }})[1]
}

func TestTheNextVariantWaitsForTheTargetToSettle(t *testing.T) {
	if second := settling(t, restSamples+2); count(second.Phases[0], history.OK) != 3 || second.Doubts != nil {
		t.Errorf("%d were ok, with the doubts %q", count(second.Phases[0], history.OK), second.Doubts)
	}
}

func TestATargetThatNeverSettlesLeavesADoubt(t *testing.T) {
	if second := settling(t, 1<<40); len(second.Doubts) != 1 || !strings.Contains(second.Doubts[0], "did not start level") {
		t.Errorf("the doubts are %q", second.Doubts)
	}
}

func TestLike(t *testing.T) {
	const ms = time.Millisecond
	first := &rest{[]answers{{5, ms}, {4, 100 * ms}}}
	for now, want := range map[answers]bool{{4, 220 * ms}: true, {5, ms}: true, {4, 221 * ms}: false, {3, ms}: false} {
		if got := (&rest{[]answers{{5, ms}, now}}).like(first); got != want {
			t.Errorf("%+v gave %v", now, got)
		}
	}
}

func TestShardsSendEachRequestOnce(t *testing.T) {
	var mu sync.Mutex
	var seen []int
	p := against(t, func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		seq, _ := strconv.Atoi(r.URL.Path[1:])
		seen = append(seen, seq)
	}, "timeout: 1m\nrequests: {a: {url: '/${seq}'}}\nphases: [{burst: 4}, {burst: 3}]\n")
	startAt := time.Now().Add(200 * time.Millisecond)
	shards := make([][]*history.Run, 3)
	var group errgroup.Group
	for i := range shards {
		group.Go(func() (err error) {
			shards[i], err = runAll(t.Context(), p, Options{Shard: attack.Shard{Index: i + 1, Of: 3}, StartAt: startAt})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	merged, err := history.Merge(slices.Concat(shards...))
	if err != nil || len(merged) != 1 || merged[0].Shards.Missing() != nil || merged[0].Start.Sub(startAt).Abs() > time.Millisecond {
		t.Fatalf("got %+v, %v", merged, err)
	}
	first, second := merged[0].Phases[0], merged[0].Phases[1]
	if first.Scheduled() != 4 || second.Scheduled() != 3 {
		t.Errorf("%d and %d were scheduled", first.Scheduled(), second.Scheduled())
	}
	mu.Lock()
	defer mu.Unlock()
	// A shard that the machine holds up leaves its requests unsent, and says so.
	sent := 7 - int(count(first, history.Unsent)+count(second, history.Unsent))
	if slices.Sort(seen); len(seen) != sent || len(slices.Compact(slices.Clone(seen))) != sent {
		t.Errorf("%d were sent, and the target saw %v", sent, seen)
	}
}

func TestShardable(t *testing.T) {
	for text, reason := range map[string]string{
		"phases: [{burst: 1}, {rate: 1/s..9/s, duration: 1s, drain: true}]": "",
		"phases: [{burst: 1}]\nservices: {a: {run: a}}":                     "it has services",
		"phases: [{burst: 1, faults: {target: hang}}]":                      "it has faults",
		"phases: [{rate: 2x capacity, duration: 1s}]":                       "multiple of capacity",
		"phases: [{burst: 1, compare: {a: }}]":                              "it has compare",
		"phases: [{burst: 1, drain: true}, {burst: 1}]":                     "it drains",
	} {
		err := Shardable(mustRead(t, "target: http://127.0.0.1:1\n"+text))
		if (err == nil) != (reason == "") || err != nil && !strings.Contains(err.Error(), reason) {
			t.Errorf("%s gave %v, want %q", text, err, reason)
		}
	}
}
