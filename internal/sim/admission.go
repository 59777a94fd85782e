package sim

import (
	"cmp"
	"math"
	"time"

	"github.com/overload/overload/history"
)

// Shedder turns requests away whatever the load, and so defends nothing.
type Shedder struct {
	Share  float64
	InTurn bool            // by counting, not by chance
	From   time.Duration   // it begins then
	Until  time.Duration   // and ends then, if ever
	As     history.Outcome // Rejected by default
	Takes  time.Duration
}

func (s *server) shedder(shed Shedder, next part) part {
	var owed float64
	return func(j *job) {
		chosen := shed.Share > 0 && s.random.Float64() < shed.Share
		if shed.InTurn {
			owed += shed.Share
			if chosen = owed >= 1-1e-9; chosen {
				owed--
			}
		}
		if !chosen || s.now() < shed.From || shed.Until > 0 && s.now() >= shed.Until {
			next(j)
			return
		}
		s.after(shed.Takes, func() { j.reply(cmp.Or(shed.As, history.Rejected)) })
	}
}

// Limiter is a limit on rate: a token bucket, unless it has a window.
type Limiter struct {
	Rate      float64
	Burst     float64       // the bucket's size, 1 or more
	Delays    bool          // it lets a burst through at its rate, not at once
	Undelayed float64       // but for so many
	Window    time.Duration // it admits so many in a window, which the first of them opens
	CountsAll bool          // the window slides, and rejected requests count too
}

func (s *server) limiter(l Limiter, next part) part {
	if l.Rate == 0 {
		return next
	}
	tokens, filled := l.Burst, time.Duration(0)
	var arrivals []time.Duration
	return func(j *job) {
		switch now := s.now(); {
		case l.CountsAll:
			for arrivals = append(arrivals, now); arrivals[0] <= now-l.Window; {
				arrivals = arrivals[1:]
			}
			tokens = l.Rate*l.Window.Seconds() - float64(len(arrivals)-1)
		case l.Window == 0:
			tokens, filled = min(tokens+l.Rate*(now-filled).Seconds(), l.Burst), now
		case now >= filled:
			tokens, filled = math.Round(l.Rate*l.Window.Seconds()), now+l.Window
		}
		if tokens < 1-1e-9 {
			s.turnAway(j, history.Rejected)
			return
		}
		if tokens--; l.Delays {
			s.after(seconds(max(l.Burst-1-tokens-l.Undelayed, 0)/l.Rate), func() { next(j) })
			return
		}
		next(j)
	}
}
