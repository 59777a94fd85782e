//go:build linux

// Command attack measures `overload attack` against wrk, h2load, grpc-go and vegeta. Each
// runs pinned to one core, against a server on another. Run it from the repository, on a
// quiet machine:
//
//	go run ./ci/bench/attack [-only http1,http2,grpc,pacing,filled]
//
// It exits 1 if a target is missed, and 2 if it could not measure. It needs nginx, wrk and h2load.
package main

import (
	"errors"
	"flag"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/overload/overload/ci/internal/bench"
	"github.com/overload/overload/internal/testserver"
)

// Children take their core from the thread that starts them.
func init() { runtime.LockOSThread() }

// rig is what the parts share.
type rig struct {
	bench.Bench
	url, h2cURL          string // of nginx
	step                 time.Duration
	loadCore, serverCore int
}

// reply differs each time, in a header and in the body, as a real service's does.
const reply = `default_type application/json;
	location / { add_header X-Request-Id $request_id; return 200 '{"id": "$request_id"}'; }`

func main() {
	bench.PlayVegeta()
	if len(os.Args) > 1 && os.Args[1] == grpcCommand {
		runGRPC(os.Args[2:])
		return
	}
	b := &rig{}
	flag.DurationVar(&b.step, "step", 2*time.Second, "the length of one measurement")
	b.Main(b.setUp, []bench.Part{
		{Name: "http1", Run: b.http1}, {Name: "http2", Run: b.http2}, {Name: "grpc", Run: b.grpc},
		{Name: "pacing", Run: b.pacing}, {Name: "filled", Run: b.filled},
	}...)
}

func (b *rig) setUp() (err error) {
	if b.loadCore, b.serverCore, err = bench.Cores(); err != nil {
		return err
	}
	if err := bench.Pin(os.Getpid(), b.serverCore); err != nil {
		return err
	}
	nginx, err := testserver.Nginx(`server { listen ${addr} backlog=4096; ` + reply + ` location = /login { add_header Token ` + token + `; return 204; } }`).Start()
	if err != nil {
		return err
	}
	b.Defer(nginx.Stop)
	h2c, err := testserver.Nginx(`server { listen ${addr} http2; ` + reply + ` }`).Start()
	if err != nil {
		return err
	}
	b.Defer(h2c.Stop)
	b.url, b.h2cURL = nginx.URL+"/", h2c.URL+"/"
	return nil
}

// measure runs a command on the load's core.
func (b *rig) measure(name string, args ...string) (bench.Usage, error) {
	there := moveThread(b.loadCore)
	p, err := bench.Start(name, args...)
	if err = errors.Join(there, err, moveThread(b.serverCore)); err != nil {
		return bench.Usage{}, err
	}
	return p.Finish()
}

func moveThread(core int) error {
	var set unix.CPUSet
	set.Set(core)
	return unix.SchedSetaffinity(0, &set)
}
