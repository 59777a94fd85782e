package runner

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"sync/atomic"
	"time"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/faults"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/plan"
	"github.com/overload/overload/internal/service"
)

// A service that names no ready address may still be opening the target's port.
const lateStart = 5 * time.Second

// stage is all that one variant runs on.
type stage struct {
	*runner
	plan      *plan.Plan
	variant   plan.Variant
	direct    attack.Config // goes round the proxy in front of the target
	run       *history.Run
	recorder  *history.Recorder
	proxies   map[string]*faults.Proxy
	services  []*atomic.Pointer[instance] // a signal can have one started again
	authority authority

	stopRenewing func() // nil before the setup
}

func newStage(r *runner, p *plan.Plan, variant plan.Variant) *stage {
	s := &stage{runner: r, plan: p, variant: variant, direct: p.Config, run: p.Skeleton(variant), proxies: map[string]*faults.Proxy{}}
	s.run.Seed, s.direct.Seed = r.Seed, r.Seed
	s.direct.ProxyHops, s.direct.Sequence = len(p.Proxies), r.Sequence
	s.recorder = history.NewRecorder(s.run)
	return s
}

// say shows a line of progress.
func (s *stage) say(format string, args ...any) {
	s.Progress.Printf("%s", s.plan.Redact(fmt.Sprintf(format, args...)))
}

// setUp does all that comes before the clock starts.
func (s *stage) setUp(ctx context.Context, first bool) error {
	// Proxies come first: a service may call its dependency as it starts.
	if err := s.listen(); err != nil {
		return err
	}
	outlivesUs := first && len(s.variants) > 1 && (len(s.plan.Services) == 0 || s.reach(ctx) == nil)
	for _, config := range s.plan.Services {
		started, err := service.Start(ctx, routeReady(config, s.direct))
		if err != nil {
			return err
		}
		slot := new(atomic.Pointer[instance])
		slot.Store(&instance{Service: started})
		s.services = append(s.services, slot)
	}
	err := s.awaitTarget(ctx)
	if err == nil {
		err = s.runSetup(ctx)
	}
	if err == nil {
		err = s.findMethods(ctx)
	}
	if err == nil && first {
		err = s.calibrate(ctx, outlivesUs)
	} else if err == nil {
		err = s.settle(ctx)
	}
	if err != nil {
		return fmt.Errorf("%w%s", err, s.lastWords())
	}
	return nil
}

func (s *stage) listen() error {
	for _, proxy := range s.plan.Proxies {
		config := faults.Config{
			Listen: proxy.Listen, Upstream: proxy.Upstream, HTTP: proxy.HTTP, Correlate: proxy.Correlate, UpstreamTLS: proxy.UpstreamTLS,
			Uncounted: proxy.Uncounted,
			Seed:      seedFor(s.Seed, proxy.Name), // with one seed, two proxies would pick the same calls for their shares
			Recorder:  s.recorder.Proxy(proxy.Name),
			Warn:      func(message string) { s.say("warning: proxy %s: %s", proxy.Name, message) },
		}
		if err := s.authority.create(proxy.CAFile); err != nil {
			return err
		}
		if proxy.TLS {
			config.Authority = s.authority.Authority
		}
		listening, err := faults.Listen(config)
		if err != nil {
			return fmt.Errorf("proxy %s: %w", proxy.Name, err)
		}
		s.proxies[proxy.Name] = listening
	}
	return nil
}

// seedFor gives a part of the run a seed of its own.
func seedFor(seed uint64, name string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return seed ^ hash.Sum64()
}

func (s *stage) reach(ctx context.Context) error {
	attacker, err := attack.New(ctx, s.direct, nil)
	if err != nil {
		return err
	}
	defer attacker.Close()
	return attacker.Reach(ctx)
}

// findMethods asks for gRPC methods once a login is there, and round any proxy. The plan's Proto keeps the answers.
func (s *stage) findMethods(ctx context.Context) error {
	if !slices.ContainsFunc(s.direct.Requests, attack.Request.CallsGRPC) {
		return nil
	}
	attacker, err := attack.New(ctx, s.direct, s.recorder)
	if err == nil {
		attacker.Close()
	}
	return err
}

func (s *stage) awaitTarget(ctx context.Context) error {
	unwatched := slices.ContainsFunc(s.plan.Services, func(c service.Config) bool { return c.Ready == "" })
	for deadline := time.Now().Add(lateStart); ; time.Sleep(20 * time.Millisecond) {
		err := s.reach(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if at := slices.IndexFunc(s.running(), exited); at >= 0 {
			return fmt.Errorf("service %s ended (%s) before the run began", s.running()[at].Name, s.running()[at].Status())
		}
		if err == nil || !unwatched || time.Now().After(deadline) {
			return err
		}
	}
}

// lastWords is what the services wrote, to end an error with: those that have exited, or else all.
func (s *stage) lastWords() string {
	anyExited := slices.ContainsFunc(s.running(), exited)
	var text string
	for _, started := range s.running() {
		if exited(started) || !anyExited {
			text += "\nService " + started.Name + ". " + started.LastOutput()
		}
	}
	return text
}

func (s *stage) showExits(run *history.Run) {
	for _, started := range s.running() {
		if slices.ContainsFunc(run.Exits, func(e history.Exit) bool { return e.Service == started.Name }) {
			s.say("Service %s ended (%s) during the run. %s", started.Name, started.Status(), started.LastOutput())
		}
	}
}

// takeDown closes the proxies first, which frees a service that is stuck on a fault to stop.
func (s *stage) takeDown() {
	if s.stopRenewing != nil {
		s.stopRenewing()
	}
	var errs []error
	for _, proxy := range s.proxies {
		errs = append(errs, proxy.Close())
	}
	if err := errors.Join(errs...); err != nil {
		s.say("warning: %v", err)
	}
	for _, started := range slices.Backward(s.running()) {
		s.stop(started.Service)
	}
	s.authority.remove()
	s.proxies, s.services = nil, nil
}

// stop gives little grace to a service that has twice made no use of it.
func (s *stage) stop(started *service.Service) {
	grace := service.Grace
	if s.Kills[started.Name] >= 2 {
		grace /= 10
	}
	if !started.StopWithin(grace) {
		delete(s.Kills, started.Name)
	} else if s.Kills != nil {
		s.Kills[started.Name]++
	}
}
