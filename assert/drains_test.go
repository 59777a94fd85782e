package assert_test

import (
	"testing"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
)

func TestABacklogThatReachesADeadlineJustBeforeASignal(t *testing.T) {
	late := fate{outcome: history.Failed, cause: "504", took: 400 * ms}
	for from, want := range map[time.Duration]assert.Verdict{2200 * ms: unsure, 2600 * ms: fail} {
		run := play(act{each: until(from, healthy, late)}, act{each: always(fate{outcome: history.Refused})})
		signal := history.Signal{Phase: 1, Service: "api", Name: "TERM", Sent: true, At: 3 * time.Second, Exited: 3500 * ms, Caught: map[history.Outcome][]history.Caught{}}
		for sent := 2610 * ms; sent < signal.At; sent += 10 * ms {
			signal.Caught[history.Failed] = append(signal.Caught[history.Failed], history.Caught{Sent: sent, End: sent + late.took})
		}
		run.Signals = []history.Signal{signal}
		expect(t, "drains: {service: api, within: 1s}", want, "in flight", run)
	}
}

// stopped is a signal at 3s, with an exit at 3.3s. Requests were sent each 10ms of the last 300ms, and these were their fates.
func stopped(later fate, caught func(i int) (history.Outcome, time.Duration)) *history.Run {
	run := play(act{each: always(fate{took: 300 * ms})}, act{each: always(later)})
	signal := history.Signal{Phase: 1, Service: "api", Name: "TERM", Sent: true, At: 3 * time.Second, Exited: 3300 * ms, Caught: map[history.Outcome][]history.Caught{}}
	for i := range 29 {
		sent := 2710*ms + time.Duration(i)*10*ms
		outcome, took := caught(i)
		signal.Caught[outcome] = append(signal.Caught[outcome], history.Caught{Sent: sent, End: sent + took})
	}
	run.Signals = []history.Signal{signal}
	return run
}

func TestWhatAProxyInFrontMakesOfAnExit(t *testing.T) {
	const check = "drains: {service: api, within: 1s}"
	gone := fate{outcome: history.Refused}
	last := func(n int, outcome history.Outcome, took time.Duration) func(int) (history.Outcome, time.Duration) {
		return func(i int) (history.Outcome, time.Duration) {
			if i >= 29-n {
				return outcome, took
			}
			return history.OK, 300 * ms
		}
	}
	expect(t, check, unsure, "answered in its place", stopped(rejected, last(1, history.Rejected, 310*ms)))
	expect(t, check, pass, "1 of them by a rejection", stopped(gone, last(1, history.Rejected, 310*ms)))

	expect(t, check, unsure, "came later timed out", stopped(timedOut, last(0, history.OK, 0)))

	slowFront := fate{outcome: history.Failed, cause: "502", took: 80 * ms}
	expect(t, check, unsure, "in flight", stopped(slowFront, func(i int) (history.Outcome, time.Duration) {
		if i == 24 {
			return history.Failed, 80 * ms
		}
		return history.OK, 300 * ms
	}))
	expect(t, check, unsure, "a deadline of its own", stopped(gone, last(5, history.Failed, 350*ms)))
	expect(t, check, fail, "cut 5", stopped(gone, last(5, history.Failed, time.Second)))
}

func TestAnswersThatComeJustAsItExits(t *testing.T) {
	const check = "drains: {service: api, within: 1s}"
	cutAt := func(run *history.Run, exit time.Duration) *history.Run {
		signal := &run.Signals[0]
		signal.Exited = exit
		for i, c := range signal.Caught[history.OK] {
			signal.Caught[history.OK][i].End = min(c.End, exit)
		}
		return run
	}
	served := func(int) (history.Outcome, time.Duration) { return history.OK, 300 * ms }
	expect(t, check, unsure, "answered in its place", cutAt(stopped(fate{took: ms}, served), 3150*ms))
	expect(t, check, pass, "answered all 29", stopped(fate{took: ms}, served))

	atDeadline := stopped(rejected, func(i int) (history.Outcome, time.Duration) {
		if i == 28 {
			return history.Rejected, 310 * ms
		}
		return served(i)
	})
	atDeadline.Phases[0] = play(act{each: every(10, fate{outcome: history.Rejected, took: 310 * ms}, fate{took: 300 * ms})}, act{each: always(rejected)}).Phases[0]
	expect(t, check, pass, "1 of them by a rejection", atDeadline)
}
