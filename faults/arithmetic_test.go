package faults

import (
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"
)

func TestBottleneckQueue(t *testing.T) {
	const ms = time.Millisecond
	q, start := &queue{workers: 2, slots: 3, service: 10 * ms}, time.Now()
	for i, step := range []struct{ at, done time.Duration }{
		{0, 10 * ms}, {ms, 11 * ms}, {2 * ms, 20 * ms}, {2 * ms, 21 * ms}, {2 * ms, 30 * ms},
		{9 * ms, 0}, // two running and three waiting
		{10 * ms, 31 * ms},
		{100 * ms, 110 * ms},
	} {
		if done, admitted := q.join(start.Add(step.at)); admitted != (step.done > 0) || admitted && done.Sub(start) != step.done {
			t.Errorf("request %d: admitted %v, done at %s, want %s", i, admitted, done.Sub(start), step.done)
		}
	}
}

func TestBandwidthMakesUpLatenessButNotIdleness(t *testing.T) {
	start := time.Now()
	free := start
	for range 100 {
		free = transmit(free, free.Add(time.Millisecond), 10_000, 1e6)
	}
	if took := free.Sub(start); took != time.Second {
		t.Errorf("1MB at 1MB/s took %s", took)
	}
	later := free.Add(time.Minute)
	if took := transmit(free, later, 500_000, 1e6).Sub(later); took != time.Second/2 {
		t.Errorf("500kB after a pause took %s", took)
	}
}

func regimeOf(t *testing.T, text string, seed uint64) *regime {
	set, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return new(regime).next(set, seed)
}

func TestSharesAreSeededAndIndependent(t *testing.T) {
	const text, calls = "[{reset: true, share: 30%}, {reset: true, share: 30%}]", 20_000
	one, same, other := regimeOf(t, text, 1), regimeOf(t, text, 1), regimeOf(t, text, 2)
	var hit, withTwin, withOtherSeed float64
	for n := range uint64(calls) {
		c := &call{number: n}
		if one.faults[0].covers(c) != same.faults[0].covers(c) {
			t.Fatalf("call %d: one seed gave two draws", n)
		}
		if !one.faults[0].covers(c) {
			continue
		}
		hit++
		if one.faults[1].covers(c) {
			withTwin++
		}
		if other.faults[0].covers(c) {
			withOtherSeed++
		}
	}
	for _, share := range []float64{hit / calls, withTwin / hit, withOtherSeed / hit} {
		if math.Abs(share-0.3) > 0.02 {
			t.Errorf("a share of 30%% came out as %.3f", share)
		}
	}
}

func TestJitterIsNeverNegativeAndARequestKeepsItsDraw(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := regimeOf(t, "{latency: 10ms, jitter: 50ms}", 1).faults[0]
		least, most := time.Hour, time.Duration(0)
		for n := range uint64(1000) {
			c := &call{number: n}
			c.request.Store(true)
			c.met.Store(&[]*meeting{newMeeting(a, c, true)})
			first, _ := c.due(downstream, 0)
			if second, _ := c.due(downstream, 0); second != first {
				t.Fatalf("request %d drew twice", n)
			}
			least, most = min(least, time.Until(first)), max(most, time.Until(first))
		}
		if least != 0 || most < 59*time.Millisecond || most > 60*time.Millisecond {
			t.Errorf("delays ran from %s to %s", least, most)
		}
	})
}

// The buffer is tested on simulated time, where a stuck receiver is certain and not just likely.
func TestDelayedBytesAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &Proxy{}
		p.regime.Store(regimeOf(t, "latency: 1h", 1))
		l := &link{proxy: p}
		l.ctx, l.cancel = context.WithCancel(t.Context())
		c := &call{proxy: p, carrier: l}
		c.meet(p.regime.Load(), true)
		out := &pipe{link: l, stream: downstream}
		out.room.L = &out.mu
		go func() {
			for l.ctx.Err() == nil {
				out.send(chunk{data: make([]byte, bufferSize), call: c})
			}
		}()
		synctest.Wait()
		if held := p.held.Load(); held < 10e6 || held > maxHeldByPipe+2*bufferSize {
			t.Errorf("an endless sender was stopped at %d bytes", held)
		}
		l.cancel()
		synctest.Wait()
		if held := p.held.Load(); held != 0 {
			t.Errorf("%d bytes are held for a closed link", held)
		}
	})
}
