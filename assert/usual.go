package assert

import (
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
)

// usual is how a service uses a dependency when all is well.
type usual struct {
	calls     float64 // for each request
	perSecond float64 // 0 if no earlier phase showed it, and the rest is assumed
	ok        float64
	slow      time.Duration
}

func (s scope) usual(proxy string) usual {
	for i := range s.index {
		if calm := s.at(i); !calm.under(proxy) && calm.phase().Began() && s.proxy(proxy).HTTP {
			calls := calm.calls(proxy)
			if load, ok := calls.Stretch.Load(), calm.tally(history.OK); calls.PerRequest(load) > 0 {
				return usual{calls.PerRequest(load), calls.Begun(load).Mean() / calm.phase().Width.Seconds(), queueing.Ratio(ok.Count, calm.tally().Count), ok.Net.Percentile(90)}
			}
		}
	}
	if s.request == "" {
		return usual{calls: 1 / float64(max(len(s.run.Requests), 1)), ok: 1}
	}
	return usual{calls: 1, ok: 1}
}
