package attack

import (
	"errors"
	"io"
	"syscall"
	"time"

	"github.com/overload/overload/history"
)

// read serves the connection until it is of no more use. It holds no buffer while it waits for a reply to begin.
func (c *conn) read() {
	err := c.readReplies()
	a := c.a
	a.mu.Lock()
	if !c.active() && !c.dropped && !c.idleSince.IsZero() {
		c.closedIdle(a.now().Sub(c.idleSince))
	}
	c.dropped = true
	if c.active() {
		a.finish(&c.flight, failure(stageResponse, err))
	}
	a.mu.Unlock()
	_ = c.socket.Close()
}

var errSpent = errors.New("the connection cannot take another request")

func (c *conn) readReplies() error {
	var first [1]byte
	for {
		var p *parser
		var m *message
		var err error
		if c.direct() {
			p, m, err = c.readWhole()
		} else if _, err = io.ReadFull(c.stream, first[:]); err == nil {
			p, m = newParser(), c.awaited.Swap(nil)
			p.begun = append(p.space[:0], first[0])
		}
		if err != nil {
			return err
		}
		if m == nil {
			p.release()
			return errSpent // such as a 408 before an idle close
		}
		if m.streams {
			p.body.saw = c.sawEvents
		}
		r, reusable := p.parse(m, c.stream, c.a.config.Rejections)
		p.release()
		if !c.replied(r, reusable) {
			return errSpent
		}
	}
}

// readWhole deals with replies for as long as each arrives in one read, and returns the start of the first that does not.
//
// It stays inside one call of Read because the poller forgets readiness between
// calls. Each new call must begin with a read that finds nothing, and here a reply costs one read, not two.
func (c *conn) readWhole() (p *parser, m *message, err error) {
	waitErr := c.raw.Read(func(fd uintptr) (done bool) {
		p = newParser()
		var n int
		if n, err = readNow(fd, p.space[:]); n == 0 {
			p.release()
			p = nil
			if err == nil {
				err = io.EOF
			}
			return !errors.Is(err, syscall.EAGAIN)
		}
		p.begun = p.space[:n]
		if m = c.awaited.Swap(nil); m == nil || m.streams || n == len(p.space) {
			return true
		}
		r, reusable := p.parse(m, nil, c.a.config.Rejections)
		if p.starved() {
			return true
		}
		p.release()
		p, err = nil, errSpent
		return !c.replied(r, reusable)
	})
	if waitErr != nil {
		return nil, nil, waitErr
	}
	return p, m, err
}

func (c *conn) sawEvents(n int) {
	c.a.mu.Lock()
	defer c.a.mu.Unlock()
	c.a.sawEvents(&c.flight, n)
}

// replied ends the attempt, and reports whether the connection lives on.
func (c *conn) replied(r result, reusable bool) bool {
	a := c.a
	a.mu.Lock()
	defer a.mu.Unlock()
	now := a.finish(&c.flight, r)
	if !reusable || c.dropped || r.outcome == history.Reset {
		c.dropped = true
		return false
	}
	if c.users.Add(-1) == 0 {
		c.park(now)
		return true
	}
	// The request is still going out, and the server may never read the rest.
	c.idleSince = time.Time{}
	_ = c.socket.SetWriteDeadline(now.Add(min(c.deadline.after, lingeringWrite)))
	return true
}

const lingeringWrite = 250 * time.Millisecond
