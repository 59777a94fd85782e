package attack

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/overload/overload/history"
)

const somewhere = "http://127.0.0.1/${seq}" // never dialed: these tests run on pipes

func seqOf(r *http.Request) int {
	n, _ := strconv.Atoi(r.URL.Path[1:])
	return n
}

func TestRequestsGoWhenDueWhileTheServiceIsSlow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		r := simulated(t, get(somewhere), okAfter(time.Second-ms)).send(Load{Rate: 100, Duration: 2 * time.Second})
		if took := time.Since(start); took != 2*time.Second || r.InFlight() != 99 {
			t.Errorf("Send returned after %v, with %d in flight", took, r.InFlight())
		}
		run := r.want(counts{"ok 200": 200})
		for i, a := range r.attempts {
			if a.Sent != start.Add(time.Duration(i)*10*ms) || a.Met != min(i, 99) {
				t.Fatalf("request %d went at %v and met %d", i, a.Sent.Sub(start), a.Met)
			}
		}
		if run.Stalled != 0 {
			t.Errorf("stalled for %v", run.Stalled)
		}
	})
}

func TestHighRatesGoInBatchesOverFewConnections(t *testing.T) {
	for rate, gap := range map[float64]time.Duration{10_000: turnGap, 100_000: wideTurnGap} {
		synctest.Test(t, func(t *testing.T) {
			r := simulated(t, get(somewhere), okAfter(100*time.Microsecond)).send(Load{Rate: rate, Duration: time.Duration(10_000 / rate * float64(time.Second))})
			run := r.want(counts{"ok 200": 10_000})
			turns := map[time.Time]bool{}
			for _, a := range r.attempts {
				turns[a.Sent] = true
			}
			batch := rate * gap.Seconds()
			if lag := run.Phases[0].Lag; float64(len(turns)) > 12_500/batch || float64(r.dials.Load()) > 1.2*batch+1 || lag.Percentile(90) > gap {
				t.Errorf("at %v/s: %d turns, %d connections, lag p90 %v", rate, len(turns), r.dials.Load(), lag.Percentile(90))
			}
		})
	}
}

func TestBeingBehindCatchesUpAtTwiceTheRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := simulated(t, get(somewhere), okAfter(0))
		r.next = time.Now().Add(-2 * time.Second)
		r.send(Load{Rate: 500, Duration: 4 * time.Second}).want(counts{"unsent stall": 750, "ok 200": 1250})
		sent := r.attempts[750:]
		for i := range sent[:len(sent)-20] {
			if gap := sent[i+20].Sent.Sub(sent[i].Sent); gap < 19*ms {
				t.Fatalf("20 requests went within %v", gap)
			}
		}
		if last := sent[len(sent)-1]; last.Sent != last.Due || r.dials.Load() > 2 {
			t.Errorf("%d connections, and the last request was %v late", r.dials.Load(), last.Sent.Sub(last.Due))
		}
	})
}

func TestConnectTimeCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := get(somewhere)
		config.Timeout = 10 * time.Second
		start := time.Now()
		freeze := func() {
			if time.Since(start) >= 2*time.Second {
				time.Sleep(time.Until(start.Add(8 * time.Second)))
			}
		}
		r := simulated(t, config, answering(func(*http.Request, string) string { freeze(); return replyOK }))
		dial := r.dial
		r.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			freeze()
			return dial(ctx, network, address)
		}
		p := r.send(Load{Rate: 50, Duration: 10 * time.Second}).want(counts{"ok 200": 500}).Phases[0]
		if net := p.Tally("", history.OK).Net; net.Percentile(99) < 5800*ms || net.Percentile(70) < 2900*ms || p.Lag.Max() != 0 {
			t.Errorf("p99 %v, p70 %v, lag %v", net.Percentile(99), net.Percentile(70), p.Lag.Max())
		}
	})
}

func TestMaxInFlightIsNoQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := get(somewhere)
		config.MaxInFlight = 50
		simulated(t, config, okAfter(time.Second-ms)).send(Load{Rate: 200, Duration: 4 * time.Second}).
			want(counts{"ok 200": 200, "unsent max_in_flight": 600})
	})
}

func TestFailedConnects(t *testing.T) {
	for want, err := range map[string]error{
		"unsent ports":       errNoAddress,
		"unsent descriptors": errDescriptors,
		"refused connect":    errRefused,
		"failed unreachable": syscall.EHOSTUNREACH,
		"timeout connect":    nil,
	} {
		synctest.Test(t, func(t *testing.T) {
			r := simulated(t, get(somewhere), nil)
			r.dial = func(ctx context.Context, _, _ string) (net.Conn, error) {
				if err == nil {
					<-ctx.Done()
					return nil, ctx.Err()
				}
				return nil, &net.OpError{Op: "dial", Err: os.NewSyscallError("connect", err)}
			}
			r.send(Load{Burst: 5}).want(counts{want: 5})
		})
	}
}

func TestLongPlanInterrupted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := simulated(t, get(somewhere), answering(func(r *http.Request, _ string) string {
			if seqOf(r) < 150 {
				return replyOK
			}
			return ""
		}))
		ctx, cancel := context.WithTimeout(t.Context(), 1995*ms)
		defer cancel()
		if err := r.sendUntil(ctx, Load{Rate: 100, Duration: 500 * time.Hour}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Send returned %v", err)
		}
		start := time.Now()
		bounded, stop := context.WithTimeout(t.Context(), time.Second)
		defer stop()
		r.Drain(bounded)
		r.Close()
		r.want(counts{"ok 200": 150, "unsent interrupt": 50})
		if took := time.Since(start); took != time.Second {
			t.Errorf("stopping took %v", took)
		}
	})
}

func TestInterruptAccountsForTheBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := simulated(t, get(somewhere), nil)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		r.next = time.Now().Add(-95 * ms)
		if r.sendUntil(ctx, Load{Rate: 100, Duration: time.Hour}) == nil {
			t.Error("Send returned no error")
		}
		r.want(counts{"unsent interrupt": 10})
	})
}

func TestCloseEndsSend(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := simulated(t, get(somewhere), okAfter(0))
		time.AfterFunc(95*ms, r.Close)
		for range 2 {
			if err := r.sendUntil(t.Context(), Load{Rate: 100, Duration: time.Hour}); !errors.Is(err, errClosed) {
				t.Errorf("Send returned %v", err)
			}
		}
		r.want(counts{"ok 200": 10})
	})
}

func TestConnectionsCarryOverPhases(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := simulated(t, get(somewhere), okAfter(49*ms))
		run := r.send(Load{Rate: 200, Duration: time.Second}, Load{Rate: 50, Duration: time.Second}, Load{Rate: 100, Duration: time.Second}).
			want(counts{"ok 200": 350})
		if r.dials.Load() != 10 || run.Phases[1].Scheduled() != 50 {
			t.Errorf("%d connections, and %d requests in the second phase", r.dials.Load(), run.Phases[1].Scheduled())
		}
	})
}

func TestEachOutcomeHasItsOwnLatency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := get(somewhere)
		config.Timeout = 2 * time.Second
		p := simulated(t, config, answering(func(r *http.Request, _ string) string {
			switch n := seqOf(r) % 20; {
			case n < 14:
				return replyBusy
			case n == 14:
				return ""
			}
			time.Sleep(500 * ms)
			return replyOK
		})).send(Load{Rate: 100, Duration: 2 * time.Second}).
			want(counts{"rejected 503": 140, "ok 200": 50, "timeout response": 10}).Phases[0]
		for outcome, want := range map[history.Outcome]time.Duration{history.OK: 500 * ms, history.Rejected: 0, history.Timeout: 2 * time.Second} {
			if got := p.Tally("", outcome).Latency.Percentile(50); !near(got, want, 3*ms) {
				t.Errorf("%s p50 is %v", outcome, got)
			}
		}
	})
}

func TestRetries(t *testing.T) {
	for _, jitter := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			config := get(somewhere)
			config.Correlate = []string{"X-Id"}
			config.Requests[0].Retry = Retry{Attempts: 3, Backoff: 100 * ms, Jitter: jitter}
			var mu sync.Mutex
			calls := map[string][]time.Time{}
			p := simulated(t, config, answering(func(r *http.Request, _ string) string {
				mu.Lock()
				defer mu.Unlock()
				id := r.Header.Get("X-Id")
				if calls[id] = append(calls[id], time.Now()); seqOf(r)%2 == 0 && len(calls[id]) == 2 {
					return replyOK
				}
				return replyBusy
			})).send(Load{Rate: 20, Duration: time.Second}).want(counts{"rejected 503": 40, "ok 200": 10}).Phases[0]
			if p.Scheduled() != 20 || p.Retries("").Count != 30 || p.Tally("", history.OK).Count != 0 || len(calls) != 20 {
				t.Errorf("%d scheduled, %d retries, %d ids", p.Scheduled(), p.Retries("").Count, len(calls))
			}
			var first []time.Duration
			for _, at := range calls {
				first = append(first, at[1].Sub(at[0]))
				if len(at) == 3 && !jitter && at[2].Sub(at[1]) != 200*ms {
					t.Errorf("the second wait is %v", at[2].Sub(at[1]))
				}
			}
			if least, most := slices.Min(first), slices.Max(first); most > 100*ms || jitter != (least < 50*ms) {
				t.Errorf("jitter %v: first waits from %v to %v", jitter, least, most)
			}
		})
	}
}

func TestCloseCallsOffRetries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := get(somewhere)
		config.Requests[0].Retry = Retry{Attempts: 2, Backoff: time.Minute}
		r := simulated(t, config, answering(func(*http.Request, string) string { return replyBusy })).send(Load{Burst: 3, Duration: time.Second})
		r.Close()
		time.Sleep(time.Hour)
		r.want(counts{"rejected 503": 3})
	})
}
