package faults

import (
	"net/http"
	"slices"
)

// readReplies passes replies on, and whatever is not one (a close, a tunnel, a broken reply) just as it came.
func (v *conversation) readReplies() {
	t := newTap(&v.pipes[downstream])
	var previous *exchange
	for {
		if t.await() != nil {
			if t.err != nil && len(t.kept) == 0 && v.hideIdleClose(previous) {
				return
			}
			break
		}
		x := v.waiting.Swap(nil)
		if x == nil || !v.passReply(t, x) {
			break
		}
		close(x.replied)
		previous = x
	}
	if t.err == nil {
		close(v.unframed)
	} else {
		defer close(v.unframed) // not before the last bytes are in the pipe, or our own close could overtake them
	}
	t.unframe()
}

// hideIdleClose deals with an upstream that gave up on a connection which only
// our delay made look idle. Passing that on would fail a request that a slow
// server would have answered. Nothing is sent twice: the next request has not gone out.
func (v *conversation) hideIdleClose(previous *exchange) bool {
	delayed := slices.ContainsFunc(v.call.Load().meetings(), func(m *meeting) bool { return m.delay != nil || m.serve != nil })
	return delayed && previous != nil && !previous.closes && v.detach(previous.through.Load())
}

// passReply tells whether the reply came whole, and HTTP goes on after it.
func (v *conversation) passReply(t *tap, x *exchange) bool {
	forward := func(data []byte) { t.pipe.send(chunk{data: data, call: x.call}) }
	for {
		reply, err := http.ReadResponse(t.Reader, x.request) //nolint:bodyclose // pass reads it to its end, and it holds nothing
		if err != nil {
			return false
		}
		code := reply.StatusCode
		if code == http.StatusSwitchingProtocols || x.request.Method == http.MethodConnect && code/100 == 2 {
			forward(t.take(len(t.kept)))
			v.becomeTunnel(x.call)
			return false
		}
		if x.call.body != bodyPasses && reply.Body != http.NoBody {
			t.pipe.send(chunk{data: t.take(len(t.kept) - t.Buffered()), call: x.call, body: x.call.body})
			<-v.ctx.Done()
			return false
		}
		last, err := t.pass(reply.Body, forward)
		if err != nil {
			return false
		}
		x.closes = reply.Close || x.request.Close
		final := code >= http.StatusOK
		t.pipe.send(chunk{data: last, call: x.call, last: final})
		if final {
			return true
		}
	}
}

func (v *conversation) becomeTunnel(c *call) {
	v.proxy.change.RLock()
	defer v.proxy.change.RUnlock()
	c.request.Store(false)
	c.meet(v.proxy.regime.Load(), false)
	v.tunnel.Store(true)
}
