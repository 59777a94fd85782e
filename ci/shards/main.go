//go:build linux

// Command shards sends one plan from three hosts, which are network namespaces
// of its own making. Each logs in first, and their clocks are up to 80ms apart.
//
//	sudo go run ./ci/shards [-only bounded,unbounded,killed,evicted,stalled]
//
// It exits 1 if a result is wrong, and 2 if it could not run. It needs iproute2.
package main

import (
	"errors"
	"syscall"
	"time"

	"github.com/overload/overload/ci/internal/bench"
)

const killed = -1 // in place of an exit code

type rig struct{ bench.Bench }

func main() {
	b := &rig{}
	b.Main(b.makeHosts, []bench.Part{
		{Name: "bounded", Run: func() error { return b.whole(10, "pass") }},
		{Name: "unbounded", Run: func() error { return b.whole(planned, "fail") }},
		{Name: "killed", Run: func() error { return b.oneDies(syscall.SIGKILL, killed) }},
		{Name: "evicted", Run: func() error { return b.oneDies(syscall.SIGTERM, 143) }},
		{Name: "stalled", Run: b.stalled},
	}...)
}

func (b *rig) whole(slots int, want string) error {
	r, err := b.run(slots, nil)
	if err != nil {
		return err
	}
	merged, err := b.report(r.histories...)
	if err != nil {
		return err
	}
	logins, once, strange := r.counts()
	b.Target(logins == shards && strange == 0, "%d hosts logged in, and %d requests had a token that was not their host's (target: %d and 0)", logins, strange, shards)
	scheduled := merged.Get("phases.0.scheduled").Int() + merged.Get("phases.1.scheduled").Int()
	b.Target(once == planned && scheduled == planned, "%d requests arrived exactly once, and the report has %d (target: %d)", once, scheduled, planned)
	verdict := merged.Get("verdict").Str
	b.Target(verdict == want && r.exits == [shards]int{}, "the shards exit with %v, and the verdict is %s (target: all 0, and %s)", r.exits, verdict, want)
	return nil
}

func (b *rig) oneDies(signal syscall.Signal, exit int) error {
	r, err := b.run(10, func(all []*bench.Process) error { return all[shards-1].Process.Signal(signal) })
	if err != nil {
		return err
	}
	if exit == killed {
		r.histories = r.histories[:shards-1]
	}
	merged, err := b.report(r.histories...)
	if err != nil {
		return err
	}
	verdict, want := merged.Get("verdict").Str, [shards]int{shards - 1: exit}
	b.Target(verdict == "inconclusive" && r.exits == want, "the shards exit with %v, and the verdict is %s (target: %v, and inconclusive)", r.exits, verdict, want)
	return nil
}

func (b *rig) stalled() error {
	const stall = length / 2
	r, err := b.run(10, func(all []*bench.Process) (err error) {
		for _, p := range all {
			err = errors.Join(err, p.Process.Signal(syscall.SIGSTOP))
			time.AfterFunc(stall, func() { _ = p.Process.Signal(syscall.SIGCONT) })
		}
		return err
	})
	if err != nil {
		return err
	}
	merged, err := b.report(r.histories...)
	if err != nil {
		return err
	}
	stalled, lasted, verdict := merged.Get("stalled_ms").Int(), merged.Get("duration_ms").Int(), merged.Get("verdict").Str
	b.Target(stalled >= stall.Milliseconds() && stalled <= lasted, "with every shard stopped for %v, the report has %dms of stalls in a run of %dms (target: between the two)", stall, stalled, lasted)
	b.Target(verdict == "inconclusive", "the verdict is %s (target: inconclusive)", verdict)
	return nil
}
