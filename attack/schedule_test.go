package attack

import (
	"net"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/overload/overload/history"
)

// named has a request for the path of each name.
func named(url string, names ...string) (c Config) {
	for _, name := range names {
		c.Requests = append(c.Requests, Request{Name: name, Targets: []vegeta.Target{{URL: url + "/" + name}}})
	}
	return c
}

func TestEachRequestKeepsItsOwnRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := named("http://127.0.0.1", "orders", "health", "ramp", "left")
		load := Load{Rates: &Rates{"orders": {300, 300}, "health": {10, 10}, "ramp": {0, 20}}, Duration: 4 * time.Second}
		start := time.Now()
		r := simulated(t, config, okAfter(0)).send(load)
		phase := r.done().Phases[0]
		for i, planned := range load.Planned(config.Requests) {
			if got, want := phase.Tally(config.Requests[i].Name).Count, []int64{1200, 40, 40, 0}[i]; got != want || planned != want {
				t.Errorf("%s: %d planned and %d sent, want %d", config.Requests[i].Name, planned, got, want)
			}
		}
		slices.SortFunc(r.attempts, func(a, b Attempt) int { return int(a.Seq) - int(b.Seq) })
		var checks, first int
		for i, a := range r.attempts {
			if a.Request != "health" {
				continue
			}
			if due := a.Due.Sub(start); due != time.Duration(checks)*100*ms {
				t.Errorf("check %d was due at %v", checks, due)
			}
			if checks++; r.attempts[i+1].Due.Equal(a.Due) {
				first++
			}
		}
		if first < 10 || first > 30 {
			t.Errorf("%d of %d checks went ahead of the order that was due with them", first, checks)
		}
	})
}

func TestARateForAnUnknownRequest(t *testing.T) {
	if err := newRig(t, get("http://127.0.0.1:1/")).sendUntil(t.Context(), Load{Rates: &Rates{"other": {1, 1}}, Duration: ms}); err == nil {
		t.Error("it was accepted")
	}
}

func TestARequestHasItsOwnTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := named("http://127.0.0.1", "plain", "short", "long")
		config.Timeout, config.Requests[1].Timeout, config.Requests[2].Timeout = time.Second, 100*ms, 3*time.Second
		r := simulated(t, config, okAfter(2*time.Second)).send(Load{Rate: 30, Duration: time.Second})
		r.want(counts{"timeout response": 20, "ok 200": 10})
		for _, a := range r.attempts {
			if want := map[string]time.Duration{"plain": time.Second, "short": 100 * ms, "long": 2 * time.Second}[a.Request]; !near(a.End.Sub(a.Sent), want, 2*ms) {
				t.Errorf("%s took %v", a.Request, a.End.Sub(a.Sent))
			}
		}
	})
}

func TestCallersAbandon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := get("http://127.0.0.1/")
		config.Requests[0].Retry.Attempts = 3
		r := simulated(t, config, okAfter(200*ms)).send(
			Load{Rate: 200, Duration: time.Second, Abandon: Abandon{After: 50 * ms, Share: 0.3}},
			Load{Rate: 20, Duration: time.Second, Abandon: Abandon{After: 50 * ms}},
			Load{Rate: 20, Duration: time.Second, Abandon: Abandon{After: 300 * ms}},
			Load{Rate: 20, Duration: time.Second})
		for i, p := range r.done().Phases {
			left, want := p.Tally("", history.Abandoned), []int64{60, 20, 0, 0}[i]
			if left.Count < want*97/100 || left.Count > want*104/100 || left.Count+p.Tally("", history.OK).Count != p.Scheduled() || p.Retries("").Count > 0 {
				t.Errorf("phase %d: %d abandoned, of %v", i, left.Count, r.counts())
			}
			if want > 0 && !near(left.Net.Percentile(100), 50*ms, 2*ms) {
				t.Errorf("phase %d: they waited %v", i, left.Net.Percentile(100))
			}
		}
	})
}

func TestTheServerSeesACallerLeave(t *testing.T) {
	left := make(chan struct{})
	url := serveHTTP(t, func(_ http.ResponseWriter, r *http.Request) {
		<-r.Context().Done()
		close(left)
	})
	r := newRig(t, get(url)).send(Load{Burst: 1, Abandon: Abandon{After: 300 * ms}})
	<-left
	r.want(counts{"abandoned response": 1})
}

func TestAHealthCheckFailsWhenNewConnectionsCannotGetIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := named("http://127.0.0.1", "warm", "health")
		config.Requests[1].KeepAlive = new(false)
		admitted := make(chan struct{}, 1)
		r := simulated(t, config, func(c net.Conn) {
			select {
			case admitted <- struct{}{}:
				okAfter(0)(c)
			default:
				answering(func(*http.Request, string) string { return "" })(c)
			}
		})
		warm, health := Load{Rates: &Rates{"warm": {5, 5}}, Duration: time.Second}, Load{Rates: &Rates{"health": {3, 3}}, Duration: time.Second}
		r.send(warm, health, warm).want(counts{"ok 200": 10, "timeout response": 3})
	})
}

func TestAResetIsNotAClose(t *testing.T) {
	for linger, want := range map[int]string{0: "reset response", -1: "reset closed"} {
		url, _ := listen(t, func(c net.Conn) {
			answering(func(*http.Request, string) string {
				_ = c.(*net.TCPConn).SetLinger(linger)
				_ = c.Close()
				return ""
			})(c)
		})
		newRig(t, get(url)).oneByOne(2, 0).want(counts{want: 2})
	}
}
