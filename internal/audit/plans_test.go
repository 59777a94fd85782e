package audit

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/plan"
	"github.com/overload/overload/internal/probe"
)

// shop is a subject with a password in its env file, a token in a header, and a dependency that listens.
func shop(t *testing.T, scheme, timeout string) *Subject {
	t.Helper()
	t.Chdir(t.TempDir())
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	env := "SELF=http://localhost:3000\nDB_PASSWORD=abc:1234\nBUCKET=s3://pictures\nSTOCK_URL=" + scheme + "://ada:hunter2@" + listener.Addr().String() + "/x\n"
	if err := os.WriteFile(".env", []byte(env), 0o600); err != nil {
		t.Fatal(err)
	}
	var requests []*plan.Request
	for _, url := range []string{"http://127.0.0.1:3000/orders", "http://127.0.0.1:3000/healthz"} {
		request, err := plan.Flags{URL: url, Headers: []string{"Authorization: Bearer sesame123"}, Values: map[string]string{"timeout": timeout}}.Request()
		if err != nil {
			t.Fatal(err)
		}
		requests = append(requests, request)
	}
	s, err := FromRequests(requests, Start{Run: "npm start", EnvFile: ".env"}, "")
	if err != nil {
		t.Fatal(err)
	}
	if s.wire(t.Context()); len(s.dependencies) != 1 || s.dependencies[0].skipped != "" {
		t.Fatalf("dependencies: %+v, want STOCK_URL alone", s.dependencies)
	}
	return s
}

// informed is an auditor that has explored and measured.
func informed(s *Subject, capacity float64) *auditor {
	a := &auditor{Options: Options{Questions: Questions()}, subject: s, knowledge: s.known(), record: new(history.Audit)}
	a.main, a.capacity, a.usual = "orders", capacity, map[string]time.Duration{"orders": seconds(4 / capacity), "healthz": time.Millisecond}
	s.dependencies[0].callers, s.dependencies[0].fanOut = []string{"orders"}, 1
	a.listQuestions()
	return a
}

func TestEveryQuestionGetsAPlanThatCanPassAndBeSaved(t *testing.T) {
	t.Setenv("AUTHORIZATION", "x")
	for _, c := range []struct {
		scheme, timeout string
		capacity        float64
	}{{"http", "5s", 100}, {"postgres", "1s", 5}, {"redis", "30s", 2000}, {"https", "200ms", 400}} {
		a := informed(shop(t, c.scheme, c.timeout), c.capacity)
		var asked []string
		for _, d := range a.drafts() {
			names := namesOf(a.askedBy(d))
			asked = append(asked, names...)
			p, err := a.subject.planFor(d, names)
			if err != nil {
				t.Fatalf("%v: %s: %v", c, d.step, err)
			}
			if warnings := p.Warnings(p.Variants, nil); len(warnings) > 0 {
				t.Errorf("%v: %s: %v", c, d.step, warnings)
			}
			if want := "STOCK_URL=" + c.scheme + "://ada:hunter2@" + p.Proxies[0].Listen + "/x"; !slices.Contains(p.Services[0].Env, want) {
				t.Errorf("%v: the service gets %v, want %s", c, p.Services[0].Env, want)
			}
			for _, q := range a.askedBy(d) {
				saved := a.subject.saved(d, *q, "gate/plans")
				if strings.Contains(saved, "hunter2") || strings.Contains(saved, "sesame") {
					t.Errorf("a secret was saved:\n%s", saved)
				}
				dir, _ := filepath.Abs("gate/plans")
				again, err := plan.Read(plan.Source{File: "saved", Dir: dir, Data: []byte(saved)})
				if err != nil || again.Services[0].Dir != p.Services[0].Dir || !again.Variants[0].HasChecks() {
					t.Errorf("%v: %s: %v\n%s", c, q.Name, err, saved)
				}
			}
		}
		if !slices.Equal(slices.Sorted(slices.Values(asked)), slices.Sorted(slices.Values(Questions()))) {
			t.Errorf("%v: asked %v", c, asked)
		}
	}
}

func TestAServiceTooFastToOverloadGetsTheOtherQuestions(t *testing.T) {
	a := informed(shop(t, "http", "5s"), 100)
	a.capacity, a.unknown = 0, "too fast"
	if drafts := a.drafts(); len(drafts) != 6 {
		t.Errorf("%d plans, want the five of the dependency and graceful_stop", len(drafts))
	}
	for _, q := range a.record.Questions {
		if overloads := slices.Contains([]string{bounded, fastRejections, goodput, recovery, leaks}, q.Name); overloads != (q.Doubt == "too fast") {
			t.Errorf("%s: %q", q.Name, q.Doubt)
		}
	}
}

func TestASlowRouteDoesNotLengthenAnotherRoutesPlans(t *testing.T) {
	a := informed(shop(t, "http", "5s"), 100)
	length := func() time.Duration { return a.survival(a.subject.dependencies[0], soonBack).length() / 5 } // of each variant
	before := length()
	a.requests, a.usual["export"] = append(a.requests, "export"), time.Second
	if after := length(); after > before+2*time.Second || a.gentle("export") > 0.5 {
		t.Errorf("%s, and %s beside a slow route at %v/s", before, after, a.gentle("export"))
	}
}

func TestShortWaitsAreNoPassOnABusyMachine(t *testing.T) {
	a := informed(shop(t, "http", "5s"), 100)
	d := a.timedRetries(a.subject.dependencies[0], byStatus)
	for _, c := range []struct {
		stalled, gap time.Duration
		doubted      bool
	}{{0, 10 * time.Millisecond, false}, {time.Second, 10 * time.Millisecond, true}, {time.Second, 50 * time.Millisecond, false}} {
		run := &history.Run{Stalled: c.stalled}
		for _, p := range d.phases {
			recorded := &history.Phase{End: 10 * time.Second}
			if strings.HasPrefix(p.name, "failing") {
				recorded.Tallies = []*history.Tally{{Count: 1}}
				recorded.Traffic = map[string]*history.Traffic{"STOCK_URL": {Calls: 3, Earliest: []time.Duration{0, c.gap, 2 * c.gap}}}
			}
			run.Phases = append(run.Phases, recorded)
		}
		if _, doubt := d.review([]*history.Run{run}, Finding{Verdict: assert.Pass}); (doubt != "") != c.doubted {
			t.Errorf("%+v: %q", c, doubt)
		}
	}
}

func TestACallAfterTheAnswerIsWatchedForLonger(t *testing.T) {
	a := informed(shop(t, "http", "2s"), 100)
	review := func(d *draft, second time.Duration) (*draft, string) {
		return d.review(answeredAfter(d, time.Second, &history.Traffic{Calls: 2, Earliest: []time.Duration{0, second}}), Finding{Verdict: assert.Pass})
	}
	first := a.retries(a.subject.dependencies[0])
	if next, doubt := review(first, 500*time.Millisecond); next != nil || doubt != "" {
		t.Errorf("a retry before the answer was doubted: %q", doubt)
	}
	longer, _ := review(first, 2*time.Second)
	if longer == nil || longer.phases[longer.at(phaseFailing)].duration < longWatch {
		t.Fatal("a retry after the answer was not watched for longer")
	}
	for second, doubted := range map[time.Duration]bool{2 * time.Second: false, 7 * time.Second: true} {
		if next, doubt := review(longer, second); next != nil || (doubt != "") != doubted {
			t.Errorf("with its last call at %v: %q", second, doubt)
		}
	}
}

func TestAttemptsThatOutlastTheirCallerAreWatchedUntilTheyStop(t *testing.T) {
	a := informed(shop(t, "http", "5s"), 100)
	review := func(d *draft, seconds ...time.Duration) (*draft, string) {
		run := new(history.Run)
		for range d.phases {
			run.Phases = append(run.Phases, new(history.Phase))
		}
		failing, calls := run.Phases[d.at(phaseFailing)], new(history.Traffic)
		for _, s := range seconds {
			calls.Earliest = append(calls.Earliest, s*time.Second)
		}
		failing.Tallies, failing.Traffic = []*history.Tally{{Request: "orders", Outcome: history.Timeout, Count: 1}}, map[string]*history.Traffic{"STOCK_URL": calls}
		return d.review([]*history.Run{run}, Finding{Verdict: assert.Pass})
	}
	first := a.countedRetries(a.subject.dependencies[0], byHang, watch{length: shortWatch})
	if next, doubt := review(first, 0); next != nil || doubt != "" {
		t.Errorf("one call with no timeout is for response_timeout to fail: %q", doubt)
	}
	longer, _ := review(first, 0, 3)
	if longer == nil || longer.phases[longer.at(phaseFailing)].duration <= mostAttempts*3*time.Second {
		t.Fatal("it was not watched until a fifth attempt")
	}
	if next, doubt := review(longer, 0, 3, 6, 9); next != nil || doubt != "" {
		t.Errorf("four attempts and a long silence: %q", doubt)
	}
	if _, doubt := review(longer, 0, 3, 9, 21); doubt == "" {
		t.Error("waits that double were taken for the end")
	}
}

// answeredAfter is a run of a plan about retries, whose lone request took that long.
func answeredAfter(d *draft, took time.Duration, calls *history.Traffic) []*history.Run {
	run, request := new(history.Run), &history.Tally{Count: 1}
	for range d.phases {
		run.Phases = append(run.Phases, new(history.Phase))
	}
	request.Latency.Record(took)
	failing := run.Phases[d.at(phaseFailing)]
	failing.Tallies, failing.Traffic = []*history.Tally{request}, map[string]*history.Traffic{"STOCK_URL": calls}
	return []*history.Run{run}
}

func TestCallsAfterTheAnswerFailOnlyOnceAsLongAQuietHadNone(t *testing.T) {
	a := informed(shop(t, "http", "5s"), 100)
	five := &history.Traffic{Calls: 5, Again: 4, Earliest: []time.Duration{0, 50 * time.Millisecond, 150 * time.Millisecond, 350 * time.Millisecond, 2 * time.Second}}
	failed, first := Finding{Verdict: assert.Fail}, a.retries(a.subject.dependencies[0])
	if next, doubt := first.review(answeredAfter(first, 2100*time.Millisecond, five), failed); next != nil || doubt != "" {
		t.Errorf("five calls before the answer were doubted: %q", doubt)
	}
	whole, _ := first.review(answeredAfter(first, 400*time.Millisecond, five), failed)
	if whole == nil || whole.phases[whole.at("quiet")].duration < whole.phases[whole.at(phaseFailing)].duration {
		t.Fatal("the fifth call may have been a poll")
	}
	runs := answeredAfter(whole, 400*time.Millisecond, five)
	if next, doubt := whole.review(runs, failed); next != nil || doubt != "" {
		t.Errorf("with no call in the quiet: %q", doubt)
	}
	runs[0].Phases[whole.at("quiet")].Traffic = map[string]*history.Traffic{"STOCK_URL": {Calls: 4}}
	if many, _ := whole.review(runs, failed); many == nil || many.phases[many.at(phaseFailing)].isSingle() {
		t.Error("polls were counted as the attempts of one request")
	}
}

func TestAHungCallThatOutlivesItsRequestIsWatchedPastItsTimeout(t *testing.T) {
	a := informed(shop(t, "http", "5s"), 100)
	d, one := a.countedRetries(a.subject.dependencies[0], byHang, watch{length: shortWatch}), &history.Traffic{Calls: 1, Earliest: []time.Duration{0}}
	one.Abandoned.Record(2500 * time.Millisecond)
	passed := Finding{Verdict: assert.Pass}
	if next, _ := d.review(answeredAfter(d, 2500*time.Millisecond, one), passed); next != nil {
		t.Error("it answered as its call ended, and was asked again")
	}
	longer, _ := d.review(answeredAfter(d, time.Second, one), passed)
	if longer == nil || longer.phases[longer.at(phaseFailing)].duration <= 5*time.Second {
		t.Fatal("a retry in the background would not be seen")
	}
	if next, doubt := longer.review(answeredAfter(longer, time.Second, one), passed); next != nil || doubt != "" {
		t.Errorf("with no retry: %q", doubt)
	}
}

func TestASavedPlanOfRetriesHasEveryFailure(t *testing.T) {
	t.Setenv("AUTHORIZATION", "x")
	a := informed(shop(t, "http", "5s"), 100)
	d := a.subject.dependencies[0]
	joined := underEachFailure(append([]*draft{a.timedRetries(d, byStatus)}, a.retries(d).further...))
	saved := a.subject.saved(joined, history.Question{Name: retries, Dependency: d.name}, ".")
	p, err := plan.Read(plan.Source{File: "saved", Dir: ".", Data: []byte(saved)})
	if err != nil || len(p.Variants) != len(httpFailures) {
		t.Fatalf("%v:\n%s", err, saved)
	}
	// Only the variant that made three attempts has waits to judge.
	if strings.Count(saved, "calls <= 4") != len(httpFailures) || strings.Count(saved, "spacing") != 1 || !strings.Contains(saved, "refuse") {
		t.Errorf("saved:\n%s", saved)
	}
}

func TestARedisClientThatConnectsForEachRequestGetsAHang(t *testing.T) {
	for connections, shared := range map[int64]bool{1: true, 10: false} {
		run := &history.Run{Requests: []string{"orders"}}
		for range surveyAlone + 1 {
			run.Phases = append(run.Phases, &history.Phase{End: time.Second})
		}
		alone := run.Phases[surveyAlone]
		alone.Tallies, alone.Traffic = []*history.Tally{{Count: 10}}, map[string]*history.Traffic{"cache": {Calls: connections, Bytes: 500}}
		d := &dependency{name: "cache", shared: true}
		if d.readSurvey(run); d.shared != shared {
			t.Errorf("with %d connections, shared is %t", connections, d.shared)
		}
	}
}

func TestSeveralCallsExcuseNoAttemptsOnOnePath(t *testing.T) {
	a := informed(shop(t, "http", "5s"), 100)
	a.subject.dependencies[0].fanOut = 3
	d := a.retries(a.subject.dependencies[0])
	for paths, doubted := range map[string]bool{"/a /b /c": false, "/a /b /a": false, "/a /a /a": true} {
		run := &history.Run{Proxies: []history.Proxy{{Name: "STOCK_URL"}}}
		recorder, now := history.NewRecorder(run), time.Unix(1e9, 0)
		proxy := recorder.Proxy("STOCK_URL")
		for _, p := range d.phases {
			recorder.Begin(now, &history.Phase{})
			for path := range strings.FieldsSeq(map[string]string{"calm": "/a /a /b", "failing": paths}[p.name]) {
				proxy.CallTo(now, "", path).End(now)
			}
		}
		if _, doubt := d.review([]*history.Run{recorder.Finish(now)}, Finding{Verdict: assert.Pass}); (doubt != "") != doubted {
			t.Errorf("%s: %q", paths, doubt)
		}
	}
}

func TestIsolationIsNoPassWithNoCapacity(t *testing.T) {
	for capacity, doubted := range map[float64]bool{100: false, 0: true} {
		a := informed(shop(t, "http", "5s"), capacity)
		if _, doubt := a.isolation(a.subject.dependencies[0], false).review(nil, Finding{Verdict: assert.Pass}); (doubt != "") != doubted {
			t.Errorf("with a capacity of %v: %q", capacity, doubt)
		}
	}
}

func TestCallsInTheBackgroundAreNeverHeldAgainstRetries(t *testing.T) {
	a := informed(shop(t, "redis", "5s"), 100)
	d, run := a.retries(a.subject.dependencies[0]), new(history.Run)
	for range d.phases {
		run.Phases = append(run.Phases, &history.Phase{Traffic: map[string]*history.Traffic{"STOCK_URL": {Calls: 7}}})
	}
	many, _ := d.review([]*history.Run{run}, Finding{Verdict: assert.Fail})
	if _, err := a.subject.planFor(many, []string{retries}); err != nil {
		t.Fatal(err)
	}
	for verdict, doubted := range map[assert.Verdict]bool{assert.Pass: false, assert.Fail: true} {
		if _, doubt := many.review(nil, Finding{Verdict: verdict}); (doubt != "") != doubted {
			t.Errorf("%s: %q", verdict, doubt)
		}
	}
}

func TestAClimbCorrectsACapacityThatWasMeasuredInCollapse(t *testing.T) {
	climb := &history.Run{Phases: []*history.Phase{{
		Duration: time.Second, End: time.Second, Width: time.Second,
		Tallies: []*history.Tally{{Outcome: history.OK, Count: 100, Buckets: []history.Bucket{{Count: 100, Done: 100}}}},
	}}}
	for _, c := range []struct {
		result probe.Result
		spread float64
		want   float64
	}{
		{probe.Result{Capacity: 50}, 1, 85},
		{probe.Result{Capacity: 90}, 1, 90}, // the rest may be luck
		{probe.Result{Capacity: 90}, 0, 96.25},
		{probe.Result{Capacity: 50, CapacityRange: &probe.Range{50, 200}}, 1, 100},
		{probe.Result{Capacity: 50, LikeARate: true, Limit: probe.LimitRate}, 1, 50},
		{probe.Result{Capacity: 50, LikeARate: true}, 1, 50},
	} {
		if got := climbed(c.result, climb, c.spread); got != c.want {
			t.Errorf("%+v: %v, want %v", c.result, got, c.want)
		}
	}
}

func TestAPoolThatClosesAnIdleConnectionMakesNoCall(t *testing.T) {
	run := &history.Run{Requests: []string{"orders", "healthz"}}
	for _, sent := range []int64{200, 0, 200, 5} {
		run.Phases = append(run.Phases, &history.Phase{End: time.Second, Tallies: []*history.Tally{{Count: 10}}, Traffic: map[string]*history.Traffic{"db": {Bytes: sent}}})
	}
	d := &dependency{name: "db"}
	if d.readSurvey(run); !slices.Equal(d.callers, []string{"orders"}) {
		t.Errorf("called by %v", d.callers)
	}
}

func TestGoodputAndRecoveryPassOnlyAfterAnOverload(t *testing.T) {
	d, asked := informed(shop(t, "http", "5s"), 100).surge(), []string{goodput, recovery}
	for _, question := range asked {
		if !slices.ContainsFunc(d.places(question, asked), func(c history.AuditsCheck) bool { return c.Role == proviso }) {
			t.Errorf("%s can pass though the service kept up", question)
		}
	}
}

func TestRedisIsKnownBehindAPlansProxy(t *testing.T) {
	redis, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer redis.Close()
	go func() {
		if conn, err := redis.Accept(); err == nil {
			_, _ = conn.Write([]byte("-ERR unknown command\r\n"))
			_, _ = io.Copy(io.Discard, conn)
			conn.Close()
		}
	}()
	d := &dependency{name: "cache", upstream: redis.Addr().String()}
	if (&Subject{dependencies: []*dependency{d}}).wire(t.Context()); !d.shared || d.http {
		t.Errorf("%+v", d)
	}
}

func TestChoose(t *testing.T) {
	if got, err := Choose([]string{"Leaks, graceful-stop", "retries"}, []string{"retries"}); err != nil || !slices.Equal(got, []string{leaks, gracefulStop}) {
		t.Errorf("%v, %v", got, err)
	}
	if _, err := Choose([]string{"bonded"}, nil); err == nil || !strings.Contains(err.Error(), bounded) {
		t.Errorf("%v, want a suggestion", err)
	}
	if _, err := Choose([]string{leaks}, []string{leaks}); err == nil {
		t.Error("no question is left, and that was accepted")
	}
}

func TestAnotherHostIsKnownBeforeAnythingIsSent(t *testing.T) {
	request, err := plan.Flags{URL: "http://127.0.0.1:3000/"}.Request()
	if err != nil {
		t.Fatal(err)
	}
	s, err := FromRequests([]*plan.Request{request}, Start{Run: "serve", Dependencies: []string{"FAR=https://stock.invalid", "NEAR=localhost:6379"}}, "")
	if err != nil || !slices.Equal(s.Remote(), []string{"FAR"}) {
		t.Errorf("%+v, %v", s, err)
	}
}

func TestAServiceThatDiesAtTheSignalNeedMeetNoFault(t *testing.T) {
	a := informed(shop(t, "http", "5s"), 100)
	phases := a.gracefulStop(a.subject.dependencies[0], shortGrace).phases
	if busy, stop := phases[len(phases)-2], phases[len(phases)-1]; busy.fault == "" || stop.fault != "" {
		t.Errorf("%q before the signal, and %q after it", busy.fault, stop.fault)
	}
}

func TestAClimbGoesOnWhileItsTopStepIsServed(t *testing.T) {
	for ok, want := range map[int64]bool{100: true, 60: false} {
		top := &history.Phase{Duration: time.Second, End: time.Second, Width: time.Second, Tallies: []*history.Tally{
			{Outcome: history.OK, Count: ok, Buckets: []history.Bucket{{Count: ok, Done: ok}}},
			{Outcome: history.Rejected, Count: 100 - ok, Buckets: []history.Bucket{{Count: 100 - ok, Done: 100 - ok}}},
		}}
		if got := keptUpToTheTop(&history.Run{Phases: []*history.Phase{top}}); got != want {
			t.Errorf("%d of 100 ok: %v", ok, got)
		}
	}
}

func TestAClientThatNeverWaitsIsNotBlamedOnTheMachine(t *testing.T) {
	a := informed(shop(t, "redis", "5s"), 100)
	quick := Finding{Verdict: assert.Inconclusive, Evidence: map[string]float64{"requests": 1, "longest_ms": 2}}
	several, _ := a.connectTimeout(a.subject.dependencies[0]).review(nil, quick)
	if next, doubt := several.review(nil, quick); next != nil || !strings.Contains(doubt, "no request waited") {
		t.Errorf("after several quick answers: %q", doubt)
	}
	for _, evidence := range []map[string]float64{nil, {"requests": 5, "longest_ms": 4600}} {
		if _, doubt := several.review(nil, Finding{Verdict: assert.Inconclusive, Evidence: evidence}); doubt != "" {
			t.Errorf("with %v: %q", evidence, doubt)
		}
	}
}

func TestCallsThatMayBeNoAttemptsFailNothing(t *testing.T) {
	for _, c := range []struct {
		scheme, calm, failing string
		doubted               bool
	}{
		{"http", "/a", "/a /up /up /up /up", true}, {"http", "/a", "/a /a /up /a /a", false},
		{"postgres", "1 2 3 4", "1 2 3 4 5", true}, {"postgres", "1", "1 2 3 4 5", false}, {"postgres", "1 2", "1 2 3 4 5 6 7", false},
	} {
		a := informed(shop(t, c.scheme, "5s"), 100)
		d := a.countedRetries(a.subject.dependencies[0], a.subject.dependencies[0].failures()[0], watch{length: longWatch, whole: true})
		run := &history.Run{Proxies: []history.Proxy{{Name: "STOCK_URL"}}}
		recorder, now := history.NewRecorder(run), time.Unix(1e9, 0)
		proxy := recorder.Proxy("STOCK_URL")
		for _, p := range d.phases {
			recorder.Begin(now, &history.Phase{Duration: time.Second})
			for path := range strings.FieldsSeq(map[string]string{"calm": c.calm, "failing": c.failing}[p.name]) {
				now = now.Add(time.Millisecond)
				proxy.CallTo(now, "", path)
			}
		}
		if _, doubt := d.review([]*history.Run{recorder.Finish(now)}, Finding{Verdict: assert.Fail}); (doubt != "") != c.doubted {
			t.Errorf("%+v: %q", c, doubt)
		}
	}
}

func TestOnlyHTTP1HasItsConnectionsClosedBeforeAReset(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		a := informed(shop(t, "http", "5s"), 100)
		a.subject.dependencies[0].http2 = http2
		further := a.retries(a.subject.dependencies[0]).further[0]
		if _, err := a.subject.planFor(further, []string{retries}); err != nil {
			t.Fatal(err)
		}
		if closed := slices.ContainsFunc(further.phases, func(p phase) bool { return p.fault == "refuse" }); closed == http2 {
			t.Errorf("HTTP/2 is %t, and closed is too", http2)
		}
	}
}

func TestSurvivalLetsCallsTimeOut(t *testing.T) {
	for scheme, used := range map[string]string{"http": ".calls", "postgres": ".bytes"} {
		a := informed(shop(t, scheme, "5s"), 100)
		d := a.survival(a.subject.dependencies[0], soonBack)
		outage, back := d.phases[len(d.phases)-2], d.phases[len(d.phases)-1]
		if outage.variants[len(outage.variants)-1].fault != "{latency: 4.5s, when_lifted: release}" || !outage.drain || !strings.Contains(back.checks[1].text, used) {
			t.Errorf("%s: %+v, %+v", scheme, outage, back)
		}
	}
}

func TestALongerWaitIsOnlyForTheFaultsThatNeedIt(t *testing.T) {
	a := informed(shop(t, "postgres", "5s"), 100)
	var runs []*history.Run
	for name, check := range map[string]string{dead: holds, "cut": holds, slow: breaks} {
		run := threeCalls(survival, check)
		run.Variant, runs = name, append(runs, run)
	}
	longer, _ := a.survival(a.subject.dependencies[0], soonBack).review(runs, Finding{Verdict: assert.Fail})
	p, err := a.subject.planFor(longer, []string{survival})
	if err != nil || len(p.Variants) != 1 || p.Variants[0].Name != slow || len(longer.passed) != 2 {
		t.Fatalf("%v, %+v", err, p)
	}
	if saved := a.subject.saved(longer, history.Question{Name: survival, Dependency: "STOCK_URL"}, "."); !strings.Contains(saved, "refuse") || !strings.Contains(saved, "within: 12s") {
		t.Errorf("saved:\n%s", saved)
	}
}
