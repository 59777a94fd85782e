package attack

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/overload/overload/history"
)

const (
	// Until a server has stated its limit, take the least that RFC 9113 recommends.
	assumedStreams = 100
	// A connect older than this may be waiting to send its SYN again. A new request is better off with its own.
	joinWithin = 100 * time.Millisecond
)

// session is an HTTP/2 connection. A request that finds no stream free on any
// opens another, so the server's stream limit never queues it on our side.
// The attacker's lock guards the fields.
type session struct {
	client  *http.ClientConn // nil until the server's settings are in
	began   time.Time
	stage   string
	waiting []*stream
	cancel  context.CancelFunc
}

// place finds a session for a stream that is in flight. It runs under the attacker's lock.
func (a *Attacker) place(s *stream, now time.Time) launched {
	o := s.origin
	for _, open := range o.sessions {
		if open.client != nil && open.client.Reserve() == nil {
			a.startStream(s, open.client)
			return reused
		}
	}
	limit := assumedStreams
	if o.streams > 0 {
		limit = o.streams
	}
	for _, opening := range o.sessions {
		if opening.client == nil && len(opening.waiting) < limit && now.Sub(opening.began) < joinWithin {
			s.stage, s.session = opening.stage, opening
			opening.waiting = append(opening.waiting, s)
			return reused
		}
	}
	ctx, cancel := context.WithCancel(a.life)
	opening := &session{began: now, stage: stageConnect, waiting: []*stream{s}, cancel: cancel}
	s.stage, s.session = stageConnect, opening
	o.sessions = append(o.sessions, opening)
	a.workers.Go(func() { a.runSession(ctx, o, opening) })
	return dialed
}

func (a *Attacker) runSession(ctx context.Context, o *origin, s *session) {
	defer s.cancel()
	stage := stageConnect
	socket, took, err := a.connect(ctx, o)
	enter := func(next string) {
		a.mu.Lock()
		defer a.mu.Unlock()
		stage, s.stage = next, next
		for _, w := range s.waiting {
			w.stage, w.connect = next, took
		}
	}
	var client *http.ClientConn
	stream := socket
	if err == nil && o.tls != nil {
		enter(stageTLS)
		stream, err = o.secure(ctx, socket)
	}
	if err == nil {
		defer socket.Close()
		enter(stageResponse)
		client, err = a.greet(ctx, o, stream, s.cancel)
	}
	a.opened(o, s, client, stage, err)
	if err == nil {
		<-ctx.Done()
		a.mu.Lock()
		o.forget(s)
		a.mu.Unlock()
	}
}

func (o *origin) forget(s *session) {
	o.sessions = slices.DeleteFunc(o.sessions, func(other *session) bool { return other == s })
}

// opened passes the fate of a new session on to the streams that waited for it.
func (a *Attacker) opened(o *origin, s *session, client *http.ClientConn, stage string, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	waiting := s.waiting
	s.client, s.waiting = client, nil
	if err != nil {
		o.forget(s)
	}
	for i, w := range waiting {
		w.session = nil
		switch {
		case errors.Is(err, errNoHTTP2):
			a.finish(&w.flight, result{outcome: history.Failed, cause: causeHTTP2})
		case err != nil:
			a.finish(&w.flight, failure(stage, err))
		case client.Reserve() == nil:
			a.startStream(w, client)
		case i == 0: // it takes no request at all, and nor might the next
			a.finish(&w.flight, result{outcome: history.Refused, cause: causeHTTP2})
		default:
			// We guessed the limit too high. That wait was ours, so the attempt starts over and shows it as lag.
			now := a.now()
			a.unlink(&w.flight)
			a.begin(&w.flight, w.job, now, stageConnect)
			a.place(w, now)
		}
	}
}
