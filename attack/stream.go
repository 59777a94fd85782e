package attack

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http2"

	"github.com/overload/overload/history"
)

// stream is an attempt over HTTP/2. The attacker's lock guards the fields.
type stream struct {
	flight
	session *session           // while it waits for one to open
	cancel  context.CancelFunc // once it is on one
}

// launchStream runs under the attacker's lock.
func (a *Attacker) launchStream(j job, now time.Time) launched {
	s := &stream{}
	s.carrier = s
	a.begin(&s.flight, a.number(j), now, stageConnect)
	return a.place(s, now)
}

func (s *stream) drop() {
	if s.cancel != nil {
		s.cancel()
	}
	if opening := s.session; opening != nil {
		opening.waiting = slices.DeleteFunc(opening.waiting, func(other *stream) bool { return other == s })
		if len(opening.waiting) == 0 {
			opening.began = time.Time{} // so that none joins it
			opening.cancel()
		}
	}
}

// startStream uses the stream that was reserved on client. It runs under the attacker's lock.
func (a *Attacker) startStream(s *stream, client *http.ClientConn) {
	ctx, cancel := context.WithCancel(context.Background())
	s.stage, s.cancel = stageResponse, cancel
	j := s.job
	a.workers.Go(func() {
		defer cancel()
		r := a.roundTrip(ctx, client, j)
		a.mu.Lock()
		defer a.mu.Unlock()
		a.finish(&s.flight, r)
	})
}

// roundTrip goes to the connection itself: it is the transport above it that sends requests again.
func (a *Attacker) roundTrip(ctx context.Context, client *http.ClientConn, j job) result {
	response, err := client.RoundTrip(j.httpRequest(a.values(j)).WithContext(ctx))
	if err != nil {
		return streamFailure(err)
	}
	defer response.Body.Close()
	p := newParser()
	defer p.release()
	h := httpHeader(response.Header)
	p.body.begin(j.request, h)
	var r result
	if err := p.body.readAll(response.Body); err != nil {
		r = streamFailure(err)
	} else {
		r = j.request.classify(response.StatusCode, h, &p.body, a.config.Rejections)
	}
	r.status, r.bytes = response.StatusCode, p.body.size
	return r
}

func streamFailure(err error) result {
	// net/http keeps its own type for this private, but converts it.
	if ended, ok := errors.AsType[http2.StreamError](err); ok {
		switch ended.Code {
		case http2.ErrCodeRefusedStream:
			return result{outcome: history.Refused, cause: causeHTTP2}
		case http2.ErrCodeProtocol:
			return result{outcome: history.Failed, cause: causeHTTP2}
		}
	}
	return failure(stageResponse, err)
}

func (m *message) httpRequest(v values) *http.Request {
	m.lockData()
	defer m.unlockData()
	host := m.host.fill(v)
	path, query, asked := strings.Cut(m.path.fill(v), "?")
	// An opaque path is sent as it is. With the host in front, one that starts with // is too.
	where := &url.URL{Scheme: m.origin.scheme, Host: host, Opaque: "//" + host + path, RawQuery: query, ForceQuery: asked}
	r := &http.Request{Method: m.method, URL: where, Host: host, Header: make(http.Header, len(m.fields))}
	for _, f := range m.fields {
		r.Header.Add(f.name, f.value.fill(v))
	}
	body, fixed := m.body.fixed()
	if !fixed {
		body = m.body.appendTo(nil, v)
	}
	if len(body) > 0 {
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	return r
}

type httpHeader http.Header

func (h httpHeader) has(name, value string) bool {
	return slices.ContainsFunc(http.Header(h).Values(name), func(got string) bool { return got != "" && (value == "" || got == value) })
}

func (h httpHeader) values(name string) []string { return http.Header(h).Values(name) }

func (h httpHeader) copy() http.Header { return http.Header(h) }
