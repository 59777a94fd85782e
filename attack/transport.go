package attack

import (
	"context"
	"net"
	"time"
)

// transport is how one protocol carries attempts to one origin.
type transport interface {
	// launch starts an attempt that [Attacker.admit] lets through, and returns the
	// time at which it did. It never blocks, and may leave its bytes for [Attacker.flush].
	launch(j job, mayDial bool) (time.Time, launched)
	// greet checks that the server speaks the protocol on a new connection.
	greet(ctx context.Context, wire net.Conn) error
	// close ends the connections that carry nothing. It runs under the attacker's lock.
	close()
}

type launched int

const (
	admitted  launched = iota // it may begin
	dropped                   // recorded as unsent
	missed                    // the same, for being too late
	reused                    // sent on an open connection
	batched                   // the same, once it is flushed
	dialed                    // on its way, with a connection of its own
	needsDial                 // nothing was done
)

func (a *Attacker) newTransport(o *origin) transport {
	if o.multiplexed(a.config) {
		return newMultiplexer(a, o)
	}
	return &pool{a: a, origin: o}
}

// admit records an attempt as unsent if it may not begin. It runs under the attacker's lock.
func (a *Attacker) admit(j job, now time.Time) launched {
	switch {
	case a.closed:
		a.unsent(j, causeInterrupt)
	case now.Sub(j.due) > tooLate:
		a.unsent(j, causeStall)
		return missed
	case a.InFlight() >= a.config.MaxInFlight:
		a.unsent(j, causeMaxInFlight)
	case a.InFlight() >= a.room:
		a.unsent(j, causeDescriptors)
	default:
		return admitted
	}
	return dropped
}

// launchAlone starts an attempt that has no others to share a write with.
func (a *Attacker) launchAlone(j job) {
	j.origin.launch(j, true)
	a.flush()
}
