package history

import (
	"cmp"
	"time"
)

// MaxTraces is how many are kept for each phase and proxy.
const MaxTraces = 1000

const (
	maxAttempts = 32   // times kept for each trace
	maxRecent   = 5000 // at least this many answers are remembered, for calls that come after them
)

// Trace is the calls that carried one correlation id.
type Trace struct {
	Calls int             `json:"calls"`
	At    []time.Duration `json:"at"` // when the first of them arrived

	Open   int           `json:"open,omitempty"`    // when the run ended
	Closed time.Duration `json:"closed,omitempty"`  // when the last of the others ended
	HungUp time.Duration `json:"hung_up,omitempty"` // when the service first closed one before its reply was whole
	Waits  []Wait        `json:"waits,omitempty"`   // the first of them

	// The request that had the id. All are empty if none is known.
	Request string        `json:"request,omitempty"`
	Sent    time.Duration `json:"sent,omitempty"`
	Ended   time.Duration `json:"ended,omitempty"`
	Left    bool          `json:"left,omitempty"` // we hung up on it, on purpose or at our timeout

	asked time.Duration // by the reply that ended at Closed
}

// Wait is from a reply that asked for one until the next call.
type Wait struct {
	Asked time.Duration `json:"asked"`
	Took  time.Duration `json:"took"`
}

func (t *Trace) close(c *Call, now time.Duration) {
	t.Open--
	t.Closed, t.asked = now, c.asked
	if c.hungUp {
		t.HungUp, t.asked = cmp.Or(t.HungUp, now), 0
	}
}

// answer is the end of a request that had a correlation id.
type answer struct {
	request     string
	sent, ended time.Duration
	left        bool
}

func (t *Trace) tie(a answer) {
	t.Request, t.Sent, t.Ended, t.Left = a.request, a.sent, a.ended, a.left
}

// answered ties a request to its calls, whether they came before its end or are yet to come.
func (r *Recorder) answered(id string, a answer) {
	for _, p := range r.proxies {
		if trace := p.traces[id]; trace != nil {
			trace.tie(a)
		}
	}
	if r.recent == nil || len(r.recent) == maxRecent {
		r.older, r.recent = r.recent, map[string]answer{}
	}
	r.recent[id] = a
}

func (p *ProxyRecorder) trace(t *Traffic, id string, now time.Duration) *Trace {
	trace := p.traces[id]
	if trace == nil {
		if id == "" || len(t.Traces) == MaxTraces {
			return nil
		}
		a, known := p.r.recent[id]
		if !known {
			a = p.r.older[id]
		}
		trace = new(Trace)
		trace.tie(a)
		p.traces[id] = trace
		t.Traces = append(t.Traces, trace)
	}
	trace.Calls++
	trace.Open++
	if len(trace.At) < maxAttempts {
		trace.At = append(trace.At, now)
		if trace.asked > 0 {
			trace.Waits = append(trace.Waits, Wait{trace.asked, now - trace.Closed})
		}
	}
	return trace
}
