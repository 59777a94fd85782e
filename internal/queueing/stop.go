package queueing

import (
	"math"
	"slices"
	"time"

	"github.com/overload/overload/history"
)

// Stop is what became of the requests in flight at a signal.
type Stop struct {
	Answered int  // in whole, rejections included
	Rejected int  // of those
	Drained  bool // it went on answering for longer than replies are on their way, and only then exited

	Lost     map[history.Outcome]int // that it had surely taken in
	Doubtful int                     // lost, but a pause may have kept it from reading them, or it lost others anyway, or a fault began too
	Raced    int                     // sent as it closed their idle connection
	CutLater int                     // sent after the signal, held for a while, and then reset or never answered
}

// StopAt reads a signal that began this stretch, which is not the first.
func (s Stretch) StopAt(signal history.Signal) Stop {
	stop, before := Stop{Lost: map[history.Outcome]int{}}, s.at(s.Index-1)
	race := OwnLag + 2*s.RoundTrip()
	newFault := slices.ContainsFunc(s.Faults, func(f history.Fault) bool { return f.Kind != "latency" && !before.Under(f.Proxy, f.Kind) })
	each := func(visit func(history.Outcome, history.Caught), outcomes ...history.Outcome) {
		for _, o := range outcomes {
			for _, c := range signal.Caught[o] {
				if s.Request == "" || c.Request == s.Request {
					visit(o, c)
				}
			}
		}
	}
	var finished int
	var lastAnswer time.Duration
	var answers, answersTook Series // in seconds
	each(func(o history.Outcome, c history.Caught) {
		if o == history.Rejected && c.Begun && c.End > signal.At+s.RoundTrip() {
			stop.Lost[o]++ // a stream that ends in a rejection was cut
			return
		}
		answers, answersTook = append(answers, c.End.Seconds()), append(answersTook, (c.End-c.Sent).Seconds())
		if stop.Answered++; o == history.Rejected {
			stop.Rejected++
		}
		if after := c.End - c.Stalled - signal.At; o != history.Rejected && after > race && (signal.Exited == 0 || c.End < signal.Exited+race && signal.Exited > signal.At+race) {
			finished++
			stop.Drained = stop.Drained || finished >= firstFew || after > LongestPause
			lastAnswer = max(lastAnswer, c.End)
		}
	}, history.OK, history.Degraded, history.Rejected)
	// A deadline of the service's own fails each as long after it was sent, and lets quicker ones go on being answered.
	var failuresTook Series
	firstFailure := time.Duration(math.MaxInt64)
	each(func(_ history.Outcome, c history.Caught) {
		failuresTook, firstFailure = append(failuresTook, (c.End-c.Sent).Seconds()), min(firstFailure, c.End)
	}, history.Failed)
	ownDeadline := lastAnswer-race > firstFailure && failuresTook.Quantile(1)-failuresTook.Quantile(0) < race.Seconds() &&
		failuresTook.Median() > (1+Alike)*answersTook.Median()
	heard := max(signal.Heard, before.lastCall())
	each(func(o history.Outcome, c history.Caught) {
		age, held := signal.At-c.Sent-c.Stalled, c.End-c.Sent-c.Stalled
		// It had read a request if it was heard from after that arrived, or if it closed the connection only as it exited.
		// But a busy server answers on some threads while another has yet to accept, and closing its port resets those connections.
		unaccepted := stop.Drained && c.End+race < lastAnswer && age < Few*race
		heardSince := c.Sent+race < heard-c.Stalled && !unaccepted
		cutAtExit := signal.Exited > 0 && (c.End-signal.Exited).Abs() < race && held > race && lastAnswer > 0 && lastAnswer <= c.End+s.RoundTrip()
		// A pause keeps a port open too, but then no answer comes meanwhile.
		leftWaiting := answers.Over((c.Sent + race + c.Stalled).Seconds()) > answers.Over((c.End - race).Seconds())
		switch {
		case c.Sent >= signal.At && held > race && (cutAtExit || leftWaiting || held > LongestPause || lastAnswer == 0):
			stop.CutLater++
		case c.Sent >= signal.At:
		case o == history.Refused || age <= race && !cutAtExit && (o == history.Reset || held <= 2*race):
			stop.Raced++
		case o != history.Reset && newFault, o == history.Failed && ownDeadline:
			stop.Doubtful++
		case o != history.Reset || heardSince || cutAtExit || age > LongestPause || signal.Heard == 0 || before.Burst:
			stop.Lost[o]++
		default:
			stop.Doubtful++
		}
	}, history.Reset, history.Refused, history.Failed, history.Timeout)
	for o, lost := range stop.Lost {
		// By Little's law, so many of those that go wrong anyway are in flight at any moment.
		anyway := before.Load().Done(before.Of(o)) * Ratio(before.Of(o).Net.Mean(), before.Length(before.Load()))
		if float64(lost) <= anyway+Sure*math.Sqrt(anyway) {
			stop.Doubtful += lost
			delete(stop.Lost, o)
		}
	}
	each(func(history.Outcome, history.Caught) { stop.Doubtful++ }, history.Unsent, history.Abandoned)
	stop.CutLater += int(s.Timeouts.Count)
	if len(signal.Caught[history.Reset]) == history.MaxCaught {
		stop.Doubtful++ // any more went unlisted
	}
	return stop
}

// lastCall is the latest that the service is known to have called a dependency, and so not to have stood still.
func (s Stretch) lastCall() (at time.Duration) {
	for proxy, t := range s.Traffic {
		for i, b := range t.Buckets {
			if b.Calls > 0 && proxy != history.Target {
				at = max(at, s.Start+s.Length(Window{To: i}))
			}
		}
	}
	return at
}
