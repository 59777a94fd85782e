//go:build linux

// Command attack measures `overload attack` against wrk, h2load, grpc-go and vegeta. Each
// runs pinned to one core, against a server on another. Run it from the repository, on a
// quiet machine:
//
//	go run ./ci/bench/attack
//
// It exits 1 if a target is missed, and 2 if it could not measure.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/overload/overload/internal/suggest"
	"github.com/overload/overload/internal/testserver"
)

// Children take their core from the thread that starts them.
func init() { runtime.LockOSThread() }

// bench is what the parts share.
type bench struct {
	overload string
	self     string
	dir      string
	url      string // of nginx
	h2cURL   string
	step     time.Duration
	hung     int
	cores    cores
	missed   bool
}

var parts = []struct {
	name string
	run  func(*bench) error
}{
	{"http1", (*bench).http1}, {"http2", (*bench).http2}, {"grpc", (*bench).grpc}, {"pacing", (*bench).pacing},
	{"filled", (*bench).filled}, {"hung", (*bench).hungMemory}, {"length", (*bench).lengthMemory}, {"rows", (*bench).rows},
}

func partNames() (names []string) {
	for _, p := range parts {
		names = append(names, p.name)
	}
	return names
}

// reply differs each time, in a header and in the body, as a real service's does.
const reply = `default_type application/json;
	location / { add_header X-Request-Id $request_id; return 200 '{"id": "$request_id"}'; }`

func main() {
	if len(os.Args) > 1 && os.Args[1] == vegetaCommand {
		runVegeta(os.Args[2:])
		return
	}
	if len(os.Args) > 1 && os.Args[1] == grpcCommand {
		runGRPC(os.Args[2:])
		return
	}
	b := &bench{}
	only := flag.String("only", strings.Join(partNames(), ","), "the `parts` to run")
	flag.StringVar(&b.overload, "overload", "", "the `binary` to measure (default: build it)")
	flag.DurationVar(&b.step, "step", 2*time.Second, "the length of one measurement")
	flag.IntVar(&b.hung, "hung", 10_000, "the `number` of requests to leave hanging")
	flag.Parse()
	if err := b.run(strings.Split(*only, ",")); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if b.missed {
		os.Exit(1)
	}
}

func (b *bench) run(only []string) (err error) {
	for _, name := range only {
		if !slices.Contains(partNames(), name) {
			return suggest.Unknown("part", name, partNames())
		}
	}
	if b.self, err = os.Executable(); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "overload-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if b.overload == "" {
		b.overload = filepath.Join(b.dir, "overload")
		if out, err := exec.Command("go", "build", "-o", b.overload, "github.com/overload/overload/cmd/overload").CombinedOutput(); err != nil {
			return fmt.Errorf("build: %w\n%s", err, out)
		}
	}
	if b.cores, err = chooseCores(); err != nil {
		return err
	}
	if err := pin(b.cores.server); err != nil {
		return err
	}
	nginx, err := testserver.Nginx(`server { listen ${addr} backlog=4096; ` + reply + ` location = /login { add_header Token ` + token + `; return 204; } }`).Start()
	if err != nil {
		return err
	}
	defer nginx.Stop()
	h2c, err := testserver.Nginx(`server { listen ${addr} http2; ` + reply + ` }`).Start()
	if err != nil {
		return err
	}
	defer h2c.Stop()
	b.url, b.h2cURL = nginx.URL+"/", h2c.URL+"/"

	fmt.Printf("%s, %d cores, %s; load on core %d, nginx on core %d\n", processor(), runtime.NumCPU(), runtime.Version(), b.cores.load, b.cores.server)
	for _, p := range parts {
		if slices.Contains(only, p.name) {
			fmt.Printf("\n%s\n", p.name)
			if err := p.run(b); err != nil {
				return fmt.Errorf("%s: %w", p.name, err)
			}
		}
	}
	return nil
}

// target prints a figure beside its target.
func (b *bench) target(met bool, format string, args ...any) {
	word := "met"
	if !met {
		word, b.missed = "MISSED", true
	}
	fmt.Printf("  %-7s %s\n", word, fmt.Sprintf(format, args...))
}

func note(format string, args ...any) { fmt.Printf("          %s\n", fmt.Sprintf(format, args...)) }
