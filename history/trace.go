package history

import (
	"cmp"
	"hash/maphash"
	"slices"
	"time"
)

// MaxTraces is how many are kept for each phase and proxy.
const MaxTraces = 1000

const (
	maxAttempts = 32   // times kept for each trace, and the bits of Faulted
	maxRecent   = 5000 // at least this many answers are remembered, for calls that come after them
)

// Trace is the calls that carried one correlation id.
type Trace struct {
	Calls int             `json:"calls"`
	At    []time.Duration `json:"at"` // when the first of them arrived
	// Paths numbers the path of each of those, from 0 in the order first seen. It is empty if all had the same.
	Paths []int `json:"paths,omitempty"`
	// Faulted has a bit for each of those that met a fault, the lowest for the first. An older history has none.
	Faulted uint32 `json:"faulted,omitempty"`

	Open   int           `json:"open,omitempty"`    // when the run ended
	Closed time.Duration `json:"closed,omitempty"`  // when the last of the others ended
	HungUp time.Duration `json:"hung_up,omitempty"` // when the service first closed one before its reply was whole
	Waits  []Wait        `json:"waits,omitempty"`   // the first of them

	// The request that had the id. All are empty if none is known.
	Request string        `json:"request,omitempty"`
	Sent    time.Duration `json:"sent,omitempty"`
	Ended   time.Duration `json:"ended,omitempty"`
	Left    bool          `json:"left,omitempty"` // we hung up on it, on purpose or at our timeout

	seen []tracedPath
}

// tracedPath is the last reply on one path of a trace.
type tracedPath struct {
	hash         uint64 // as a path may be long
	ended, asked time.Duration
}

// Wait is from a reply that asked for one until the next call to its path.
type Wait struct {
	Asked time.Duration `json:"asked"`
	Took  time.Duration `json:"took"`
}

var pathSeed = maphash.MakeSeed()

// open adds a call, and gives the number of its path, or -1 once no more are kept.
func (t *Trace) open(path string, now time.Duration) int {
	t.Calls++
	t.Open++
	if len(t.At) == maxAttempts {
		return -1
	}
	hash := maphash.String(pathSeed, path)
	n := slices.IndexFunc(t.seen, func(p tracedPath) bool { return p.hash == hash })
	if n < 0 {
		n, t.seen = len(t.seen), append(t.seen, tracedPath{hash: hash})
	}
	if len(t.seen) > 1 {
		t.Paths = append(append(t.Paths, make([]int, len(t.At)-len(t.Paths))...), n)
	}
	if last := t.seen[n]; last.asked > 0 {
		t.Waits = append(t.Waits, Wait{last.asked, now - last.ended})
	}
	t.At = append(t.At, now)
	return n
}

func (t *Trace) close(c *Call, now time.Duration) {
	t.Open--
	if t.Closed = now; c.hungUp {
		t.HungUp, c.asked = cmp.Or(t.HungUp, now), 0
	}
	if c.path >= 0 {
		t.seen[c.path].ended, t.seen[c.path].asked = now, c.asked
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

func (p *ProxyRecorder) trace(t *Traffic, id string) *Trace {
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
	return trace
}
