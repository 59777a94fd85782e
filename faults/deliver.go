package faults

import (
	"context"
	"slices"
	"time"
)

// deliver writes a chunk that is due.
func (p *pipe) deliver(c chunk) {
	if c.end != endNone {
		p.deliverEnd(c)
		return
	}
	if c.last {
		defer c.call.end()
	}
	switch c.body {
	case bodyHangs:
		c.call.record.Hung(c.call.began)
		defer p.link.hang(true)
	case bodyIsCut:
		defer p.link.close(endClose)
	}
	c.call.shape(p.link.ctx, p.stream, c.data, func(piece []byte, final bool) bool {
		if !p.link.passable() {
			return false
		}
		if c.last && final {
			c.call.end()
		}
		return p.write(piece)
	})
}

// shape hands data to write in the pieces and at the pace that the faults allow, until write fails.
func (c *call) shape(ctx context.Context, s stream, data []byte, write func(piece []byte, final bool) bool) {
	for len(data) > 0 {
		var shaping []*meeting
		n := len(data)
		for _, m := range c.meetings() {
			if m.shapes(s) {
				shaping = append(shaping, m)
				n = int(min(int64(n), m.limit(&m.flows[s])))
			}
		}
		for _, m := range shaping {
			if m.pace != nil {
				c.proxy.clock.wait(ctx, m.pace(&m.flows[s], n), m.lifted)
			}
		}
		if !write(data[:n], n == len(data)) {
			return
		}
		data = data[n:]
		for _, m := range shaping {
			m.flows[s].passed += int64(n)
			if m.sent != nil {
				m.sent(m, &m.flows[s])
			}
		}
	}
}

func (m *meeting) shapes(s stream) bool { return m.limit != nil && m.streams.has(s) && !m.isLifted() }

func (c *call) lingers(s stream) bool {
	return slices.ContainsFunc(c.meetings(), func(m *meeting) bool { return m.linger > 0 && m.streams.has(s) })
}

// linger holds back the end of a stream for as long as the faults ask.
func (c *call) linger(ctx context.Context, s stream) {
	for _, m := range c.meetings() {
		if m.linger > 0 && m.streams.has(s) {
			c.faulted()
			c.proxy.clock.wait(ctx, time.Now().Add(m.linger), m.lifted)
		}
	}
}

// passable waits out a black hole, and tells whether the link still passes anything on.
func (l *link) passable() bool {
	for r := l.proxy.regime.Load(); r.door == doorSilent && l.ctx.Err() == nil; r = l.proxy.regime.Load() {
		select {
		case <-r.replaced:
		case <-l.ctx.Done():
		}
	}
	return l.ctx.Err() == nil
}

func (p *pipe) write(data []byte) bool {
	l := p.link
	if conn := l.destination(p.stream, len(data)); conn != nil {
		n, err := conn.Write(data)
		l.proxy.sent[p.stream].Add(uint64(n))
		if err == nil {
			return true
		}
	}
	// The receiver has gone, but what it sent first may still be on its way back.
	// That stream ends the link, unless it is stuck on a peer that never reads.
	if !p.cut.Swap(true) {
		l.closeAfter(l.pipes[1-p.stream].untilEmpty()+time.Second, endReset)
	}
	l.finish(p.stream, true)
	return false
}

func (p *pipe) deliverEnd(c chunk) {
	l := p.link
	c.call.linger(l.ctx, p.stream)
	if !l.passable() {
		return
	}
	if c.end == endReset || l.isBroken() {
		l.close(endReset)
		return
	}
	if p.stream == downstream {
		l.call.Load().end()
	}
	if conn := l.source(1 - p.stream); conn != nil {
		_ = conn.CloseWrite() // fails only if the peer has gone, which the other stream finds out
	}
	l.finish(p.stream, false)
}
