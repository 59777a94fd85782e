//go:build linux

// Command proxy measures `overload proxy` beside toxiproxy and HAProxy in tcp mode, and beside HAProxy in HTTP/2.
//
//	go run ./ci/bench/proxy [-only requests,bulk,memory,latency,http2]
//
// Each proxy gets one core, and nginx and the load share another. That side
// saturates first, so proxies are compared by their own CPU time. It exits 1 if
// a target is missed, and 2 if it could not measure. It needs nginx, haproxy and h2load.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/overload/overload/ci/internal/bench"
	"github.com/overload/overload/internal/testserver"
)

// rig is what the parts share.
type rig struct {
	*bench.Bench
	rounds      int
	duration    time.Duration
	connections int

	toxiproxy  string // its binary
	upstream   string
	readsHTTP2 bool // the proxies do; otherwise they pass tcp
	core       int  // the proxies'
	retaken    int  // turns
}

func main() {
	b := &rig{Bench: new(bench.Bench)}
	flag.IntVar(&b.rounds, "rounds", 5, "turns that each proxy takes; the median counts")
	flag.DurationVar(&b.duration, "duration", 2*time.Second, "length of one turn")
	flag.IntVar(&b.connections, "connections", 3000, "connections held open to measure memory, up to 4000")
	b.Main(b.setUp, []bench.Part{
		{Name: "requests", Run: b.requests}, {Name: "bulk", Run: b.bulk}, {Name: "memory", Run: b.memory},
		{Name: "latency", Run: b.latency}, {Name: "http2", Run: b.http2},
	}...)
}

func (b *rig) setUp() (err error) {
	if b.rounds < 1 || b.duration <= 0 || b.connections < 1 || b.connections > 4000 {
		return errors.New("-rounds, -duration and -connections must be above 0, and -connections at most 4000")
	}
	if b.toxiproxy, err = b.Build("github.com/Shopify/toxiproxy/v2/cmd/server"); err != nil {
		return err
	}
	var other int
	if b.core, other, err = bench.Cores(); err != nil {
		return err
	}
	if err := errors.Join(bench.Pin(os.Getpid(), other), os.WriteFile(b.Path("large"), make([]byte, 64<<20), 0o600)); err != nil {
		return err
	}
	nginx, err := testserver.Nginx(fmt.Sprintf(`server {
		listen ${addr} backlog=4096;
		location = /small { add_header X-Request-Id $request_id; return 200 $request_id; }
		location = /large { root %s; sendfile on; }
	}`, b.Dir)).Start()
	if err != nil {
		return err
	}
	b.Defer(nginx.Stop)
	b.upstream = nginx.Addr
	return nil
}

// atLeast holds our median against a peer's.
func (b *rig) atLeast(least float64, figures map[string][]float64, peer, what string) {
	got := ratio(figures, ours, peer)
	b.Target(got >= least, "%.2fx the %s of %s (target: %vx)", got, what, peer, least)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}
