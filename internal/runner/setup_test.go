package runner

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/probe"
	"github.com/overload/overload/internal/progress"
)

// users is the data key of a plan, for a file with the ids 1 to n. It takes two lines.
func users(t *testing.T, n int) string {
	text := "id\n"
	for i := range n {
		text += fmt.Sprintln(i + 1)
	}
	path := filepath.Join(t.TempDir(), "users.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return "data:\n  users: '" + path + "'\n"
}

// log is what a target was asked.
type log struct {
	mu    sync.Mutex
	lines []string
}

func (l *log) add(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, line)
}

func (l *log) all() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.lines)
}

func TestSetupCapturesForLaterRequests(t *testing.T) {
	for _, protocol := range []string{"http1", "http2"} {
		var asked log
		p := against(t, func(w http.ResponseWriter, r *http.Request) {
			if asked.add(r.RequestURI + " " + r.Header.Get("Cookie")); r.URL.Path != "/login" {
				return
			}
			w.Header()["Set-Cookie"] = []string{"sid=; Max-Age=0", "sid=s1; HttpOnly", "other=2"}
			w.Header().Set("Location", "/a b")
			w.Header().Set("Content-Encoding", "gzip")
			w.WriteHeader(http.StatusSeeOther)
			zipped := gzip.NewWriter(w)
			fmt.Fprint(zipped, `{"auth": {"id": 12345678901234567890}}`)
			_ = zipped.Close()
		}, "protocol: "+protocol+`
setup:
  login:
    url: /login
    capture: {id: {field: auth.id}, next: {header: location}, sid: {cookie: sid}}
  second: {url: "/second?to=${setup.login.next}"}
requests:
  a: {url: "/${setup.login.id}", headers: {Cookie: "sid=${setup.login.sid}"}}
phases: [{burst: 1}]
`)
		run := mustRun(t, p, Options{})[0]
		if want := []string{"/login ", "/second?to=%2Fa%20b ", "/12345678901234567890 sid=s1"}; !slices.Equal(asked.all(), want) || run.Phases[0].Scheduled() != 1 {
			t.Errorf("%s: got %q", protocol, asked.all())
		}
	}
}

// ownToken answers /login?id=N with a token for N, and anything else only if the token is that of its id.
func ownToken(w http.ResponseWriter, r *http.Request) (login bool) {
	token := "token-" + r.FormValue("id")
	if login = r.URL.Path == "/login"; login {
		w.Header().Set("Token", token)
	} else if r.Header.Get("Token") != token {
		w.WriteHeader(http.StatusForbidden)
	}
	return login
}

const eachUser = `setup:
  login: {url: "/login?id=${data.users.id}", each: users, capture: {token: {header: Token}}}
requests:
  own: {url: "/?id=${data.users.id}", headers: {Token: "${data.users.token}"}}
`

func TestEachRowLogsInForEachVariantRoundAFault(t *testing.T) {
	var logins atomic.Int64
	runs := mustRun(t, against(t, func(w http.ResponseWriter, r *http.Request) {
		if ownToken(w, r) {
			logins.Add(1)
		}
	}, users(t, 20)+eachUser+"proxies: {target: {protocol: http}}\nphases: [{burst: 30, compare: {a: , b: }}]\n"), Options{})
	for _, run := range runs {
		if p := run.Phases[0]; count(p, history.OK)+count(p, history.Unsent) != 30 || p.Traffic[history.Target].Calls > 30 || logins.Load() != 40 {
			t.Errorf("%d were ok, of %d calls, after %d logins", count(p, history.OK), p.Traffic[history.Target].Calls, logins.Load())
		}
	}
}

func TestEachShardLogsIn(t *testing.T) {
	var asked log
	p := against(t, func(w http.ResponseWriter, r *http.Request) {
		if !ownToken(w, r) {
			asked.add(r.FormValue("id"))
		}
	}, users(t, 6)+eachUser+"phases: [{rate: 60/s, duration: 100ms}]\n")
	for i := 1; i <= 2; i++ {
		if run := mustRun(t, p, Options{Shard: attack.Shard{Index: i, Of: 2}, StartAt: time.Now().Add(300 * time.Millisecond)})[0]; count(run.Phases[0], history.OK) != 3 {
			t.Errorf("shard %d had %d ok", i, count(run.Phases[0], history.OK))
		}
	}
	if got := strings.Join(slices.Sorted(slices.Values(asked.all())), ""); got != "123456" {
		t.Errorf("the shards sent the rows %s", got)
	}
}

// oneWorker has no queue.
func oneWorker(serviceTime time.Duration) http.HandlerFunc {
	var worker sync.Mutex
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/healthz" {
			return
		}
		if !worker.TryLock() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		defer worker.Unlock()
		time.Sleep(serviceTime)
		ownToken(w, r)
	}
}

func TestCapacityIsThatOfTheRequestAloneAndLoggedIn(t *testing.T) {
	t.Parallel()
	run := mustRun(t, against(t, oneWorker(20*time.Millisecond), users(t, 8)+eachUser+`  health: {url: /healthz, weight: 100}
phases: [{rate: {own: 2x capacity, health: 10/s}, duration: 1s}]
`), Options{})[0]
	own, health := run.Phases[0].Tally("own").Count, run.Phases[0].Tally("health").Count
	if run.Capacity > 60 || float64(own) < 2*run.Capacity || float64(own) > 2*run.Capacity+1 || health != 10 || count(run.Phases[0], history.Failed) > 0 {
		t.Errorf("%d and %d were sent for a capacity of %v", own, health, run.Capacity)
	}
	if load := run.Phases[0].Load; !strings.HasSuffix(load, "/s (2x capacity), health 10/s for 1s") || run.Planned[0][1] != 10 {
		t.Errorf("the load is %q, with %v planned", load, run.Planned)
	}
}

func TestAProbeUsesThePlansSetup(t *testing.T) {
	t.Parallel()
	p := against(t, oneWorker(20*time.Millisecond), users(t, 3)+eachUser+"phases: [{burst: 1}]\n")
	run, err := Probe(t.Context(), p, Options{Progress: progress.New(io.Discard)}, probe.Options{MaxRate: 300})
	if err != nil || !run.Probe || slices.ContainsFunc(run.Phases, func(p *history.Phase) bool { return count(p, history.Failed) > 0 }) {
		t.Fatalf("got %+v, %v", run, err)
	}
}

func TestAFailedRenewalKeepsTheOldValue(t *testing.T) {
	t.Parallel()
	var logins atomic.Int64
	var used log
	p := against(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/login" {
			used.add(r.Header.Get("Token"))
		} else if n := logins.Add(1); n == 1 || n == 3 {
			w.Header().Set("Token", fmt.Sprint("hush-", n))
		} else {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}, `setup: {login: {url: /login, every: 200ms, capture: {token: {header: Token}}}}
requests: {a: {headers: {Token: "${setup.login.token}"}}}
phases: [{rate: 50/s, duration: 1500ms}]
`)
	var said strings.Builder
	if err := Run(t.Context(), p, p.Variants, Options{Progress: progress.New(&said), Finished: func(*history.Run) {}}); err != nil {
		t.Fatal(err)
	}
	if got := slices.Compact(slices.Sorted(slices.Values(used.all()))); !slices.Equal(got, []string{"hush-1", "hush-3"}) {
		t.Errorf("requests had the tokens %q", got)
	}
	if text := said.String(); strings.Count(text, "the old value stays in use: p.yaml:2: setup login") != 1 || !strings.Contains(text, "renewals failed") {
		t.Errorf("it said %q", text)
	}
	if got := p.Redact("a service logs hush-1 and hush-3"); got != "a service logs … and …" {
		t.Errorf("got %q", got)
	}
}

func TestASetupThatFailsStopsTheRun(t *testing.T) {
	for capture, want := range map[string]string{
		"{field: nothing}": "p.yaml:9: setup login, for users.csv:2: capture token: the reply has no field nothing, or an empty one (its status was 200)",
		"{field: empty}":   "no field empty",
		"{cookie: sid}":    "no cookie sid",
		"{field: lines}":   "p.yaml:5: setup login, for users.csv:2: token holds a line break",
		"{field: token}":   "p.yaml:5: setup login, for users.csv:3: it must be ok, and its outcome was failed (401)",
	} {
		var loaded atomic.Bool
		data := users(t, 2)
		p := against(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/" {
				loaded.Store(true)
			} else if r.URL.Path == "/2" && strings.Contains(want, "401") {
				w.WriteHeader(http.StatusUnauthorized)
			}
			fmt.Fprint(w, `{"token": "hush-token", "empty": null, "lines": "hush\r\nX-B: 1"}`)
		}, data+`setup:
  login:
    url: /${data.users.id}
    each: users
    capture:
      token: `+capture+`
requests: {a: {headers: {Token: "${data.users.token}"}}}
phases: [{burst: 1}]
`)
		runs, err := runAll(t.Context(), p, Options{})
		got := strings.ReplaceAll(fmt.Sprint(err), filepath.Dir(p.Files[0])+string(filepath.Separator), "")
		if !strings.Contains(got, want) || strings.Contains(got, "hush") || runs != nil || loaded.Load() {
			t.Errorf("%s gave %s", capture, got)
		}
	}
}
