package report

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/probe"
	"github.com/overload/overload/internal/sim"
)

const ms = time.Millisecond

var (
	formats = map[string]func(*Report, io.Writer) error{
		"terminal": (*Report).WriteTerminal, "json": (*Report).WriteJSON, "junit": (*Report).WriteJUnit,
		"markdown": (*Report).WriteMarkdown, "html": (*Report).WriteHTML,
	}
	threeChecks = []string{"queue_bounded: {max_held: 20}", "rejections_fast", "p99_near: {queue: 16, service_time: 10ms}"}
)

func written(t *testing.T, r *Report, format string) string {
	t.Helper()
	var out bytes.Buffer
	if err := formats[format](r, &out); err != nil {
		t.Fatalf("%s: %v", format, err)
	}
	return out.String()
}

// wantWords looks for each phrase, however the output was wrapped and aligned.
func wantWords(t *testing.T, out string, phrases ...string) {
	t.Helper()
	joined := strings.Join(strings.Fields(out), " ")
	for _, phrase := range phrases {
		if !strings.Contains(joined, phrase) {
			t.Errorf("no %q in:\n%.4000s", phrase, out)
		}
	}
}

func of(runs ...*history.Run) *Report { return New(runs) }

// surge is three times the capacity of one worker with that many slots, after a calm phase.
func surge(queue int, checks ...string) *history.Run {
	return sim.Run(sim.Config{Seed: 1, Service: sim.Service{Workers: 1, Queue: queue, Time: 10 * ms}},
		sim.Phase{Name: "calm", Rate: 50, Duration: 2 * time.Second},
		sim.Phase{Name: "surge", Rate: 300, Duration: 6 * time.Second, Checks: checks})
}

// answer is how every attempt of one request ends.
type answer struct {
	outcome history.Outcome
	after   time.Duration
	retried bool
}

var quick = answer{outcome: history.OK, after: 5 * ms}

// variant is a calm phase and an outage of a dependency, with two requests at 50/s each.
func variant(name, fault string, detail, list answer) *history.Run {
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	run := &history.Run{
		Plan: "orders", Variant: name, Target: "http://orders.test", Timeout: time.Second, Capacity: 400, Requests: []string{"detail", "list"},
		Proxies: []history.Proxy{{Name: "stock", HTTP: true}}, Gauges: []string{"waiting"}, Services: []string{"orders"},
		Phases: []*history.Phase{
			{Name: "calm", Load: "100/s for 2s", Duration: 2 * time.Second},
			{
				Name: "outage", Load: "100/s for 2s", Duration: 2 * time.Second, Checks: []string{"request.list.ok.share >= 99%"},
				Faults: []history.Fault{{Proxy: "stock", Kind: fault, Text: fault, Share: 1}},
			},
		},
	}
	rec := history.NewRecorder(run)
	proxy := rec.Proxy("stock")
	for phase, answers := range [][]answer{{quick, quick}, {detail, list}} {
		begin := start.Add(time.Duration(phase) * 2 * time.Second)
		rec.Begin(begin)
		for i := range 100 {
			due := begin.Add(time.Duration(i) * 20 * ms)
			for j, a := range answers {
				s := history.Sample{Phase: phase, Request: run.Requests[j], Outcome: a.outcome, Due: due, Sent: due, End: due.Add(a.after)}
				s.Cause = map[history.Outcome]string{history.Failed: "502", history.Timeout: "response", history.Unsent: "max_in_flight"}[a.outcome]
				rec.Request(s)
				if s.Retry = true; a.retried {
					rec.Request(s)
					rec.Request(s)
				}
			}
			if phase == 0 || fault == "latency" {
				call := proxy.Call(due, "")
				if phase == 1 {
					call.Faulted()
				}
				call.End(due.Add(ms))
			}
			reading := history.Reading{At: due, Value: float64(phase * i)}
			if phase == 1 && fault == "blackhole" {
				reading.Cause = "timed out"
			}
			rec.Gauge("waiting", reading)
			rec.Memory("orders", history.Reading{At: due, Value: 20e6})
		}
	}
	return rec.Finish(start.Add(5 * time.Second))
}

func variants() []*history.Run {
	stuck := answer{outcome: history.Timeout, after: time.Second}
	return []*history.Run{
		variant("dead", "refuse", answer{history.Failed, ms, true}, quick),
		variant("slow", "latency", stuck, stuck),
		variant("gone", "blackhole", answer{outcome: history.Degraded, after: 100 * ms}, quick),
	}
}

// probed has every figure that a probe can give.
func probed() *Report {
	run := surge(16)
	run.Plan, run.Probe = "probe", true
	r := of(run)
	r.runs[0].Probe = &probe.Result{
		Format: 1, Target: "http://orders.test", Behaviour: probe.Bounded, Limit: probe.LimitConcurrency, Order: probe.FirstIn,
		Capacity: 98, CapacityRange: &probe.Range{90, 106}, KeptUpWith: 80, ServiceMS: 30.5, Workers: 3, WorkersRange: &probe.Range{2, 4},
		Queue: new(15), QueueRange: &probe.Range{14, 16}, Held: 18, Rejection: &probe.Rejection{How: "503", P50MS: 0.4, P99MS: 1},
		GoodputShare: new(0.99), RecoveryMS: new(180.0), Budget: &probe.Budget{MaxWaitMS: 100, Queue: 9}, MachineBusy: true, OwnLimit: true,
		Explanation: []string{"It holds 18 requests.", "It rejects the rest."}, Advice: []string{"Shorten the queue."},
		Curve: []probe.Point{{Offered: 50, Goodput: 50, P99MS: 31}, {Offered: 200, Goodput: 98, P99MS: 184, Rejected: 0.51}, {Offered: 400, Rejected: 1}},
	}
	return r
}

// samples is a report of every kind.
func samples() map[string]*Report {
	partial := of(surge(16, threeChecks...))
	partial.CouldNotRun("next.yaml", errors.New("service orders did not start. Its last output:\nport in use"))
	nothing := of()
	nothing.CouldNotRun("orders", errors.New("the target was never reachable"))

	cut := variant("slow", "latency", quick, quick)
	cut.Interrupted = true
	cut.Phases = append(cut.Phases, &history.Phase{Name: "after", Load: "100/s for 2s", Checks: []string{"ok.share >= 99%"}})
	unstarted := &history.Run{Plan: "orders", Interrupted: true, Requests: []string{"get"}, Phases: []*history.Phase{{Name: "calm"}}}

	stalled := sim.Run(sim.Config{Shards: 2, Stalls: []history.Span{{From: time.Second, To: 3 * time.Second}}, Service: sim.Service{Workers: 4, Time: ms}},
		sim.Phase{Name: "steady", Rate: 100, Duration: 5 * time.Second, Checks: []string{"ok.p99 < 50ms"}},
		sim.Phase{Name: "burst", Burst: 10})

	changed := of(append(variants()[:1], surge(sim.Unlimited, threeChecks...))...)
	changed.Against(of(variant("dead", "refuse", quick, quick), surge(16, threeChecks...)))
	probes := probed()
	probes.Against(probed())

	return map[string]*Report{
		"pass": of(surge(16, threeChecks...)), "fail": of(surge(sim.Unlimited, threeChecks...)), "unchecked": of(surge(16)),
		"variants": of(variants()...), "partial": partial, "nothing": nothing, "interrupted": of(cut), "unstarted": of(unstarted),
		"stalled": of(stalled), "against": changed, "probe": probed(), "probes": probes,
	}
}
