package faults

import (
	"bytes"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/http2"
)

// Delayed bytes wait in memory, within these bounds. Past them the sender is slowed.
const (
	alwaysHeld      = 64 << 10
	maxHeldByPipe   = 32 << 20
	maxHeldByProxy  = 256 << 20
	chunkOverhead   = 128
	receiverIsStuck = 50 * time.Millisecond // this long overdue, the hold-up is not our delay
)

// chunk is some bytes of a stream, or its end.
type chunk struct {
	data []byte
	call *call
	last bool     // of the call's reply
	body bodyFate // once this has gone out
	end  ending

	unread  time.Duration // how long it lay in the socket
	due     time.Time
	release <-chan struct{}
}

// pipe carries one stream of a link. What must wait joins a queue, which a
// goroutine writes out while there is one; the rest is written by its reader.
type pipe struct {
	passage
	link    *link
	stream  stream
	drained atomic.Bool // its source has ended
	parked  bool        // with the relay; guarded by link.mu
	stamped bool        // its source notes when bytes arrive; likewise

	entry sync.Mutex // held throughout send, as an http proxy's own replies have a second sender

	mu    sync.Mutex
	room  sync.Cond
	queue []chunk
	held  atomic.Int64
}

// noteReceived counts bytes that were read from the source, before they are sent.
func (p *pipe) noteReceived(data []byte) {
	l, n := p.link, len(data)
	l.proxy.received[p.stream].Add(uint64(n))
	if !l.spoken.Load() && !l.spoken.Swap(true) && p.stream == upstream {
		l.proxy.callersSpeakFirst.Store(true)
		if line, _, _ := bytes.Cut(data, []byte("\n")); bytes.Contains(line, []byte(" HTTP/1.")) {
			l.pastHandshake()
		}
	}
	if p.stream == downstream && !l.greeted.Load() && !l.greeted.Swap(true) {
		l.pastHandshake()
	}
	callerSpokeLast := l.callerSpokeLast.Swap(p.stream == upstream)
	p.awaited.Store(callerSpokeLast || p.stream == upstream)
	if p.stream == upstream {
		if bytes.HasPrefix(data, []byte(http2.ClientPreface)) {
			l.proxy.config.Recorder.SawHTTP2()
		}
		l.proxy.config.Recorder.Bytes(n)
		if l.hung.Load() {
			l.call.Load().record.Hung(time.Now())
		}
	}
}

// send passes a chunk on, and does not keep its data. It blocks while the receiver or the queue is full.
func (p *pipe) send(c chunk) {
	p.entry.Lock()
	defer p.entry.Unlock()
	if len(c.data) > 0 {
		c.call.arrive(p.stream, &p.passage)
	}
	if p.link.ctx.Err() != nil || p.cut.Load() && c.end == endNone {
		return
	}
	c.due, c.release = c.call.due(p.stream, c.unread)
	if p.held.Load() == 0 && c.due.IsZero() {
		p.deliver(c)
		return
	}
	c.data = bytes.Clone(c.data)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queue = append(p.queue, c)
	p.hold(len(c.data) + chunkOverhead)
	if len(p.queue) == 1 {
		go p.drain()
	}
	for p.full() {
		p.room.Wait()
	}
}

func (p *pipe) hold(n int) {
	p.held.Add(int64(n))
	p.link.proxy.held.Add(int64(n))
}

func (p *pipe) full() bool {
	held := p.held.Load()
	return held > alwaysHeld && (held > maxHeldByPipe || p.link.proxy.held.Load() > maxHeldByProxy ||
		time.Since(p.queue[0].due) > receiverIsStuck)
}

// drain writes the queue out in order, so jitter never reorders bytes.
func (p *pipe) drain() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.queue) > 0 {
		c := p.queue[0]
		p.mu.Unlock()
		p.link.proxy.clock.wait(p.link.ctx, c.due, c.release)
		p.deliver(c)
		p.mu.Lock()
		p.queue[0] = chunk{}
		p.queue = p.queue[1:]
		p.hold(-len(c.data) - chunkOverhead)
		p.room.Signal()
	}
	p.queue = nil
}

// untilEmpty is how long the queue's delays have yet to run.
func (p *pipe) untilEmpty() (d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.queue {
		d = max(d, time.Until(c.due))
	}
	return d
}
