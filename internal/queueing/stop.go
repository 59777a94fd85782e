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
	CutLater int                     // sent after the signal, held for a while, and then reset or failed
}

// stopping is a Stop that is being read.
type stopping struct {
	Stop
	history.Signal
	before, after Stretch
	race          time.Duration // within which two events may be seen in either order
	lastAnswer    time.Duration // that finished work after the signal
}

// StopAt reads a signal that began this stretch, which is not the first.
func (s Stretch) StopAt(signal history.Signal) Stop {
	p := stopping{Stop: Stop{Lost: map[history.Outcome]int{}}, Signal: signal, before: s.at(s.Index - 1), after: s, race: OwnLag + 2*s.RoundTrip()}
	answers := p.countAnswers()
	p.countLosses(answers)
	for o, lost := range p.Lost {
		// By Little's law, so many of those that go wrong anyway are in flight at any moment. None can end before the first has had the time.
		load, wrong := p.before.Load(), p.before.Of(o)
		if o == history.Failed && p.before.Of(history.Rejected).Causes[history.BadGateway] > 0 {
			wrong = p.before.Of(o, history.Rejected)
		}
		anyway := load.Done(wrong) * Ratio(wrong.Net.Mean(), max(p.before.Length(load)-wrong.Net.Mean(), p.before.Width))
		// A backlog may have reached a deadline of the service's own only lately.
		if turn := p.before.BucketsIn(wrong.Net.Mean()); o == history.Failed && p.tookAlike(o) && 2*turn < load.To {
			anyway = max(anyway, Window{load.To - turn, load.To}.Done(wrong))
		}
		if float64(lost) <= anyway+Sure*math.Sqrt(anyway) || o == history.Timeout && p.before.Served.Count == 0 {
			p.Doubtful += lost
			delete(p.Lost, o)
		}
	}
	p.Doubtful += len(p.caught(history.Unsent)) + len(p.caught(history.Abandoned))
	p.CutLater += p.failedLater()
	if len(signal.Caught[history.Reset]) == history.MaxCaught {
		p.Doubtful++ // any more went unlisted
	}
	return p.Stop
}

// failedLater is how many it took in after the signal and worked on, only to end them in an error that it had not made before.
func (p *stopping) failedLater() int {
	n := p.after.Of(history.Failed).Net.Over(p.race)
	if listed := p.after.Of(history.Rejected); p.before.Load().Done(p.before.Of(history.Rejected)) == 0 {
		n += min(listed.Net.Over(p.race), listed.Causes[history.BadGateway])
	}
	if p.before.Load().Done(p.before.Of(history.Failed)) > 0 || n < firstFew {
		return 0
	}
	return int(n)
}

func (p *stopping) caught(o history.Outcome) []history.Caught {
	return slices.DeleteFunc(slices.Clone(p.Caught[o]), func(c history.Caught) bool { return p.after.Request != "" && c.Request != p.after.Request })
}

func (p *stopping) countAnswers() (answers []history.Caught) {
	var finished int
	for _, o := range []history.Outcome{history.OK, history.Degraded, history.Rejected} {
		for _, c := range p.caught(o) {
			switch after := c.End - c.Stalled - p.At; {
			case o == history.Rejected && c.Begun && c.End-p.At-min(c.Stalled, p.after.StalledBetween(p.At-p.race, c.End)+p.after.unlisted()) > p.after.RoundTrip():
				p.Lost[o]++ // a stream that ends in a rejection was cut
				continue
			case o == history.Rejected && c.Begun && c.End > p.At+p.after.RoundTrip():
				p.Doubtful++ // we may only have read it late
				continue
			case p.atExit(c) && p.fronted(o) && p.unusual(o, c):
				p.Doubtful++
				continue
			case o == history.Rejected:
				p.Rejected++
			case after > p.race && (p.Exited == 0 || c.End < p.Exited+p.race && p.Exited > p.At+p.race):
				finished++
				p.Drained, p.lastAnswer = p.Drained || finished >= firstFew || after > LongestPause, max(p.lastAnswer, c.End)
			}
			answers = append(answers, c)
		}
	}
	p.Answered = len(answers)
	return answers
}

func (p *stopping) atExit(c history.Caught) bool {
	return p.Exited > 0 && c.End > p.Exited-p.race && c.End-c.Sent > p.race
}

// unusual reports a rejection or a fallback that did not come at the service's own deadline, or an ok that came too soon, with others like it.
func (p *stopping) unusual(o history.Outcome, c history.Caught) bool {
	usual := p.before.Of(o).Net
	if o != history.OK {
		return usual.Count() < Few || (c.End-c.Sent-usual.Percentile(50)).Abs() > p.race/2
	}
	early := func(c history.Caught) bool {
		return p.atExit(c) && c.End < p.Exited+p.race && noSlower(c.End-c.Sent) < usual.Percentile(100*Outliers)
	}
	return early(c) && len(slices.DeleteFunc(p.caught(o), func(c history.Caught) bool { return !early(c) })) >= firstFew
}

// fronted reports such answers after the exit. Something in front makes those, and may make one of a broken connection too.
func (p *stopping) fronted(o history.Outcome) bool {
	return p.after.From(p.Exited-p.after.Start+p.after.Width).Due(p.after.Of(o)) >= firstFew
}

// likeLater reports a request that took just as long as most of those that found the service gone, as where a proxy in front works before it connects.
func (p *stopping) likeLater(c history.Caught) bool {
	later := p.after.Of(history.Failed, history.Rejected)
	return p.Drained && later.Count >= Few && later.Net.Percentile(50) > p.race && (c.End-c.Sent-later.Net.Percentile(50)).Abs() < p.race
}

func (p *stopping) countLosses(answers []history.Caught) {
	race, heard, ownDeadline := p.race, max(p.Heard, p.before.lastCall()), p.ownDeadline(answers)
	newFault := slices.ContainsFunc(p.after.Faults, func(f history.Fault) bool { return f.Kind != "latency" && !p.before.Under(f.Proxy, f.Kind) })
	for _, o := range []history.Outcome{history.Reset, history.Refused, history.Failed, history.Timeout} {
		for _, c := range p.caught(o) {
			age, held := p.At-c.Sent-c.Stalled, c.End-c.Sent-c.Stalled
			// It had read a request if it was heard from after that arrived, or if it closed the connection only as it exited.
			// But a busy server answers on some threads while another has yet to accept, and closing its port resets those connections.
			unaccepted := p.Drained && c.End+race < p.lastAnswer && age < Few*race
			heardSince := c.Sent+race < heard-c.Stalled && !unaccepted
			cutAtExit := p.Exited > 0 && (c.End-p.Exited).Abs() < race && held > race && p.lastAnswer > 0 && p.lastAnswer <= c.End+p.after.RoundTrip()
			// A pause keeps a port open too, but then no answer comes meanwhile.
			meanwhile := func(a history.Caught) bool { return a.End > c.Sent+race+c.Stalled && a.End <= c.End-race }
			switch {
			case c.Sent >= p.At && held > race && (cutAtExit || held > LongestPause || p.lastAnswer == 0 || slices.ContainsFunc(answers, meanwhile)):
				p.CutLater++
			case c.Sent >= p.At:
			case o == history.Refused || age <= race && !cutAtExit && (o == history.Reset || held <= 2*race):
				p.Raced++
			case o != history.Reset && newFault, o == history.Failed && (ownDeadline || p.likeLater(c)):
				p.Doubtful++
			case o != history.Reset || heardSince || cutAtExit || age > LongestPause || p.Heard == 0 || p.before.Burst:
				p.Lost[o]++
			default:
				p.Doubtful++
			}
		}
	}
}

// ownDeadline reports that each failure came as long after it was sent, and not at one moment, while quicker requests were answered.
func (p *stopping) ownDeadline(answers []history.Caught) bool {
	failures := p.caught(history.Failed)
	justOver := Ratio(took(failures).Quantile(0), took(answers).Quantile(1)) // as when a backlog grows into it
	oneByOne := len(failures) >= firstFew && failures[len(failures)-1].End-failures[0].End > p.race && justOver > 1 && justOver < 1+Unlike && p.Drained
	return (oneByOne || slices.ContainsFunc(failures, func(c history.Caught) bool { return c.End < p.lastAnswer-p.race })) &&
		p.tookAlike(history.Failed) && took(failures).Median() > min((1+Alike)*took(answers).Median(), took(answers).Quantile(1)+Hiccup.Seconds())
}

func (p *stopping) tookAlike(o history.Outcome) bool {
	times := took(p.caught(o))
	return times.Quantile(1)-times.Quantile(0) < p.race.Seconds()
}

func took(all []history.Caught) (seconds Series) {
	for _, c := range all {
		seconds = append(seconds, (c.End - c.Sent).Seconds())
	}
	return seconds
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
