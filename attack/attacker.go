// Package attack sends each request when it is due, whether or not earlier ones
// have been answered, and records what came of it in a [history.Recorder].
//
// Every scheduled request ends as exactly one sample. Nothing is queued, nothing
// that a server may have processed is sent again behind the caller's back, and the
// package's own lateness is recorded apart from the service's.
package attack

import (
	"cmp"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/descriptors"
	"github.com/overload/overload/internal/timer"
)

// Attacker sends the phases of one run over one set of connections. Calls of Send
// must not overlap; the other methods are safe for concurrent use.
type Attacker struct {
	config   Config
	recorder *history.Recorder
	origins  map[originKey]*origin
	mix      *mix
	room     int // the attempts in flight that our descriptors allow

	// Tests replace these.
	dial     func(ctx context.Context, network, address string) (net.Conn, error)
	newTimer func() *timer.Timer

	life     context.Context // ends with Close
	end      context.CancelFunc
	workers  sync.WaitGroup
	inFlight atomic.Int64  // written under mu
	relieved atomic.Bool   // the watch is
	resume   chan struct{} // wakes the watch once it is not

	// mu guards what follows, every flight, and the connections of every origin.
	// Samples are recorded under it, which keeps them in order with stalls.
	mu          sync.Mutex
	clock       clock
	deadlines   []*deadline // every flight is in one
	unflushed   []*session  // that have frames to write
	dormant     dormant
	retries     map[*time.Timer]struct{}
	quiet       chan struct{} // closed once nothing is in flight or waits to retry; nil unless Drain waits
	numbered    uint64
	lastAt      time.Time
	interrupted bool
	closed      bool
}

// New checks the configuration and looks up its host names, once for the whole
// run. It opens no connection, except to ask for gRPC methods by reflection. The
// context covers only that and the look-ups. With no recorder, the attacker can only [Attacker.Reach].
func New(ctx context.Context, config Config, recorder *history.Recorder) (*Attacker, error) {
	return newAttacker(ctx, config, recorder, net.DefaultResolver.LookupHost)
}

func newAttacker(ctx context.Context, config Config, recorder *history.Recorder, lookup lookupFunc) (*Attacker, error) {
	if err := config.validateSettings(); err != nil {
		return nil, err
	}
	config = config.withDefaults()
	all, err := compile(config, messageRoom)
	if err != nil {
		return nil, err
	}
	if err := resolve(ctx, all.origins, config, lookup); err != nil {
		return nil, err
	}
	descriptors.Reserve()
	a := &Attacker{
		config:   config,
		recorder: recorder,
		origins:  all.origins,
		mix:      newMix(all.requests, config.Seed, config.Sequence),
		room:     config.room(descriptors.Limit()),
		dial:     (&net.Dialer{KeepAlive: -1}).DialContext,
		newTimer: timer.New,
		resume:   make(chan struct{}, 1),
		retries:  map[*time.Timer]struct{}{},
	}
	a.life, a.end = context.WithCancel(context.WithoutCancel(ctx))
	for _, r := range all.requests {
		r.timeout = a.deadline(cmp.Or(r.Timeout, config.Timeout), history.Timeout)
	}
	for _, o := range a.origins {
		o.transport = a.newTransport(o)
	}
	if recorder != nil {
		if err := a.reflect(ctx); err != nil {
			a.end()
			return nil, err
		}
	}
	return a, nil
}

// InFlight is the number of attempts that have been sent and have not ended.
func (a *Attacker) InFlight() int { return int(a.inFlight.Load()) }

// Drain returns once every request has ended, its retries included, or when the context does.
func (a *Attacker) Drain(ctx context.Context) {
	a.mu.Lock()
	if a.quiet == nil {
		a.quiet = make(chan struct{})
	}
	quiet := a.quiet
	a.signalQuiet()
	a.mu.Unlock()
	select {
	case <-quiet:
	case <-ctx.Done():
	}
}

func (a *Attacker) signalQuiet() {
	if a.quiet != nil && a.InFlight() == 0 && len(a.retries) == 0 {
		close(a.quiet)
		a.quiet = nil
	}
}

// Close records what is still in flight as unsent, and closes every connection.
// Call it before [history.Recorder.Finish].
func (a *Attacker) Close() {
	a.mu.Lock()
	a.interrupt()
	for _, d := range a.deadlines {
		for f := d.oldest(); f != nil; f = d.oldest() {
			a.abort(f, result{outcome: history.Unsent, cause: causeInterrupt})
		}
	}
	a.closed = true
	for _, o := range a.origins {
		o.close()
	}
	a.mu.Unlock()
	a.end()
	a.workers.Wait()
}
