package probe

import "time"

// These say how hard and how long the probe sends. What it then concludes turns on the numbers of package queueing.
const (
	budget = 18 * time.Second // for a whole probe, unless the service is so slow that its steps need more

	idleGap    = 10 * time.Millisecond
	longestGap = 2 * time.Second // a limit on rate that is slower than this looks like a service that is down
	patience   = 3 * time.Second // for a service that is still shedding an earlier load

	firstRate = 50.0 // at most, however quick the service
	climbStep = 300 * time.Millisecond

	lastingStep = 2 * time.Second

	overloadFactor = 3
	slice          = 100 * time.Millisecond // of an overload, between looks at it
	fillTime       = 3 * time.Second        // in which an overload aims to make a deep queue
	longestLoad    = 8 * time.Second
	deepWork       = 2 * time.Minute // a queue with so much work in it is deep, however few it holds
	deepestWait    = 5 * time.Second
	mostHeld       = 4000 // each takes a connection
	wantCycles     = 3    // enough to see a queue grow from one to the next

	spikes = 3                      // a pause can make one mislead, so it takes this many in agreement
	rest   = 300 * time.Millisecond // before a spike, for a limit on rate to save up a burst
	// A limit on rate with no burst admits the first request after each gap, so
	// its goodput is short of the limit by up to one part in this.
	fineFactor = 12

	creepStep   = 400 * time.Millisecond
	creepFactor = 1.15
	shortMemory = 2500 * time.Millisecond // only a limit that forgets this soon can be found with steps so short
)

// hold is how long an overload must last to be measured.
func (p *prober) hold() time.Duration {
	if p.idle.Fixed() {
		return max(1500*time.Millisecond, 10*p.idle.Mean)
	}
	return max(2500*time.Millisecond, 15*p.idle.Mean)
}

func (p *prober) enoughIdle(spent time.Duration) bool {
	switch n := p.idle.Samples; {
	case n < 3:
		return false
	case spent > 2500*time.Millisecond:
		return p.idle.Fixed() || n >= 20 || spent > 4*time.Second
	case p.brief:
		return n >= 8
	default:
		return p.idle.Fixed() && n >= 8 && (n >= 40 || spent > 700*time.Millisecond)
	}
}
