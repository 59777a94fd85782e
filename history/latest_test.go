package history_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/overload/overload/history"
)

func TestTheLatestAttemptsAreWholeSinceAMoment(t *testing.T) {
	r := begun("only")
	for i := range time.Duration(3000) {
		s := answered(i*ms, ms/2)
		if i%10 > 0 {
			s.Outcome = history.Rejected
		}
		r.Request(s)
	}
	p := r.Finish(at(3 * time.Second)).Phases[0]
	attempts, since := p.Latest("")
	// The last 1,000 rejections reach back to request 1,889. All 300 answers are there.
	if len(attempts) != 1300 || since != 1889*ms+ms/2 {
		t.Fatalf("%d attempts since %s", len(attempts), since)
	}
	for i, a := range attempts[len(attempts)-1111:] {
		if n := time.Duration(1889 + i); a.From != n*ms || a.To != n*ms+ms/2 || (a.Outcome == history.OK) != (n%10 == 0) {
			t.Fatalf("request %d is %+v", n, a)
		}
	}
	if others, _ := p.Latest("b"); len(others) > 0 {
		t.Errorf("%d attempts of a request that was never sent", len(others))
	}
}

func TestALongPlanListsTheAttemptsOfItsFirstPhases(t *testing.T) {
	r := begun("0")
	for i := range 400 {
		s := answered(time.Duration(i)*time.Second, ms)
		s.Phase = i
		r.Request(s)
		r.Begin(at(time.Duration(i+1)*time.Second), &history.Phase{Name: fmt.Sprint(i + 1)})
	}
	phases := r.Finish(at(401 * time.Second)).Phases
	first, _ := phases[0].Latest("")
	if last, _ := phases[399].Latest(""); len(first) != 1 || len(last) != 0 {
		t.Errorf("%d attempts in the first phase, and %d in the last", len(first), len(last))
	}
}
