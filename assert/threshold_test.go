package assert_test

import (
	"testing"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
)

func TestThresholds(t *testing.T) {
	mixed := func(i int, _ time.Duration) fate {
		if i%10 < 7 {
			return rejected
		}
		return fate{took: 500 * ms, calls: []call{{took: 400 * ms}}}
	}
	run := play(act{name: "calm", each: always(healthy), gauge: func(time.Duration) float64 { return 10 }},
		act{length: 4 * time.Second, each: mixed, gauge: func(at time.Duration) float64 { return 10 + min(float64(at/ms), 280) }})
	for check, verdict := range map[string]assert.Verdict{
		"ok.p50 >= 499ms": pass, "ok.p50 < 499ms": fail, "all.p50 < 2ms": pass, "OK.P99<=501 MS": pass, "ok.mean ≤ 1s": pass, "ok.max < 0.4s": fail,
		"rejected.share == 70%": pass, "rejected.share <= 70%": pass, "rejected.share < 70%": fail, "request.work.ok.share >= 99%": fail,
		"ok.count == 120": pass, "ok.count > 120": fail, "timeout.count == 0": pass, "timeout.share == 0": pass, "retried.count == 0": pass,
		"ok.rate >= 25/s": pass, "ok.rate >= 1,800/m": fail, "ok.rate >= 0.8x phase.calm": fail, "ok.p50 <= 101x phase.calm": pass, "ok.p50 <= phase.calm": fail,
		"rejected.count > 2x ok.count": pass, "gauge.waiting.increase == rejected.count": pass, "gauge.waiting.increase == ok.count": fail,
		"gauge.waiting.increase == 281": unsure, "gauge.waiting.max <= 290": pass, "gauge.waiting.last < 1kB": pass,
		"proxy.db.calls == ok.count": pass, "proxy.db.concurrent <= 12": pass, "proxy.db.concurrent <= 5": fail,
		"proxy.db.spacing >= 8ms": pass, "proxy.db.spacing >= 100ms": fail, "proxy.cache.spacing >= 8ms": unsure,
		"proxy.cache.calls <= 10": unsure, "service.api.rss < 200MB": unsure, "timeout.p99 < 1s": unsure, "ok.p999 < 1s": unsure, "ok.p999 < 100ms": fail,
	} {
		expect(t, check, verdict, "", run)
	}
}

func TestThresholdsNeedEvidence(t *testing.T) {
	late := fate{lag: 300 * ms, took: 5 * ms}
	unsent := fate{outcome: history.Unsent, cause: "descriptors"}
	tell(t,
		story{"p99 of 8", "ok.p99 < 1s", unsure, "only 8", []act{{rate: 4, length: 2 * time.Second, each: always(healthy)}}},
		story{"p99 of 99", "ok.p99 < 1s", unsure, "only 99", []act{{rate: 33, each: always(healthy)}}},
		story{"p99 of 100", "ok.p99 < 1s", pass, "", []act{{length: time.Second, each: always(healthy)}}},
		story{"no rejections", "rejected.p99 < 1s", unsure, "no rejected", []act{calm}},
		story{"timeouts are longer than the timeout", "all.p99 < 5s", unsure, "timed out", []act{{each: every(20, timedOut, healthy)}}},
		story{"our lag does not fail it", "ok.p99 < 100ms", unsure, "our own lateness", []act{{each: every(10, late, healthy)}}},
		story{"nor pass it", "ok.p99 > 100ms", unsure, "", []act{{each: every(10, late, healthy)}}},
		story{"slow even without our lag", "ok.p99 < 100ms", fail, "", []act{{each: every(10, late, fate{took: 200 * ms})}}},
		story{"under 1% unsent", "ok.share == 100%", unsure, "not at all", []act{{each: every(150, unsent, healthy)}}},
		story{"over 1% unsent", "ok.share > 50%", unsure, "ulimit", []act{{each: every(50, unsent, healthy)}}},
		story{"about unsent itself", "unsent.count == 0", fail, "descriptors", []act{{each: every(50, unsent, healthy)}}},
	)
}

func TestThresholdAgainstAVariant(t *testing.T) {
	dead, slow := play(act{each: always(fate{took: 10 * ms})}), play(act{each: always(fate{took: 60 * ms})})
	dead.Variant, slow.Variant = "dead", "slow"
	expect(t, "ok.p50 >= 5x variant.dead", pass, "variant.dead 10ms", dead, slow)
	expect(t, "ok.p50 <= 5x variant.dead", fail, "", dead, slow)
	if got := assert.Judge([]*history.Run{slow})[0].Verdict; got != unsure {
		t.Errorf("without the variant: %s", got)
	}
}

func TestWhatConcernsTheWholeRun(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*history.Run)
		want   assert.Verdict
	}{
		"nothing":          {func(*history.Run) {}, pass},
		"a service exited": {func(r *history.Run) { r.Exits, r.Interrupted = []history.Exit{{Service: "api"}}, true }, fail},
		"interrupted":      {func(r *history.Run) { r.Interrupted = true }, unsure},
		"not settled":      {func(r *history.Run) { r.Doubts = []string{"the target had not settled"} }, unsure},
		"a missing shard":  {func(r *history.Run) { r.Shards = &history.Shards{Of: 3, Have: []int{1, 3}} }, unsure},
		"a late shard":     {func(r *history.Run) { r.Shards = &history.Shards{Of: 1, Have: []int{1}, Late: time.Second} }, unsure},
		"a phase not run": {func(r *history.Run) {
			r.Phases = append(r.Phases, &history.Phase{Name: "next", Checks: []string{"timeout.count == 0"}})
		}, unsure},
	} {
		run := play(calm)
		run.Phases[0].Checks = []string{"ok.share >= 99%"}
		c.change(run)
		if got := assert.Judge([]*history.Run{run})[0]; got.Verdict != c.want {
			t.Errorf("%s: %+v, want %s", name, got, c.want)
		}
	}
}

func TestThresholdsThatHoldOfNothing(t *testing.T) {
	broken, slow := always(fate{outcome: history.Failed, cause: "500", took: ms}), fate{took: 1500 * ms}
	left := act{each: always(fate{outcome: history.Abandoned, took: time.Second})}
	tell(t,
		story{"as broken as before", "ok.rate >= 0.8x phase.calm", unsure, "100% failed (500)", []act{{name: "calm", each: broken}, {each: broken}}},
		story{"in every window", "ok.share >= 0.9x phase.calm per 1s", unsure, "nothing falls short", []act{{name: "calm", each: broken}, {each: broken}}},
		story{"better than broken", "ok.rate >= 5x phase.calm", pass, "", []act{{name: "calm", each: broken}, {each: always(healthy)}}},
		story{"as few rejections", "rejected.count <= 1x phase.calm", pass, "", []act{calm, {each: always(healthy)}}},
		story{"every caller leaves", "all.p99 <= 2s", unsure, "we hung up on 300", []act{left}},
		story{"in every window they leave", "all.max <= 2s per 1s", unsure, "we hung up on some", []act{left}},
		story{"the last phase's answers", "ok.rate >= 40/s", unsure, "0/s were ok", []act{{name: "calm", each: always(slow)}, {each: broken}}},
		story{"the last phase's, in every window", "ok.rate >= 40/s per 1s", unsure, "0/s were ok", []act{{name: "calm", each: always(fate{took: 3 * time.Second})}, {each: broken}}},
		story{"a baseline short of answers", "ok.rate >= 0.9x phase.calm", unsure, "50/s were ok, against 90/s", []act{{name: "calm", each: always(slow)}, {each: every(2, slow, broken(0, 0))}}},
		story{"slow answers in both", "ok.rate >= 0.9x phase.calm", pass, "", []act{{name: "calm", each: always(slow)}, {each: always(slow)}}},
	)
}

func TestBytesShowUseOfAKeptConnection(t *testing.T) {
	for sent, want := range map[int64]assert.Verdict{0: fail, 500: pass} {
		run := play(calm, act{each: always(fate{took: ms})})
		run.Phases[1].Traffic["db"] = &history.Traffic{Bytes: sent}
		expect(t, "proxy.db.bytes > 0B", want, "proxy.db.bytes was", run)
	}
}

func TestBytesThatAResetLeftUnread(t *testing.T) {
	run := play(act{fault: "reset", each: always(healthy)})
	run.Proxies[0].HTTP = false
	expect(t, "proxy.db.bytes < 1kB", unsure, "may have sent more", run)
}
