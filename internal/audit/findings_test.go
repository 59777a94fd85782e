package audit

import (
	"strings"
	"testing"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
)

const holds, breaks = "proxy.db.calls <= 4", "proxy.db.calls <= 2"

// threeCalls is the run of a question's plan, with those checks.
func threeCalls(step string, checks ...string) *history.Run {
	return &history.Run{
		Plan: step, Timeout: time.Second, Requests: []string{"a"}, Proxies: []history.Proxy{{Name: "db", HTTP: true}},
		Audit: &history.Audit{Step: step, Dependency: "db"},
		Phases: []*history.Phase{{
			Name: "p", Drain: true, Duration: time.Second, End: time.Second, Width: 100 * time.Millisecond, Checks: checks,
			Traffic: map[string]*history.Traffic{"db": {Calls: 3, Buckets: []history.TrafficBucket{{Calls: 3}}}},
		}},
	}
}

func asking(name string, roles ...string) history.Question {
	q := history.Question{Name: name, Dependency: "db", Plan: name}
	for i, role := range roles {
		q.Checks = append(q.Checks, history.AuditsCheck{Index: i, Role: role})
	}
	return q
}

func TestChecksBecomeAFinding(t *testing.T) {
	for _, c := range []struct {
		check, other, role string
		want               assert.Verdict
	}{
		{holds, holds, "", assert.Pass},
		{holds, breaks, "", assert.Fail},
		{holds, breaks, premise, assert.Inconclusive},
		{breaks, breaks, premise, assert.Inconclusive},
		{holds, breaks, proviso, assert.Inconclusive},
		{breaks, breaks, proviso, assert.Fail},
	} {
		f := answer(asking(retries, "", c.role), []*history.Run{threeCalls(retries, c.check, c.other)})
		if f.Verdict != c.want || (f.Harm != "") != (c.want == assert.Fail) || f.Evidence["value"] != 3 {
			t.Errorf("%+v: %+v", c, f)
		}
	}
}

func TestMissingEvidenceIsNoPass(t *testing.T) {
	doubted, interrupted := asking(retries, ""), threeCalls(retries, holds)
	doubted.Doubt, interrupted.Interrupted = notReached, true
	for name, f := range map[string]Finding{
		"a doubt":         answer(doubted, []*history.Run{threeCalls(retries, holds)}),
		"no run":          answer(asking(retries, ""), []*history.Run{threeCalls(survival, holds)}),
		"a missing check": answer(asking(retries, "", ""), []*history.Run{threeCalls(retries, holds)}),
		"only a premise":  answer(asking(retries, premise), []*history.Run{threeCalls(retries, holds)}),
		"an interrupt":    answer(asking(retries, ""), []*history.Run{interrupted}),
	} {
		if f.Verdict != assert.Inconclusive {
			t.Errorf("%s: %+v", name, f)
		}
	}
}

func TestADeathUnderAnyFaultIsHeldAgainstSurvival(t *testing.T) {
	runs := []*history.Run{threeCalls(survival, holds), threeCalls(retries, holds)}
	runs[1].Exits = []history.Exit{{Service: "s", Status: "exit status 1"}}
	runs[0].Audit.Questions = []history.Question{{Name: leaks, Skipped: "why"}, asking(retries, ""), asking(survival, "")}
	var got []string
	result := Read(runs)
	for _, f := range result.Findings {
		got = append(got, f.Question+" "+string(f.Verdict))
	}
	if want := "survival fail, retries inconclusive, leaks skipped"; strings.Join(got, ", ") != want || result.Verdict != assert.Fail {
		t.Errorf("%s: %v, want %s", result.Verdict, got, want)
	}
}

func TestSkippedQuestionsLeaveTheVerdictAloneUnlessAllAre(t *testing.T) {
	run := threeCalls(retries, holds)
	run.Audit.Questions = []history.Question{{Name: leaks, Skipped: "why"}, asking(retries, "")}
	if got := Read([]*history.Run{run}).Verdict; got != assert.Pass {
		t.Errorf("one passed and one skipped: %s", got)
	}
	run.Audit.Questions = run.Audit.Questions[:1]
	if got := Read([]*history.Run{run}).Verdict; got != assert.Inconclusive {
		t.Errorf("all skipped: %s", got)
	}
}

func TestAFindingNamesNoMetric(t *testing.T) {
	for message, want := range map[string]string{
		"request.quote.ok.rate was 5/s":                        "quote was served at 5/s",
		"request.quote.ok.rate was 5/s, and phase.before 40/s": "quote was served at 5/s, against 40/s before",
		"request.list.ok.share was 12.5%, but we sent 4 late":  "list was 12.5% ok, but we sent 4 late",
		"proxy.db.calls was 1,200, and all.count 13":           "the calls to db came to 1,200, and the requests to 13",
		"proxy.db.bytes was 0B":                                "it sent 0B to db",
		"proxy.db.spacing was 1.2ms":                           "its calls to db were 1.2ms apart",
		"abandoned.count was 11, but we sent 9 late":           "11 hung up, but we sent 9 late",
	} {
		if got := inWords(message); got != want {
			t.Errorf("%q, want %q", got, want)
		}
	}
	if f := answer(asking(retries, ""), []*history.Run{threeCalls(retries, breaks)}); f.Message != "the calls to db came to 3" {
		t.Error(f.Message)
	}
}

func TestOnlyWhatAPauseMayHaveHiddenIsAskedAgain(t *testing.T) {
	hasty := asking(retries, "")
	hasty.Doubt = closeAttempts
	for name, c := range map[string]struct {
		question history.Question
		run      *history.Run
		want     bool
	}{
		"a pass":                        {asking(retries, ""), threeCalls(retries, holds), false},
		"a failure":                     {asking(retries, ""), threeCalls(retries, breaks), false},
		"a proviso that plainly failed": {asking(retries, "", proviso), threeCalls(retries, holds, breaks), false},
		"a premise that failed":         {asking(retries, "", premise), threeCalls(retries, holds, breaks), true},
		"attempts close together":       {hasty, threeCalls(retries, holds), true},
	} {
		if got := mayBeAPause(c.question, []*history.Run{c.run}); got != c.want {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestGoodputCannotPassAgainstAPeakInDoubt(t *testing.T) {
	for _, c := range []struct {
		check string
		peak  float64
		want  bool
	}{{holds, 5, true}, {breaks, 5, false}, {holds, 3.5, false}, {holds, 0, false}} {
		k := knowledge{possiblePeak: c.peak}
		if why := k.unsoundPass(asking(goodput, ""), []*history.Run{threeCalls(goodput, c.check)}); (why != "") != c.want {
			t.Errorf("%+v: %q", c, why)
		}
	}
}

func TestGoodputThatABusyMachineMayHaveLoweredIsAskedAgain(t *testing.T) {
	for _, c := range []struct {
		question, check string
		stalled         time.Duration
		timeouts        int64
		want            bool
	}{
		{goodput, breaks, 50 * time.Millisecond, 0, true},
		{goodput, breaks, 0, 0, false},
		{goodput, breaks, 50 * time.Millisecond, 9, false},
		{goodput, holds, 50 * time.Millisecond, 0, false},
		{retries, breaks, 50 * time.Millisecond, 0, false},
	} {
		run := threeCalls(c.question, c.check)
		run.Stalled, run.Phases[0].Tallies = c.stalled, []*history.Tally{{Request: "a", Outcome: history.Timeout, Count: c.timeouts}}
		if got := mayBeSlowed(asking(c.question, ""), []*history.Run{run}); got != c.want {
			t.Errorf("%+v: %t", c, got)
		}
	}
}

func TestACallLeftOpenIsToldFromAWait(t *testing.T) {
	for took, want := range map[time.Duration]string{500 * time.Millisecond: "left its hung call open", 2 * time.Second: "it waited 2.3s"} {
		request := &history.Tally{Count: 1}
		request.Latency.Record(took)
		late := assert.Result{Verdict: assert.Fail, Evidence: map[string]float64{"longest_ms": 2300}}
		if got := reword(responseTimeout, late, &history.Phase{Tallies: []*history.Tally{request}}); !strings.Contains(got, want) {
			t.Errorf("answered after %v: %s", took, got)
		}
	}
}
