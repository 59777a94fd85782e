package history

import "time"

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

	// The request that had the id, and when it ended. Both are empty if none is known.
	Request string        `json:"request,omitempty"`
	Ended   time.Duration `json:"ended,omitempty"`
}

// answer is the end of a request that had a correlation id.
type answer struct {
	request string
	at      time.Duration
}

// answered ties a request to its calls, whether they came before its end or are yet to come.
func (r *Recorder) answered(id string, a answer) {
	for _, p := range r.proxies {
		if trace := p.traces[id]; trace != nil {
			trace.Request, trace.Ended = a.request, a.at
		}
	}
	if r.recent == nil || len(r.recent) == maxRecent {
		r.older, r.recent = r.recent, map[string]answer{}
	}
	r.recent[id] = a
}

func (p *ProxyRecorder) trace(t *Traffic, id string, now time.Duration) {
	trace := p.traces[id]
	if trace == nil {
		if len(t.Traces) == MaxTraces {
			return
		}
		a, known := p.r.recent[id]
		if !known {
			a = p.r.older[id]
		}
		trace = &Trace{Request: a.request, Ended: a.at}
		p.traces[id] = trace
		t.Traces = append(t.Traces, trace)
	}
	trace.Calls++
	if len(trace.At) < maxAttempts {
		trace.At = append(trace.At, now)
	}
}
