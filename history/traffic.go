package history

import (
	"slices"
	"time"
)

// A caller that hangs up and calls again can be seen in the wrong order, but not for this long.
const lasting = 5 * time.Millisecond

// Traffic is what one proxy saw in one phase. A call is a request on an http
// proxy and a connection on a tcp one.
type Traffic struct {
	Calls   int64 `json:"calls,omitempty"`
	Faulted int64 `json:"faulted,omitempty"` // calls that met a fault
	Bytes   int64 `json:"bytes,omitempty"`   // from callers; shows use of connections that were already open
	Lasting int   `json:"lasting,omitempty"` // the most calls that were open together for more than a moment
	TLS     int64 `json:"tls,omitempty"`     // connections that began a TLS handshake with a proxy that serves none
	HTTP2   bool  `json:"http2,omitempty"`   // callers spoke it, so a connection may have carried many requests

	Abandoned Histogram `json:"abandoned,omitzero"` // how long callers waited in a hang before they closed
	Stuck     Histogram `json:"stuck,omitzero"`     // how long the others had waited when the run ended

	// Met has the text of each fault that a request met, where an http proxy had several.
	Met []string `json:"met,omitempty"`
	// HungUp is the faulted calls that their callers closed. On an http proxy, that was before the reply was whole.
	HungUp int64 `json:"hung_up,omitempty"`
	// Handshakes is those of Abandoned that were connections with no reply yet, and that had not begun with an HTTP request.
	Handshakes int64 `json:"handshakes,omitempty"`

	Earliest []time.Duration `json:"earliest,omitempty"` // when the first few calls began
	Repeats  int             `json:"repeats,omitempty"`  // the most times that those went to one path again
	Again    int             `json:"again,omitempty"`    // and to that of the first

	Traces  []*Trace        `json:"traces,omitempty"` // of the first ids seen in the phase
	Buckets []TrafficBucket `json:"buckets,omitempty"`
}

// TrafficBucket is one step of a proxy's timeline.
type TrafficBucket struct {
	Calls int64         `json:"calls,omitempty"`
	Peak  int           `json:"peak,omitempty"` // the most calls open at once
	Open  time.Duration `json:"open,omitempty"` // time that calls were open, summed; over the width, it is the average number
}

func (b *TrafficBucket) merge(other *TrafficBucket) {
	b.Calls += other.Calls
	b.Open += other.Open
	b.Peak = max(b.Peak, other.Peak)
}

// Peak is the most calls that were open at once.
func (t *Traffic) Peak() int {
	peak := 0
	for _, b := range t.Buckets {
		peak = max(peak, b.Peak)
	}
	return peak
}

// ProxyRecorder records the traffic of one proxy. A nil one records nothing.
type ProxyRecorder struct {
	r      *Recorder
	name   string
	open   []time.Time   // for each number of open calls, since when there have been at least that many
	since  time.Duration // the buckets are up to date until then
	hung   map[*Call]struct{}
	traces map[string]*Trace
	paths  map[string]int // how many of the phase's earliest calls went to each
	http2  bool

	firstPath string
}

// Call is a call in progress. A nil one records nothing.
type Call struct {
	proxy   *ProxyRecorder
	faulted bool
	ended   bool
	hungIn  *Traffic
	hungAt  time.Duration

	trace  *Trace
	path   int    // its number in the trace
	bit    uint32 // and that of the call
	hungUp bool
	shakes bool
	asked  time.Duration
}

// Proxy returns the recorder for the proxy of that name. Call it once for each.
func (r *Recorder) Proxy(name string) *ProxyRecorder {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := &ProxyRecorder{r: r, name: name, hung: map[*Call]struct{}{}, traces: map[string]*Trace{}, paths: map[string]int{}}
	r.proxies = append(r.proxies, p)
	return p
}

// Call records the start of a call, with its correlation id if it has one. The id is not kept in the run.
func (p *ProxyRecorder) Call(at time.Time, id string) *Call { return p.CallTo(at, id, "") }

// CallTo is Call for a proxy that reads requests. The path tells a retry from another call with the same id, and is not kept either.
func (p *ProxyRecorder) CallTo(at time.Time, id, path string) *Call {
	if p == nil {
		return nil
	}
	p.r.mu.Lock()
	defer p.r.mu.Unlock()
	if !p.r.recording() {
		p.open = append(p.open, at)
		return &Call{proxy: p}
	}
	now := p.r.since(at)
	p.advance(now)
	p.open = append(p.open, at)
	phase, t := p.current()
	i := phase.index(now)
	reach(&t.Buckets, i).merge(&TrafficBucket{Calls: 1, Peak: len(p.open)})
	if t.Calls++; len(t.Earliest) < maxEarliest {
		if t.Earliest = append(t.Earliest, now); len(t.Earliest) == 1 {
			clear(p.paths)
			p.firstPath = path
		}
		if path != "" {
			t.Repeats = max(t.Repeats, p.paths[path])
			p.paths[path]++
			t.Again = max(p.paths[p.firstPath]-1, 0)
		}
	}
	c := &Call{proxy: p, trace: p.trace(t, id)}
	if c.trace != nil {
		c.bit = 1 << c.trace.Calls
		c.path = c.trace.open(path, now)
	}
	return c
}

// Bytes records that a caller sent n bytes.
func (p *ProxyRecorder) Bytes(n int) {
	p.record(func(t *Traffic) { t.Bytes, t.HTTP2 = t.Bytes+int64(n), p.http2 })
}

// SawTLS records that a caller began a TLS handshake, though the proxy reads plain HTTP.
func (p *ProxyRecorder) SawTLS() {
	p.record(func(t *Traffic) { t.TLS++ })
}

// SawHTTP2 records that a caller began HTTP/2. That may be before the first phase, and holds from then on.
func (p *ProxyRecorder) SawHTTP2() {
	if p != nil {
		p.r.mu.Lock()
		defer p.r.mu.Unlock()
		p.http2 = true
	}
}

// Faulted records that the call met a fault. Only the first time counts.
func (c *Call) Faulted() {
	if c == nil {
		return
	}
	c.proxy.record(func(t *Traffic) {
		if !c.faulted {
			c.faulted = true
			if t.Faulted++; c.trace != nil {
				c.trace.Faulted |= c.bit
			}
		}
	})
}

// Met records which of several faults the call met.
func (c *Call) Met(fault string) {
	if c == nil {
		return
	}
	c.proxy.record(func(t *Traffic) {
		if !slices.Contains(t.Met, fault) {
			t.Met = append(t.Met, fault)
		}
	})
}

// Hung records that the caller began to wait for a reply that will never come. Only the first time counts.
func (c *Call) Hung(at time.Time) {
	if c == nil {
		return
	}
	c.proxy.record(func(t *Traffic) {
		if c.hungIn == nil && !c.ended {
			c.hungIn, c.hungAt = t, c.proxy.r.since(at)
			c.proxy.hung[c] = struct{}{}
		}
	})
}

// HungUp records, just before its End, that the caller did not wait for the whole reply.
func (c *Call) HungUp() {
	if c != nil {
		c.proxy.record(func(t *Traffic) {
			if c.faulted && !c.hungUp {
				t.HungUp++
			}
			c.hungUp = true
		})
	}
}

// Handshaking records whether a connection may still be only being set up, as by a login or by TLS.
func (c *Call) Handshaking(still bool) {
	if c != nil {
		c.proxy.r.mu.Lock()
		defer c.proxy.r.mu.Unlock()
		c.shakes = still
	}
}

// AskedToWait records, before its End, that the reply allows no retry for so long.
func (c *Call) AskedToWait(d time.Duration) {
	if c != nil {
		c.proxy.record(func(*Traffic) { c.asked = d })
	}
}

// End records the end of the call. Only the first time counts. End a call before
// the last byte of its reply goes out: afterwards the caller's next one could
// arrive first, and would be counted as concurrent with it.
func (c *Call) End(at time.Time) {
	if c == nil {
		return
	}
	p := c.proxy
	p.r.mu.Lock()
	defer p.r.mu.Unlock()
	if c.ended {
		return
	}
	c.ended = true
	delete(p.hung, c)
	if p.r.recording() {
		p.advance(p.r.since(at))
		if c.trace != nil {
			c.trace.close(c, p.r.since(at))
		}
		if c.hungIn != nil {
			c.hungIn.Abandoned.Record(p.r.since(at) - c.hungAt)
			if c.shakes {
				c.hungIn.Handshakes++
			}
		}
	}
	p.open = p.open[:len(p.open)-1]
}

func (p *ProxyRecorder) record(change func(*Traffic)) {
	if p == nil {
		return
	}
	p.r.mu.Lock()
	defer p.r.mu.Unlock()
	if p.r.recording() {
		_, t := p.current()
		change(t)
	}
}

func (p *ProxyRecorder) current() (*Phase, *Traffic) {
	phase := p.r.run.Phases[p.r.current]
	if phase.Traffic[p.name] == nil {
		if phase.Traffic == nil {
			phase.Traffic = map[string]*Traffic{}
		}
		phase.Traffic[p.name] = &Traffic{}
	}
	return phase, phase.Traffic[p.name]
}

// advance carries the open calls through the buckets in which nothing changed.
func (p *ProxyRecorder) advance(now time.Duration) {
	phase, t := p.current()
	phase.spread(p.since, now, func(i int, overlap time.Duration) {
		reach(&t.Buckets, i).merge(&TrafficBucket{Peak: len(p.open), Open: time.Duration(len(p.open)) * overlap})
	})
	p.since = max(p.since, now)
	for t.Lasting < len(p.open) && now-max(p.r.since(p.open[t.Lasting]), phase.Start) >= lasting {
		t.Lasting++
	}
}

func (p *ProxyRecorder) finish(now time.Duration) {
	for c := range p.hung {
		c.hungIn.Stuck.Record(now - c.hungAt)
	}
}
