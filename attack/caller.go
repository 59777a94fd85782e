package attack

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/overload/overload/history"
)

// Caller sends a request outside any schedule, such as a login, and hands back
// the reply. It connects and classifies as an [Attacker] does, and records nothing.
type Caller struct{ attacker *Attacker }

// Reply is what came of a call, after any retries.
type Reply struct {
	Outcome history.Outcome
	Cause   string
	Header  http.Header // nil unless the reply was whole
	Body    []byte      // with its Content-Encoding undone; of a gRPC call, the first message as JSON
}

// NewCaller takes a configuration with one request of one target.
func NewCaller(ctx context.Context, config Config) (*Caller, error) {
	if len(config.Requests) != 1 || len(config.Requests[0].Targets) != 1 {
		return nil, errors.New("a caller sends one request to one URL")
	}
	a, err := New(ctx, config, history.NewRecorder(&history.Run{}))
	if err != nil {
		return nil, err
	}
	a.mix.requests[0].keepsReply = true
	return &Caller{a}, a.open()
}

// Call sends the request with that ${seq} and that row of every table, and waits
// for its outcome or for the context to end. Calls may overlap each other, but not Close.
func (c *Caller) Call(ctx context.Context, seq uint64, row int) (Reply, error) {
	r := c.attacker.mix.requests[0]
	done := make(chan result, 1)
	j := job{message: r.targets.message(0), seq: seq, due: time.Now(), deadline: r.timeout, done: done}
	for slot, t := range j.tables {
		j.rows[slot] = uint32(row % t.length)
	}
	c.attacker.launchAlone(j)
	select {
	case <-ctx.Done():
		return Reply{}, ctx.Err()
	case got := <-done:
		var reply Reply
		if got.reply != nil {
			reply = *got.reply
		}
		reply.Outcome, reply.Cause = got.outcome, got.cause
		return reply, nil
	}
}

// Close closes every connection.
func (c *Caller) Close() { c.attacker.Close() }
