package queueing

import (
	"time"

	"github.com/overload/overload/history"
)

// Leavers is what a service did at one proxy for the requests that we hung up on.
type Leavers struct {
	// After is, for each that made a call, for how many seconds after its caller left it still
	// had one open or began one, in the order of their first calls. Net is the same less our stalls.
	After, Net Series
	Dropped    bool // its calls were seen to stop because their callers had left
	Skipped    bool // that was seen only of calls that had yet to begin
}

// Leavers reads the traces of this stretch's requests. A service may take that long to notice a caller leave.
func (c Calls) Leavers(within time.Duration) (l Leavers) {
	s := c.Stretch
	var end time.Duration
	var traces []*history.Trace
	for _, p := range s.Run.Phases {
		if end = max(end, p.End); p.Traffic[c.proxy] != nil {
			traces = append(traces, p.Traffic[c.proxy].Traces...)
		}
	}
	// All of these count from when a request was sent, but cuts from when its caller left.
	var patience, stayers, before, cutAnyway, firstCalls, cuts Series
	calling, lost := map[string]bool{}, map[string]bool{}
	for _, name := range s.Run.Requests {
		lost[name] = s.Unended(name).Count > 0 // another request's calls may simply be longer
	}
	for _, t := range traces {
		last := t.Closed
		if t.Open > 0 {
			last = end
		}
		var stalled time.Duration
		for _, stall := range s.stalls(t.Sent, last, 0) {
			stalled += stall.To - stall.From
		}
		own := t.Sent >= s.Start && t.Sent < s.End
		switch {
		case t.Request == "" || s.Request != "" && t.Request != s.Request:
			continue
		case t.Left && own:
			l.After, l.Net = append(l.After, (last-t.Ended).Seconds()), append(l.Net, (last-t.Ended-stalled).Seconds())
			patience = append(patience, (t.Ended - t.Sent).Seconds())
			if t.HungUp > 0 {
				cuts = append(cuts, (t.HungUp - t.Ended).Seconds())
			}
		case !t.Left && own:
			if lost[t.Request] {
				stayers = append(stayers, (last - t.Sent - stalled).Seconds())
			}
			if t.HungUp > 0 {
				cutAnyway = append(cutAnyway, (t.HungUp - t.Sent).Seconds())
			}
		case !t.Left && t.Sent < s.Start && lost[t.Request]:
			before = append(before, (last - t.At[0] - stalled).Seconds())
		}
		if own {
			firstCalls, calling[t.Request] = append(firstCalls, (t.At[0]-t.Sent).Seconds()), true
		}
	}
	waited, prompt := patience.Median(), OwnLag.Seconds()
	var uncalled float64
	for name := range calling {
		uncalled += c.traced().Due(s.Only(name).Left)
	}
	if uncalled -= float64(len(l.After)); len(patience) == 0 {
		waited = s.Left.Net.Percentile(50).Seconds()
	}
	// Short calls, or a timeout of its own, end them in time too. So it takes one of three signs.
	// It hung up just as they left, and on nobody else so soon:
	atOnce := len(cuts) >= Few && cuts.Quantile(Outliers) >= 0 && cuts.Median() <= prompt && cutAnyway.Over(waited+prompt) == len(cutAnyway)
	// It went on for longer for callers who stayed, more often than a pause explains. Those of
	// earlier phases will do, unless calls now fail, and so end their requests sooner.
	if len(stayers)+len(cuts) == 0 && len(FaultsOn(s.Phase, c.proxy)) == len(FaultsOn(s.Phase, c.proxy, "latency")) {
		stayers = before
	}
	longer := stayers.Over(waited + within.Seconds())
	forStayers := longer >= Few && rarer(0, Ratio(float64(longer), float64(len(stayers))), float64(len(l.After))+uncalled) >= Sure
	// Or requests took their turns in a queue, and those whose callers had left by then never called:
	skipped := uncalled >= MinSamples && firstCalls.Median()-s.RoundTrip().Seconds() > waited/2 && l.After.Quantile(1-Outliers) <= prompt && len(cuts) == 0 && len(cutAnyway) == 0
	l.Dropped = atOnce || forStayers || skipped
	l.Skipped = l.Dropped && len(cuts) == 0
	return l
}

// traced is the part of the load whose requests were all offered a trace.
func (c Calls) traced() Window {
	w := c.Stretch.Load()
	if n := len(c.Traces); n >= history.MaxTraces {
		w.To = min(max(int((c.Traces[n-1].Sent-c.Stretch.Start)/c.Stretch.Width), 0), w.To)
	}
	return w
}

// Over is how many are over a limit.
func (s Series) Over(limit float64) (n int) {
	for _, v := range s {
		if v > limit {
			n++
		}
	}
	return n
}

// LastinglyOver reports that some are over a limit in more tenths of the series than pauses cover.
func (s Series) LastinglyOver(limit float64) bool {
	var tenths float64
	for i := range 10 {
		tenths += float64(min(s.Part(i, 10).Over(limit), 1))
	}
	return tenths > LastingShare*float64(min(len(s), 10)) && s.Over(limit) >= Few
}
