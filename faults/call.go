package faults

import (
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/overload/overload/history"
)

// stream is a direction: upstream is what the caller sends.
type stream uint8

const (
	upstream stream = iota
	downstream
)

type streams uint8

const (
	onUpstream   streams = 1 << upstream
	onDownstream streams = 1 << downstream
	onBoth               = onUpstream | onDownstream
)

func (s streams) has(one stream) bool { return s&(1<<one) != 0 }

// carrier is what a call travels on, and what a fault breaks: a connection, or one stream of an HTTP/2 connection.
type carrier interface {
	hang(waiting bool)
	close(how ending)
	closeAfter(d time.Duration, how ending)
}

// passage is what faults know of one direction of a carrier.
type passage struct {
	cut     atomic.Bool // bytes were dropped, so all that follow must be
	awaited atomic.Bool // the latest bytes were a request or the start of its reply, so the caller waits
}

// bodyFate is what becomes of a reply after its headers.
type bodyFate uint8

const (
	bodyPasses bodyFate = iota
	bodyHangs
	bodyIsCut
)

// call is what a share is drawn for and a history counts: a connection on a tcp proxy, a request on an http one.
type call struct {
	proxy      *Proxy
	carrier    carrier
	number     uint64
	path       string
	record     *history.Call
	began      time.Time
	notBefore  time.Time     // nothing goes upstream until then
	answer     answer        // the proxy replies with this, if a fault has set it
	retryAfter time.Duration // and asks for this wait
	body       bodyFate

	// request holds while the call is an http request, which keeps the faults
	// and delays that it drew on arrival. A tunnel follows changes, as tcp does.
	request    atomic.Bool
	met        atomic.Pointer[[]*meeting]
	wasFaulted atomic.Bool
	ended      atomic.Bool
}

// meeting is one fault acting on one call.
type meeting struct {
	*active
	call  *call
	fresh bool // the call began under the fault
	flows [2]flow
}

// flow is a meeting's state for one stream.
type flow struct {
	stream stream
	random rand.PCG
	passed int64
	next   time.Time
	kept   time.Duration // the delay that a request drew
}

// around draws evenly from mean ± spread.
func (f *flow) around(mean, spread int64) int64 {
	return mean - spread + rand.New(&f.random).Int64N(2*spread+1)
}

// newCall counts a call. The caller holds the proxy's change lock until the call has met the regime.
func (p *Proxy) newCall(on carrier, request bool, path, id string) *call {
	p.hangups.sweep()
	c := &call{proxy: p, carrier: on, number: p.calls.Add(1), path: path, began: time.Now()}
	if id != "" || !slices.Contains(p.config.Uncounted, path) {
		c.record = p.config.Recorder.CallTo(c.began, id, path)
	}
	if !p.config.HTTP {
		c.record.Handshaking(true)
	}
	c.request.Store(request)
	return c
}

// begin starts the link's next call. The caller holds the proxy's change lock.
func (l *link) begin(request bool, path, id string) *call {
	p := l.proxy
	c := p.newCall(l, request, path, id)
	l.call.Store(c)
	c.meet(p.regime.Load(), true)
	if l.left.Load() || l.isClosed() && !l.hung.Load() {
		c.end() // that close came before the link knew of this call
	}
	return c
}

// meet brings the call under a regime.
func (c *call) meet(r *regime, fresh bool) {
	before := c.meetings()
	var now, added []*meeting
	for _, a := range r.faults {
		if i := slices.IndexFunc(before, func(m *meeting) bool { return m.active == a }); i >= 0 {
			now = append(now, before[i])
		} else if (fresh || !c.request.Load()) && a.covers(c) {
			m := newMeeting(a, c, fresh)
			now, added = append(now, m), append(added, m)
		}
	}
	for _, m := range before {
		if slices.Contains(now, m) {
			continue
		}
		if m.lift != nil {
			m.lift(m)
		}
		if m.delay != nil && !m.releases && c.request.Load() {
			now = append(now, m)
		}
	}
	if len(before)+len(now) > 0 {
		c.met.Store(&now)
	}
	if fresh && len(now) > 0 {
		c.faulted()
	}
	for _, m := range added {
		if len(r.faults) > 1 && c.request.Load() {
			c.record.Met(m.shown())
		}
		if m.begin != nil {
			m.begin(m)
		}
	}
}

func newMeeting(a *active, c *call, fresh bool) *meeting {
	m := &meeting{active: a, call: c, fresh: fresh}
	for i := range m.flows {
		f := &m.flows[i]
		f.stream = stream(i)
		f.random.Seed(scramble(a.draw(c)), scramble(uint64(i)))
		if a.delay != nil {
			f.kept = a.delay(f)
		}
	}
	return m
}

// meetings are the faults that act on the call. A nil call has none.
func (c *call) meetings() []*meeting {
	if c != nil {
		if met := c.met.Load(); met != nil {
			return *met
		}
	}
	return nil
}

// serve lets faults queue a request, or answer it.
func (c *call) serve() {
	for _, m := range c.meetings() {
		if m.serve != nil && c.answer.status == 0 {
			m.serve(c)
		}
	}
}

// arrive shows faults that bytes have come in.
func (c *call) arrive(s stream, through *passage) {
	for _, m := range c.meetings() {
		if m.streams.has(s) {
			c.faulted()
			if m.arrive != nil {
				m.arrive(m, through)
			}
		}
	}
}

// due is when bytes that arrived a moment ago may go on, unless release is closed first. It is zero if nothing delays them.
func (c *call) due(s stream, ago time.Duration) (due time.Time, release <-chan struct{}) {
	if c != nil && s == upstream {
		due = c.notBefore
	}
	for _, m := range c.meetings() {
		if m.delay == nil || !m.streams.has(s) {
			continue
		}
		if m.releases {
			release = m.lifted
		}
		if arrived := time.Now().Add(-ago); due.Before(arrived) {
			due = arrived
		}
		if c.request.Load() {
			due = due.Add(m.flows[s].kept)
		} else {
			due = due.Add(m.delay(&m.flows[s]))
		}
	}
	return due, release
}

func (c *call) faulted() {
	if c != nil && c.wasFaulted.CompareAndSwap(false, true) {
		c.proxy.faulted.Add(1)
		c.record.Faulted()
	}
}

// hangUp ends a call that its caller has left.
func (c *call) hangUp() {
	if c != nil && !c.ended.Load() {
		c.record.HungUp()
		c.end()
	}
}

// end may be called often, and returns only once the end is on record.
func (c *call) end() {
	if c != nil && !c.ended.Load() {
		c.record.End(time.Now())
		c.ended.Store(true)
	}
}
