//go:build linux

// Command proxy measures `overload proxy` beside toxiproxy and HAProxy in tcp mode, and beside HAProxy in HTTP/2.
//
//	go run ./ci/bench/proxy [-part requests|bulk|memory|latency|http2]
//
// Each proxy gets one core, and nginx and the load share another. That side
// saturates first, so proxies are compared by their own CPU time. It exits 1 if
// a target is missed. It needs nginx, haproxy, h2load and taskset.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/overload/overload/internal/testserver"
)

type bench struct {
	rounds      int
	duration    time.Duration
	connections int

	dir        string // holds the built programs
	upstream   string
	readsHTTP2 bool // the proxies do; otherwise they pass tcp
	core       int  // the proxies'
	missed     []string
}

func main() {
	b := &bench{}
	part := flag.String("part", "", "run only `NAME`: requests, bulk, memory, latency or http2")
	flag.IntVar(&b.rounds, "rounds", 5, "turns that each proxy takes; the median counts")
	flag.DurationVar(&b.duration, "duration", 2*time.Second, "length of one turn")
	flag.IntVar(&b.connections, "connections", 3000, "connections held open to measure memory, up to 4000")
	flag.Parse()
	if err := b.run(*part); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(only string) (err error) {
	names := []string{"requests", "bulk", "memory", "latency", "http2"}
	parts := []func() error{b.requests, b.bulk, b.memory, b.latency, b.http2}
	if only != "" && !slices.Contains(names, only) {
		return fmt.Errorf("unknown part %q: use one of %s", only, strings.Join(names, ", "))
	}
	if b.rounds < 1 || b.duration <= 0 || b.connections < 1 || b.connections > 4000 {
		return errors.New("-rounds, -duration and -connections must be above 0, and -connections at most 4000")
	}
	if b.dir, err = os.MkdirTemp("", "overload-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if err := errors.Join(b.build(), os.WriteFile(filepath.Join(b.dir, "large"), make([]byte, 64<<20), 0o600)); err != nil {
		return err
	}
	if err := b.divideCores(); err != nil {
		return err
	}
	nginx, err := testserver.Nginx(fmt.Sprintf(`server {
		listen ${addr} backlog=4096;
		location = /small { return 200 hello; }
		location = /large { root %s; sendfile on; }
	}`, b.dir)).Start()
	if err != nil {
		return err
	}
	defer nginx.Stop()
	b.upstream = nginx.Addr
	for i, name := range names {
		if only == "" || only == name {
			if err := parts[i](); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	if len(b.missed) > 0 {
		return errors.New("missed: " + strings.Join(b.missed, "; "))
	}
	return nil
}

func (b *bench) target(met bool, text string) {
	verdict := "met"
	if !met {
		verdict, b.missed = "MISSED", append(b.missed, text)
	}
	fmt.Printf("  target %s: %s\n", verdict, text)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}
