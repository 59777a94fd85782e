package sim

import (
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/overload/overload/history"
)

// Trial is a run of a service drawn at random, with what may not be said of it.
type Trial struct {
	Config Config
	Parts  []string // that the service has, for people
	Plain  bool     // no noise, and enough load for long enough: it should be decided
	Early  bool     // a queue with no limit was growing, but callers had hardly begun to time out: it looks like a longer one that has yet to fill
	Run    *history.Run
	Claims []Claim // in the order of the checks of the run's last phase
}

// Claim is a check, and the verdicts that would be wrong. Inconclusive never is.
type Claim struct {
	Check          string
	NoPass, NoFail bool
}

// Name is that of the check.
func (c Claim) Name() string {
	name, _, _ := strings.Cut(c.Check, ":")
	return name
}

// Kinds has a way to draw a trial for each family of checks.
var Kinds = map[string]func(seed uint64) Trial{
	"queue": DrawQueue, "ramp": drawRamp, "leaving": drawLeaving, "stragglers": drawStragglers, "delaying": drawDelaying,
	"limit": drawLimit, "timeout": drawTimeout, "retries": drawRetries, "breaker": drawBreaker, "recovery": drawRecovery,
	"protection": drawProtection, "shutdown": drawShutdown, "window": drawWindow, "capacity": drawCapacity,
	"body_timeout": drawBodyTimeout, "abandoned": drawAbandoned, "budget": drawBudget, "retry_after": drawRetryAfter, "trials": drawTrials,
}

// draw makes one trial.
type draw struct {
	Trial
	*rand.Rand
	stragglers Stragglers
	delaying   bool
	aside      *rand.Rand // for parts that leave the rest of a seed's trial as it is without them
	sim        *Sim
}

func newDraw(seed uint64) *draw {
	d := &draw{Rand: rand.New(rand.NewPCG(seed, 7)), aside: rand.New(rand.NewPCG(seed, 9))}
	network := d.millis(0.05, 1)
	d.Config = Config{Seed: seed, Timeout: d.millis(1000, 5000), Network: network, Jitter: network}
	return d
}

// between draws evenly on a logarithmic scale.
func (d *draw) between(low, high float64) float64 { return low * math.Pow(high/low, d.Float64()) }

func (d *draw) millis(low, high float64) time.Duration {
	return seconds(d.between(low, high) / 1000).Round(time.Microsecond)
}

// has gives the service a part by chance.
func (d *draw) has(part string, chance float64) bool {
	if d.Float64() >= chance {
		return false
	}
	d.Parts = append(d.Parts, part)
	return true
}

// alsoHas gives it one by a chance of its own, and a size for it.
func (d *draw) alsoHas(part string, chance, low, high float64) (size float64) {
	if d.aside.Float64() >= chance {
		return 0
	}
	d.Parts = append(d.Parts, part)
	return low * math.Pow(high/low, d.aside.Float64())
}

// oneOf gives the service one of the parts.
func (d *draw) oneOf(parts ...string) string {
	d.Parts = append(d.Parts, parts[d.IntN(len(parts))])
	return d.Parts[len(d.Parts)-1]
}

// run has the service and our own process each stand still up to three times, in half of the trials.
func (d *draw) run(phases ...Phase) {
	var length time.Duration
	for _, p := range phases {
		length += p.Duration
	}
	stops := func() (spans []history.Span) {
		for at := seconds(d.Float64() * length.Seconds()); len(spans) < 3 && d.IntN(3) > 0; at = spans[len(spans)-1].To + d.millis(1000, 8000) {
			spans = append(spans, history.Span{From: at, To: at + d.millis(50, 300)})
		}
		return spans
	}
	if d.Plain = !d.has("pauses", 0.5); !d.Plain {
		d.Config.Pauses, d.Config.Stalls = stops(), stops()
	}
	d.sim = New(d.Config)
	d.Run = d.sim.Run(phases...)
}

func (d *draw) last() *history.Phase { return d.Run.Phases[len(d.Run.Phases)-1] }

// during is the states of a phase, from that far into it until its load ends.
func (d *draw) during(p *history.Phase, from time.Duration) []State {
	return d.sim.between(p.Start+from, p.Start+p.Duration)
}

func (d *draw) claim(c Claim) {
	d.Claims = append(d.Claims, c)
	d.last().Checks = append(d.last().Checks, c.Check)
}
