package probe

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/units"
)

const oneAtATime = "one at a time"

// measureIdle times requests that have the service to themselves, and stops the
// probe if those do not get their answer.
func (p *prober) measureIdle(ctx context.Context) error {
	var problem error
	var shedding bool
	p.begin(ctx, stepFirst, "one request", 0)
	err := p.single(ctx, idleGap, time.Time{}, func(s step) {
		shedding = s.Of(history.Rejected).Count > 0
		if s.Served.Count+s.Of(history.Rejected).Count == 0 {
			problem = p.idleError(s)
		}
	})

	start, gap, rejected := p.now(), idleGap, int64(0)
	if err == nil && problem == nil {
		p.begin(ctx, stepIdle, oneAtATime, 0)
	}
	for enough := false; !enough && err == nil && problem == nil; {
		err = p.single(ctx, gap, time.Time{}, func(s step) {
			ok, spent := s.Served.Count, p.now().Sub(start)
			switch {
			case s.Of(history.Rejected).Count > rejected:
				// One at a time can be too many for a limit on rate.
				rejected, gap = s.Of(history.Rejected).Count, 3*gap
			case shedding && ok > 0:
				shedding, start, spent, gap = false, p.now(), 0, idleGap // the wait was no part of the measurement
			default:
				gap = max(gap*2/3, idleGap)
			}
			if lost := s.Of().Count - ok - rejected; lost >= 2 && lost > ok/4 || gap > longestGap && ok == 0 && spent > patience || gap > 4*longestGap {
				problem = p.idleError(s)
			}
			p.idle = queueing.ServiceTimeOf(s)
			enough = p.enoughIdle(spent)
		})
	}
	if err != nil {
		return err
	}
	return problem
}

// warmedUp reports that single requests have become plainly quicker than any that was timed, so that every figure would be off.
func (p *prober) warmedUp(ctx context.Context) (quicker bool, err error) {
	see := func(s step) {
		quicker = s.Served.Count > 0 && s.Served.Latency.Percentile(50)+queueing.Hiccup < queueing.Seconds(p.idle.Least.Seconds()/(1+queueing.Unlike))
	}
	if p.look(func(s step) {
		if s.Name == stepRecovery {
			see(s)
		}
	}); quicker {
		p.begin(ctx, stepAgain, oneAtATime, 0)
	}
	for i := 0; i < queueing.Few && quicker && err == nil; i++ {
		err = p.single(ctx, slice, time.Time{}, see)
	}
	return quicker && err == nil, err
}

// idleError says what came in place of an answer, and what to do about it.
func (p *prober) idleError(s step) error {
	const stop = "so there is nothing to measure"
	switch {
	case s.Of(history.Unsent).Count > 0:
		return fmt.Errorf("a single request could not be sent (%s)", queueing.Commonest(s.Of(history.Unsent)))
	case s.Timeouts.Count > s.Of(queueing.Errors...).Count:
		return fmt.Errorf("the target gave no answer in %s when idle (%s), %s: check the URL, or raise --timeout",
			units.Duration(p.timeout), "stage: "+queueing.Commonest(s.Of(history.Timeout)), stop)
	case s.Of(queueing.Errors...).Count == 0:
		return fmt.Errorf("the target rejects (%s) even when idle, %s: it may be down, or busy with other callers", queueing.Commonest(s.Of(history.Rejected)), stop)
	}
	cause := s.ErrorWord()
	status, err := strconv.Atoi(cause)
	if err != nil {
		return fmt.Errorf("the target gave no proper answer when idle (%s), %s: check the port, and whether it speaks http or https", cause, stop)
	}
	next := "check the request's method, headers and body"
	switch {
	case status == 401 || status == 403:
		next = "give it credentials, as in -H 'Authorization: Bearer ...'"
	case status == 404:
		next = "check the URL's path"
	case status == 405:
		next = "choose another method with -X"
	case status >= 500:
		next = "see the service's log"
	}
	return fmt.Errorf("the target answers %d when idle, %s: %s", status, stop, next)
}
