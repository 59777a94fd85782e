// Command probegrid measures how well `overload probe` reads a grid of `overload lab`
// services, on real sockets, and whether a saved plan holds. It prints Markdown,
// and exits 1 if anything missed. Run it on a quiet machine:
//
//	go run ./ci/probegrid
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
)

func main() {
	part := flag.String("part", "all", "what to measure: grid, plan or all")
	every := flag.Int("every", 1, "probe only one setting of the grid in `N`")
	runs := flag.Int("runs", 10, "run the saved plan `N` times")
	keep := flag.String("keep", "", "keep the history of each probe in this `FOLDER`, for overload report")
	flag.Parse()
	if *part != "all" && *part != "grid" && *part != "plan" || *every < 1 || *runs < 1 || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := measure(*part, *keep, *every, *runs); err != nil {
		fmt.Fprintln(os.Stderr, "probegrid:", err)
		os.Exit(1)
	}
}

func measure(part, keep string, every, runs int) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "probegrid")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	keep = cmp.Or(keep, dir)
	if err := os.MkdirAll(keep, 0o750); err != nil {
		return err
	}
	tool := overload(filepath.Join(dir, "overload.exe")) // Windows needs the suffix, and others do not mind it
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", string(tool), "github.com/overload/overload/cmd/overload").CombinedOutput(); err != nil {
		return fmt.Errorf("build: %w\n%s", err, out)
	}

	// The plan's runs are light and mostly wait, so they go on beside the grid.
	var saved savedPlan
	planned := make(chan error, 1)
	go func() {
		if part == "grid" {
			planned <- nil
			return
		}
		planned <- saved.measure(ctx, tool, filepath.Join(dir, "saved.yaml"), runs)
	}()
	var gridErr error
	if part != "plan" {
		gridErr = printGrid(probeAll(ctx, tool, keep, settings(every)))
	}
	planErr := <-planned
	if part != "grid" && planErr == nil {
		planErr = saved.print()
	}
	return errors.Join(ctx.Err(), gridErr, planErr)
}
