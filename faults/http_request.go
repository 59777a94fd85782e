package faults

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/http2"
)

// orphanWait is how long the upstream may go on with a request whose caller has left.
const orphanWait = time.Minute

var errTLS = errors.New("it is TLS")

// conversation runs a link as HTTP/1.x. Each caller's connection has one of its
// own to the upstream, and closes are mirrored, so there is never anything to retry.
type conversation struct {
	*link
	waiting   atomic.Pointer[exchange] // for the upstream's reply
	unframed  chan struct{}            // closed once replies are no longer told apart
	forwarded int64                    // bytes of requests put in the pipe
	tunnel    atomic.Bool              // the upstream agreed to another protocol
}

// exchange is one request and its reply.
type exchange struct {
	call    *call
	request *http.Request
	replied chan struct{} // closed once the whole reply is in the pipe
	through atomic.Int64  // the conversation's forwarded bytes up to the end of the request, once that is known
	closes  bool          // one side said that the connection ends with it
}

func newConversation(l *link) *conversation {
	v := &conversation{link: l, unframed: make(chan struct{})}
	l.protocols = []string{http1}
	l.connected = func() { go v.readReplies() }
	return v
}

// readRequests is back at the connection as soon as a request has been read, and so sees a caller leave during any wait.
func (v *conversation) readRequests() {
	t := newTap(&v.pipes[upstream])
	if t.beginsWith(http2.ClientPreface) {
		serveHTTP2(v.link, t.kept[len(http2.ClientPreface):])
		return
	}
	var previous *exchange
	for {
		_, err := t.Peek(1) // not await, since a tunnel's first bytes may look like a blank line
		if err != nil && !v.tunnel.Load() {
			v.outliveCaller(previous)
			return
		}
		v.awaitReply(previous, nil) // pipelined requests take turns
		if v.tunnel.Load() || v.ctx.Err() != nil {
			t.unframe()
			return
		}
		request, err := readRequest(t)
		if err != nil {
			v.turnAway(t, err)
			return
		}
		t.editHead(request, v.proxy.host)
		previous = v.open(request)
		if !v.serve(t, previous) {
			t.unframe()
			return
		}
	}
}

func readRequest(t *tap) (*http.Request, error) {
	if err := t.await(); err != nil {
		return nil, err
	}
	if first, _ := t.Peek(1); first[0] == tlsHandshake { // which has no end of line to wait for
		return nil, errTLS
	} else if first[0] < ' ' {
		return nil, errors.New("it is not text")
	}
	request, err := http.ReadRequest(t.Reader)
	if err == nil && request.ProtoMajor != 1 {
		err = errors.New("it is " + request.Proto)
	}
	return request, err
}

func (v *conversation) open(request *http.Request) *exchange {
	p := v.proxy
	p.change.RLock()
	defer p.change.RUnlock()
	x := &exchange{request: request, replied: make(chan struct{})}
	x.call = v.begin(true, request.URL.Path, request.Header.Get(p.config.Correlate))
	if v.ctx.Err() == nil {
		x.call.serve()
	}
	return x
}

// serve passes the request on, or answers it, and tells whether another may follow.
func (v *conversation) serve(t *tap, x *exchange) bool {
	switch {
	case v.ctx.Err() != nil:
		return false
	case x.call.answer.status != 0:
		return v.answer(t, x)
	}
	v.waiting.Store(x)
	forward := func(data []byte) {
		v.forwarded += int64(len(data))
		t.pipe.send(chunk{data: data, call: x.call})
	}
	last, err := t.pass(x.request.Body, forward)
	if err == nil {
		x.through.Store(v.forwarded + int64(len(last)))
		forward(last)
	}
	return err == nil
}

func (v *conversation) answer(t *tap, x *exchange) bool {
	defer close(x.replied)
	// A caller that waits for 100 Continue may now send its body or not, so what follows cannot be read.
	unsure := x.request.Header.Get("Expect") != ""
	closing := unsure || x.request.Close || !x.request.ProtoAtLeast(1, 1)
	if !unsure {
		if _, err := t.pass(x.request.Body, func([]byte) {}); err != nil {
			closing = true
		}
	}
	code := x.call.answer.status
	v.reply(x.call, x.request, code, http.StatusText(code), closing)
	return !closing
}

// turnAway refuses what is not HTTP. Passing it on would count a connection as one request, and no path would match.
func (v *conversation) turnAway(t *tap, err error) {
	if errors.Is(err, errTLS) {
		v.proxy.config.Recorder.SawTLS()
		v.proxy.warn(callerSpeaksTLS)
	}
	if t.err == nil {
		text := fmt.Sprintf("overload's http proxy cannot read this request: %.200v. For TLS, set the proxy's tls; for another protocol, set its protocol to tcp.", err)
		v.reply(nil, nil, http.StatusBadRequest, text, true)
		t.unframe()
		return
	}
	v.outliveCaller(nil)
}

// reply sends a reply of the proxy's own.
func (v *conversation) reply(c *call, request *http.Request, code int, text string, closing bool) {
	reply := &http.Response{StatusCode: code, ProtoMajor: 1, ProtoMinor: 1, Request: request, Close: closing, Header: http.Header{}}
	if code != http.StatusNoContent && code != http.StatusNotModified {
		reply.Header.Set("Content-Type", "text/plain; charset=utf-8")
		reply.Body, reply.ContentLength = io.NopCloser(strings.NewReader(text+"\n")), int64(len(text)+1)
	}
	if c != nil && c.retryAfter > 0 {
		reply.Header.Set("Retry-After", c.askToWait(time.Second))
	}
	var wire bytes.Buffer
	_ = reply.Write(&wire) // memory to memory
	v.pipes[downstream].send(chunk{data: wire.Bytes(), call: c, last: true})
	if closing {
		v.pipes[upstream].cut.Store(true)
		v.pipes[downstream].send(chunk{call: c, end: endClose})
	}
}

// outliveCaller keeps the caller's close from the upstream until that has replied, so that its work is not cancelled.
func (v *conversation) outliveCaller(x *exchange) {
	v.pipes[upstream].drained.Store(true)
	v.callerLeft()
	if !v.awaitReply(x, time.After(v.pipes[upstream].untilEmpty()+orphanWait)) {
		v.close(endReset)
		return
	}
	v.pipes[upstream].send(chunk{call: v.call.Load(), end: endClose})
	if !v.tunnel.Load() {
		v.pipes[downstream].send(chunk{call: v.call.Load(), end: endClose})
	}
}

func (v *conversation) awaitReply(x *exchange, timeout <-chan time.Time) (inTime bool) {
	if x == nil {
		return true
	}
	select {
	case <-x.replied:
	case <-v.unframed:
		if !v.tunnel.Load() && timeout == nil {
			x.call.end() // another request has come, and nothing else will say that this one is over
		}
	case <-v.ctx.Done():
	case <-timeout:
		return false
	}
	return true
}
