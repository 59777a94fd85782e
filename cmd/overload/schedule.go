package main

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/batch"
	"github.com/overload/overload/internal/report"
	"github.com/overload/overload/internal/runner"
	"github.com/overload/overload/internal/units"
)

const (
	maxShards = 10_000
	// A start further off than these is a mistake, most likely in its date or its zone.
	longestPast = 50 * time.Minute
	longestWait = 7 * 24 * time.Hour
)

func scheduleFlags() []cli.Flag {
	const category = "Schedule"
	return []cli.Flag{
		&cli.StringFlag{Name: "seed", Category: category, Usage: "draw everything that is random from the seed `N` (default: a new one)"},
		&cli.StringFlag{Name: "shard", Category: category, Usage: "send share `I/N` of the load; needs --start-at and --history"},
		&cli.StringFlag{Name: "start-at", Category: category, Usage: "begin the first phase at `TIME`, in RFC 3339"},
	}
}

func readSchedule(c *cli.Context, jobs []batch.Job) (options runner.Options, err error) {
	options.Seed = batch.RandomSeed()
	if c.IsSet("start-at") {
		if options.StartAt, err = parseStart(c.String("start-at"), time.Now()); err != nil {
			return options, usagef("--start-at: %w", err)
		}
	}
	if c.IsSet("shard") {
		if options.Shard, err = parseShard(c.String("shard")); err == nil {
			err = checkShard(c, jobs)
		}
		if err != nil {
			return options, usagef("--shard: %w", err)
		}
		options.Seed = uint64(options.StartAt.Unix()) // the same for every shard
	}
	if c.IsSet("seed") {
		if options.Seed, err = strconv.ParseUint(strings.TrimSpace(c.String("seed")), 10, 64); err != nil {
			return options, usagef("--seed: %q is not a whole number, such as 7", c.String("seed"))
		}
	}
	return options, nil
}

func parseStart(text string, now time.Time) (time.Time, error) {
	// RFC 3339 allows lower case, and a space for the T.
	start, err := time.Parse(time.RFC3339, strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1))
	switch {
	case err != nil:
		return start, fmt.Errorf("%q is not a time with a zone, such as %s", text, now.Add(time.Minute).UTC().Format(time.RFC3339))
	case now.Sub(start) > longestPast || start.Sub(now) > longestWait:
		return start, fmt.Errorf("%s is long past or over a week away: it is %s now", text, now.UTC().Format(time.RFC3339))
	}
	return start, nil
}

func parseShard(text string) (attack.Shard, error) {
	before, after, _ := strings.Cut(text, "/")
	index, indexErr := units.ParseCount(before)
	of, ofErr := units.ParseCount(after)
	switch {
	case indexErr != nil || ofErr != nil:
		return attack.Shard{}, fmt.Errorf("%q is not a share such as 2/8", text)
	case index < 1 || index > of || of > maxShards:
		return attack.Shard{}, fmt.Errorf("there is no shard %s: they count from 1 to their number, which is at most %s", text, units.Count(maxShards))
	}
	return attack.Shard{Index: index, Of: of}, nil
}

func checkShard(c *cli.Context, jobs []batch.Job) error {
	if len(jobs) > 1 {
		return errors.New("one start suits one plan: shard each on its own")
	}
	if err := runner.Shardable(jobs[0].Plan); err != nil {
		return fmt.Errorf("the plan %s cannot be sharded:\n  %s", jobs[0].Plan.Name, strings.ReplaceAll(err.Error(), "\n", "\n  "))
	}
	if !c.IsSet("start-at") {
		return errors.New("shards must begin together: give each the same --start-at")
	}
	if !c.IsSet("history") {
		return errors.New("a shard's result is its history: add --history FILE, and give every shard's file to `overload report`")
	}
	for _, flag := range outputFlags() {
		if name := flag.Names()[0]; c.IsSet(name) && formats[name] != nil {
			return fmt.Errorf("one shard has no verdict to write: give --%s to `overload report`, with every shard's history", name)
		}
	}
	return nil
}

// concludeShard gives no verdict: a shard's job is to deliver its share and write its history.
func concludeShard(out *outputs, run *history.Run, stderr io.Writer) error {
	runs := []*history.Run{run}
	if err := out.publish(report.Unjudged(runs), runs); err != nil {
		return err
	}
	for _, phase := range run.Phases {
		if unsent := phase.Tally("", history.Unsent).Count; unsent*100 > phase.Scheduled() {
			fmt.Fprintf(stderr, "overload: this shard did not deliver its share: %s of %s requests in %s were unsent, and it began %s after --start-at\n",
				units.Count(unsent), units.Count(phase.Scheduled()), phase.Name, units.Duration(run.Shards.Late))
			return &exitError{code: exitInconclusive}
		}
	}
	return nil
}
