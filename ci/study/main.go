//go:build unix

// Study measures how often the verdicts are wrong on real sockets, against lab and real
// servers. docs/accuracy.md has its results and what it needs. From the root of the repository:
//
//	(cd ci/study/node && npm ci) && go build ./cmd/overload && go run ./ci/study
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() (err error) {
	var s study
	flag.StringVar(&s.overload, "overload", "./overload", "the program to study")
	flag.IntVar(&s.rounds, "rounds", 2, "runs of each service under each kind of noise; the quiet machine gets twice as many")
	flag.IntVar(&s.parallel, "parallel", 4, "runs at once; a CPU-bound service always runs alone")
	flag.Uint64Var(&s.seed, "seed", 1, "the seed of the first run")
	flag.StringVar(&s.dir, "keep", "", "a `folder` that keeps each run's plan and history")
	only := flag.String("only", "quiet,busy,stopped", "the conditions to run")
	names := flag.String("scenarios", "", "only those whose name in the table matches this `regexp`, in any letter case, as in 'tomcat|php'")
	kept := flag.String("judge", "", "send nothing, and judge again the histories that -keep left in this `folder`")
	flag.Parse()

	if s.parallel < 1 {
		return fmt.Errorf("-parallel %d: give 1 or more", s.parallel)
	}
	if s.names, err = regexp.Compile("(?i)" + *names); err != nil {
		return fmt.Errorf("-scenarios: %w", err)
	}
	for name := range strings.SplitSeq(*only, ",") {
		c := condition(strings.TrimSpace(name))
		if !slices.Contains(allConditions, c) {
			return fmt.Errorf("-only: %q is none of %s", name, allConditions)
		}
		s.conditions = append(s.conditions, c)
	}

	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer cancel()
	var trials []*trial
	if *kept != "" {
		trials, err = s.judgeKept(ctx, *kept)
	} else {
		trials, err = s.run(ctx)
	}
	switch {
	case err != nil:
		return err
	case len(trials) == 0:
		return errors.New("there is no run to judge: check -scenarios, -only, and -rounds or -judge")
	case !summarise(os.Stdout, trials, s.conditions):
		return fmt.Errorf("the study missed its targets: no wrong verdict, and at most %d%% of quiet runs inconclusive", mostInconclusive)
	}
	return nil
}
