package attack

import (
	"context"
	"net"
	"time"
)

const (
	// A connection in constant use is not looked at before each request, which saves a third of the system calls.
	busyIdle   = time.Millisecond
	busyServed = 2

	// A close sooner than this after a reply is not a server's idle timeout.
	leastIdleLimit = 10 * time.Millisecond
)

// pool is the transport of HTTP/1.1: a connection for each attempt in flight. The attacker's lock guards the fields.
type pool struct {
	a *Attacker
	*origin
	idle      []*conn       // the most recently used is last
	idleLimit time.Duration // after which the server last closed an idle connection
}

func (p *pool) launch(j job, mayDial bool) (time.Time, launched) {
	a := p.a
	a.mu.Lock()
	now := a.now()
	var c *conn
	how := a.admit(j, now)
	if how == admitted && !j.request.ownConn {
		c = p.takeIdle(now)
	}
	switch {
	case how != admitted:
	case c != nil:
		how = reused
		a.begin(&c.flight, a.number(j), now, stageResponse)
		c.expect(j.message)
	case mayDial:
		how = dialed
		p.launchConn(j, now)
	default:
		how = needsDial
	}
	a.mu.Unlock()
	if c != nil {
		c.send(j)
	}
	return now, how
}

// greet has nothing to check: in HTTP/1.1 a server says nothing before a request.
func (*pool) greet(context.Context, net.Conn) error { return nil }

// Everything below runs under the attacker's lock.

func (p *pool) close() {
	for _, c := range p.idle {
		c.drop()
	}
	p.idle = nil
}

// park keeps a connection for the next request.
func (c *conn) park(now time.Time) {
	if c.dropped || c.a.closed {
		c.drop()
		return
	}
	c.served++
	c.idleSince = now
	c.server.idle = append(c.server.idle, c)
}

// takeIdle returns the connection that was last used and is still good, or nil.
func (p *pool) takeIdle(now time.Time) *conn {
	for len(p.idle) > 0 {
		last := len(p.idle) - 1
		c := p.idle[last]
		p.idle[last], p.idle = nil, p.idle[:last]
		if c.dropped {
			continue
		}
		if c.usable(now.Sub(c.idleSince)) {
			return c
		}
		c.drop()
	}
	return nil
}

// usable keeps a request from crossing the server's close. Nothing is sent twice,
// so that would be recorded as a reset that the service never meant.
func (c *conn) usable(idle time.Duration) bool {
	if idle < busyIdle && c.served >= busyServed {
		return true
	}
	// Only the stretch around the limit is shunned, so a close that had some other reason does little harm.
	if limit := c.server.idleLimit; limit > 0 && (idle-limit).Abs() < limit/4 {
		return false
	}
	// The connection's goroutine may not have run since the close came, above all after a stall.
	if c.raw == nil || c.raw.Control(c.peek) == nil && c.isSilent {
		return true
	}
	c.closedIdle(idle)
	return false
}

// closedIdle learns how long the server lets a connection idle.
func (c *conn) closedIdle(idle time.Duration) {
	if idle >= leastIdleLimit {
		c.server.idleLimit = idle
	}
}
