package attack

import (
	"slices"
	"time"

	"github.com/overload/overload/history"
)

const (
	// Until a server has stated its limit, take the least that RFC 9113 recommends.
	assumedStreams = 100
	// A connect older than this may be waiting to send its SYN again. A new request is better off with its own.
	joinWithin = 100 * time.Millisecond
	// While requests time out, a connection is asked this often whether it is alive.
	askEvery = time.Second
	// A connection that is closing takes no stream once. A server that does so this often is refusing.
	maxTurnedAway = 3
)

// multiplexer is the transport of HTTP/2. A request that would have to wait on
// every connection, for a stream or for flow control, opens another, so none is
// queued on our side. The attacker's lock guards the fields.
type multiplexer struct {
	a        *Attacker
	origin   *origin
	least    int        // the connections to spread requests over
	sessions []*session // that take new streams, or will once they are open
	turn     int

	// What the server allowed on the last connection, and so probably will on the next.
	streams int
	window  int64
}

func newMultiplexer(a *Attacker, o *origin) *multiplexer {
	m := &multiplexer{a: a, origin: o, least: 1, streams: assumedStreams, window: defaultWindow}
	if a.config.Connections > 1 {
		m.least = max(a.config.Connections, len(o.addresses))
	}
	return m
}

func (m *multiplexer) launch(j job, _ bool) (time.Time, launched) {
	a := m.a
	st := newStream()
	err := st.fill(j.message, a.values(j)) // before the clock is read: the time that it takes is our own
	j.size = len(st.payload)
	a.mu.Lock()
	defer a.mu.Unlock()
	now := a.now()
	how := a.admit(j, now)
	if how == admitted && err != nil {
		how = dropped
		a.unsent(j, causeMessage)
	}
	if how != admitted {
		st.release()
		return now, how
	}
	a.begin(&st.flight, a.number(j), now, stageConnect)
	how = m.place(st, now)
	if s := st.session; s.out.Len() >= largeBatch {
		s.write()
	}
	return now, how
}

// place finds a session for a stream that is in flight.
func (m *multiplexer) place(st *stream, now time.Time) launched {
	if len(m.sessions) >= m.least {
		if s := m.next(func(s *session) bool { return s.ready && !s.silent(now) && s.takes(st) }); s != nil {
			s.start(st)
			return batched
		}
		if s := m.next(func(s *session) bool { return !s.ready && now.Sub(s.began) < joinWithin && s.takes(st) }); s != nil {
			s.await(st)
			return batched
		}
	}
	s := m.newSession(now)
	m.sessions = append(m.sessions, s)
	s.await(st)
	m.a.workers.Go(s.run)
	return dialed
}

// next goes round the sessions, and returns the first that will do.
func (m *multiplexer) next(suits func(*session) bool) *session {
	for range m.sessions {
		if m.turn = (m.turn + 1) % len(m.sessions); suits(m.sessions[m.turn]) {
			return m.sessions[m.turn]
		}
	}
	return nil
}

// quietest is the index of the address with the fewest sessions.
func (m *multiplexer) quietest() int {
	counts := make([]int, len(m.origin.addresses))
	for _, s := range m.sessions {
		counts[s.address]++
	}
	return slices.Index(counts, slices.Min(counts))
}

// resend places a stream that the server says it never processed. It keeps its
// times, as it would for any client. With servedNone, no other got through either.
func (m *multiplexer) resend(st *stream, servedNone bool) {
	st.leave()
	if servedNone {
		st.turnedAway++
	}
	if st.turnedAway == maxTurnedAway {
		st.end(m.a, result{outcome: history.Refused, cause: causeHTTP2})
		return
	}
	st.resent++
	m.place(st, m.a.now())
}

// close has nothing to do: sessions end with the attacker's life.
func (*multiplexer) close() {}
