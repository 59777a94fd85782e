package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/units"
)

const (
	restSamples = 5 // of each request
	restKinds   = 10
	restGap     = 10 * time.Millisecond
	settlePause = 250 * time.Millisecond
	leastSettle = 10 * time.Second
)

// rest is how a target answers requests that come one at a time.
type rest struct{ requests []answers }

type answers struct {
	ok     int
	median time.Duration
}

// like reports whether the target is no worse than it was. The allowance is for a noisy machine: a backlog costs far more.
func (now *rest) like(first *rest) bool {
	return slices.EqualFunc(now.requests, first.requests, func(now, first answers) bool {
		return now.ok >= first.ok && now.median <= 2*first.median+20*time.Millisecond
	})
}

// sampleRest sends a few of each of the first requests, one at a time and round any fault.
func (s *stage) sampleRest(ctx context.Context) (*rest, error) {
	sample := new(rest)
	for _, request := range s.direct.Requests[:min(len(s.direct.Requests), restKinds)] {
		got, err := s.sampleRequest(ctx, request)
		if err != nil {
			return nil, err
		}
		sample.requests = append(sample.requests, got)
	}
	return sample, nil
}

func (s *stage) sampleRequest(ctx context.Context, request attack.Request) (answers, error) {
	var got answers
	var latencies []time.Duration
	timedOut := false
	request.Retry = attack.Retry{}
	config := s.direct
	config.Requests = []attack.Request{request}
	config.Observe = func(a attack.Attempt) {
		if a.Outcome == history.OK {
			got.ok++
		}
		timedOut = a.Outcome == history.Timeout
		latencies = append(latencies, a.End.Sub(a.Due))
	}
	recorder := history.NewRecorder(&history.Run{Phases: []*history.Phase{{}}})
	attacker, err := attack.New(ctx, config, recorder)
	if err != nil {
		return got, err
	}
	defer attacker.Close()
	phase := recorder.Begin(time.Now())
	for i := 0; i < restSamples && !timedOut; i++ {
		if err := attacker.Send(ctx, phase, time.Now(), attack.Load{Burst: 1, Duration: restGap}); err != nil {
			return answers{}, err
		}
		if attacker.Drain(ctx); ctx.Err() != nil {
			return answers{}, ctx.Err()
		}
	}
	slices.Sort(latencies)
	got.median = latencies[len(latencies)/2]
	return got, nil
}

// patience is how long a target may take to get over the variant before.
func (s *stage) patience() time.Duration { return max(leastSettle, 2*s.run.TimeoutOf("")) }

// settle waits until a target that we cannot restart has got over the variant before.
func (s *stage) settle(ctx context.Context) error {
	if s.atRest == nil {
		return nil
	}
	patience := s.patience()
	deadline := time.Now().Add(patience)
	for first := true; ; first = false {
		now, err := s.sampleRest(ctx)
		if err != nil || now.like(s.atRest) {
			return err
		}
		if time.Now().After(deadline) {
			s.run.Doubts = append(s.run.Doubts, fmt.Sprintf(
				"%s after the variant before, the target still answered worse than at first, so this one did not start level: list it under services to have it restarted, or run each variant with --only",
				units.Duration(patience)))
			return nil
		}
		if first {
			s.say("waiting up to %s for the target to settle", units.Duration(patience))
		}
		if !pause(ctx, settlePause) {
			return ctx.Err()
		}
	}
}
