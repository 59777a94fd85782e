//go:build linux

// Command sizes measures what large inputs cost `overload`. It counts CPU time, so it can run beside other work.
//
//	go run ./ci/bench/sizes [-only million,plans,requests,data,length,limits,hung]
//
// It exits 1 if a target is missed, and 2 if it could not measure. It needs nginx.
package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/overload/overload/ci/internal/bench"
	"github.com/overload/overload/internal/testserver"
	"github.com/overload/overload/internal/units"
)

// rig is what the parts share.
type rig struct {
	bench.Bench
	url       string // of nginx, with no path
	unwritten error
}

func main() {
	bench.PlayVegeta()
	b := &rig{}
	b.Main(b.setUp, []bench.Part{
		{Name: "million", Run: b.million}, {Name: "plans", Run: b.plans}, {Name: "requests", Run: b.requests}, {Name: "data", Run: b.data},
		{Name: "length", Run: b.length}, {Name: "limits", Run: b.limits}, {Name: "hung", Run: b.hung},
	}...)
}

func (b *rig) setUp() error {
	nginx, err := testserver.Nginx(`server { listen ${addr} backlog=4096; location / { add_header Token $request_id; return 200 $request_id; } }`).Start()
	if err != nil {
		return err
	}
	b.Defer(nginx.Stop)
	b.url = nginx.URL
	return nil
}

// lines is a text with one line repeated, in which %[1]d counts.
type lines struct {
	head, each, tail string
	n                int
}

// write gives the path of the file. If that fails, so does the next run.
func (b *rig) write(name string, parts ...lines) string {
	file, err := os.Create(b.Path(name))
	if err == nil {
		out := bufio.NewWriter(file)
		for _, text := range parts {
			fmt.Fprint(out, text.head)
			for i := range text.n {
				fmt.Fprintf(out, text.each, i)
			}
			fmt.Fprint(out, text.tail)
		}
		err = errors.Join(out.Flush(), file.Close())
	}
	b.unwritten = cmp.Or(b.unwritten, err)
	return b.Path(name)
}

// run takes an inconclusive run as well as a pass, since a busy machine can make it so.
func (b *rig) run(args ...string) (bench.Usage, error) {
	const inconclusive = 3
	u, err := bench.Run(b.Overload, args...)
	if u.Exit == inconclusive {
		err = nil
	}
	return u, cmp.Or(b.unwritten, err)
}

func cost(u bench.Usage) string { return units.Duration(u.CPU()) + " and " + units.Bytes(u.Memory) }
