package faults

import (
	"bytes"
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/http2"
)

const (
	maxStreams   = 100_000 // open on one connection
	lastStreamID = 1<<31 - 1
	// After GOAWAY, calls that were already on their way have this long to arrive. So has the caller's close after ours.
	goAwayGrace = time.Second
)

// session runs a link as HTTP/2, where a call is a stream. It ends the protocol on both sides, with
// windows, header tables and stream numbers for each, since only so can one stream wait while others pass.
// As in HTTP/1, each caller's connection has its own to the upstream, and nothing is ever sent twice.
type session struct {
	link   *link
	caller *peer

	// mu guards the session, its peers and its streams. Neither a fault's hook nor the link is called under it.
	mu        sync.Mutex
	moved     sync.Cond          // a window has opened, a buffer has drained or a stream has ended
	server    *peer              // takes new streams; nil if there is none yet, or it is going away
	held      int                // bytes that wait in streams
	starved   map[*peer]struct{} // those whose credit is kept back
	goingAway bool
	refusing  bool // it takes no new stream
}

// serveHTTP2 reads the caller from just after its preface, of which early has been read already.
func serveHTTP2(l *link, early []byte) {
	s := &session{link: l, starved: map[*peer]struct{}{}}
	s.moved.L = &s.mu
	s.caller = s.newPeer(upstream)
	s.mu.Lock()
	s.server = s.dial()
	s.mu.Unlock()
	l.proxy.change.RLock()
	l.session.Store(s)
	l.proxy.change.RUnlock()
	context.AfterFunc(l.ctx, s.stop)
	socket := l.source(upstream)
	go s.caller.write(socket)
	_ = s.caller.read(io.MultiReader(bytes.NewReader(early), s.caller.counted(socket)))
	l.callerLeft()
	l.close(endClose)
}

// stop wakes all that waits on a session whose link has closed.
func (s *session) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, h := range s.caller.halves {
		h.of.drop()
	}
	s.caller.stop()
}

// dial gives a new connection to the upstream, which is made in the background.
func (s *session) dial() *peer {
	p := s.newPeer(downstream)
	p.out = append(p.out, http2.ClientPreface...)
	p.greet(http2.Setting{ID: http2.SettingEnablePush})
	go p.connect()
	return p
}

// greetCaller passes on the upstream's limits. The first time it also lets our writer
// start, so a caller never takes a connection for ready whose upstream is not.
func (s *session) greetCaller(limits []http2.Setting) {
	if s.caller.greeted {
		if len(limits) > 0 {
			_ = s.caller.framer.WriteSettings(limits...)
		}
		return
	}
	early := s.caller.out
	s.caller.out = nil
	s.caller.greet(limits...)
	s.caller.out = append(s.caller.out, early...)
}

func (s *session) streams() []*h2Stream {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []*h2Stream
	for _, h := range s.caller.halves {
		all = append(all, h.of)
	}
	return all
}

func (s *session) endCalls(byCaller bool) {
	for _, st := range s.streams() {
		if byCaller {
			st.call.hangUp()
		} else if !st.hung.Load() {
			st.call.end()
		}
	}
}

// enter brings the session under a regime. A connection with a hung call is neither
// silenced nor reset: we must see that caller give up, and must not rescue it.
func (s *session) enter(r *regime) {
	all := s.streams()
	anyHung := slices.ContainsFunc(all, func(st *h2Stream) bool { return st.hung.Load() })
	for _, st := range all {
		if r.door != doorOpen && !st.call.ended.Load() {
			st.call.faulted()
		}
	}
	if r.evicts && !anyHung {
		s.link.close(endReset)
		return
	}
	if s.link.proxy.port.everSilent {
		s.link.silence(r.door == doorSilent && !anyHung)
	}
	if r.evicts {
		s.mu.Lock()
		s.caller.evicted = true
		s.refuse()
		s.mu.Unlock()
	}
	for _, st := range all {
		if r.evicts {
			st.close(endReset)
		} else if !st.call.ended.Load() {
			st.call.meet(r, false)
		}
	}
}

// serverGoesAway passes a GOAWAY on. Streams that the upstream will not process are
// refused, which tells the caller the same. Those that a fault holds get a new connection.
func (s *session) serverGoesAway(p *peer, f *http2.GoAwayFrame) {
	s.mu.Lock()
	p.leaving = true
	if s.server == p {
		s.server = nil
	}
	var refused []*half
	code := f.ErrCode
	for _, h := range s.caller.halves {
		if reply := h.other(); reply.peer == p && !reply.received && (reply.id == 0 || reply.id > f.LastStreamID) {
			refused = append(refused, reply)
			reply.abandon()
		}
		if h.of.hung.Load() {
			code = http2.ErrCodeNo // at any other, some callers end every call
		}
	}
	s.goAway(code, f.DebugData())
	s.mu.Unlock()
	for _, reply := range refused {
		reply.pass(frame{reset: true, code: http2.ErrCodeRefusedStream})
	}
}

// serverLost mirrors the end of a connection to the upstream, unless that would also end
// calls that have no part in it: hung ones, and those whose request or reply is being held.
func (s *session) serverLost(p *peer, how ending) {
	s.mu.Lock()
	p.stop()
	if s.server == p {
		s.server = nil
	}
	var broken []*half
	spared := false
	for _, h := range s.caller.halves {
		reply := h.other()
		if reply.peer == p && !reply.received {
			broken = append(broken, reply)
		}
		spared = spared || reply.peer != p || len(reply.queue) > 0 || reply.cut.Load()
		if reply.peer == p {
			reply.abandon()
		}
	}
	switch {
	case spared:
		s.goAway(http2.ErrCodeNo, nil)
	case len(broken) > 0 || !p.leaving:
		s.finish(how)
		broken = nil
	}
	s.mu.Unlock()
	for _, reply := range broken {
		reply.pass(frame{reset: true, code: http2.ErrCodeInternal})
	}
}

// goAway sends new calls to another connection, and still serves those that are on their way.
func (s *session) goAway(code http2.ErrCode, debug []byte) {
	if s.goingAway {
		return
	}
	s.goingAway = true
	s.greetCaller(nil)
	_ = s.caller.framer.WriteGoAway(lastStreamID, code, debug)
	time.AfterFunc(goAwayGrace, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.refuse()
	})
}

// refuse takes no more streams, and closes once the open ones have ended.
func (s *session) refuse() {
	if !s.refusing {
		s.refusing, s.goingAway = true, true
		s.greetCaller(nil)
		_ = s.caller.framer.WriteGoAway(s.caller.lastID, http2.ErrCodeNo, nil)
	}
	s.closeIfDone()
}

func (s *session) closeIfDone() {
	if s.refusing && len(s.caller.halves) == 0 {
		s.finish(endClose)
	}
}

// finish ends the caller's connection behind what has been written to it.
func (s *session) finish(how ending) {
	s.refusing, s.goingAway = true, true
	if s.caller.ending == endNone {
		s.caller.ending = how
		s.caller.wake.Signal()
	}
}

// hold counts bytes that wait in memory. Credit that was kept back for their sake is given once they have gone.
func (s *session) hold(n int) {
	s.held += n
	s.link.proxy.held.Add(int64(n))
	if n < 0 {
		for p := range s.starved {
			p.credit(0)
		}
	}
}
