package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/overload/overload/internal/lab"
	"github.com/overload/overload/internal/units"
)

const labDependencyCategory = "Calls to a dependency"

func labFlags() []cli.Flag {
	const work, queue, calls = "Work", "Queue", labDependencyCategory
	text := func(category, name, value, usage string) cli.Flag {
		return &cli.StringFlag{Category: category, Name: name, Value: value, DefaultText: value, Usage: usage}
	}
	toggle := func(category, name, usage string) cli.Flag {
		return &cli.BoolFlag{Category: category, Name: name, Usage: usage, DisableDefaultText: true}
	}
	return []cli.Flag{
		text("", "listen", "127.0.0.1:8080", "listen on `ADDR`"),
		text("", "drain", "none", "at TERM or INT, finish the requests in flight for up to `DURATION`"),

		text(work, "workers", "1", "work on `N` requests at once"),
		text(work, "service-time", "10ms", "the mean `DURATION` of a request's work"),
		text(work, "distribution", "fixed", "the `KIND` of service times: fixed, exponential or lognormal"),
		text(work, "seed", "1", "draw service times and shedding from seed `N`"),
		text(work, "events", "10", "spread `N` events over the service time of a stream"),

		text(queue, "queue", "unbounded", "let `N` requests wait; 0 is no queue"),
		text(queue, "when-full", "reject", "`WHAT` a full queue does: reject, wait, or a duration to wait before rejecting"),
		toggle(queue, "newest-first", "serve the request that came last"),
		text(queue, "shed", "0%", "reject this `SHARE` of requests at random"),
		toggle(queue, "skip-abandoned", "drop a waiting request once its caller has gone"),
		text(queue, "priority", "", "put requests that have this `HEADER` at the head of the queue, however full"),
		text(queue, "tenant", "", "let each value of this `HEADER` take half of the workers and slots"),
		toggle(queue, "queue-health", "serve /healthz through the queue"),
		text(queue, "leaks", "0", "lose a worker whenever a caller leaves during its work, up to `N` of them"),
		text(queue, "outage", "none", "reject everything for `DURATION`, two seconds after the first request"),
		toggle(queue, "async", "answer 202 as soon as the request has a slot"),
		toggle(queue, "errors-in-stream", "answer /stream with 200 at once, and reject with an error event"),

		text(calls, "dependency", "", "the `URL` that /call gets"),
		text(calls, "connect-timeout", "none", "give up connecting after `DURATION`"),
		text(calls, "response-timeout", "none", "give up on the reply `DURATION` after connecting"),
		toggle(calls, "only-headers", "end the response timeout when the headers arrive"),
		toggle(calls, "cancel-calls", "end a call when its caller leaves"),
		text(calls, "attempts", "1", "try a call up to `N` times"),
		text(calls, "backoff", "none", "wait `DURATION` before the second attempt, and twice as long before each next"),
		toggle(calls, "jitter", "spread each backoff by half its length either way"),
		toggle(calls, "retry-after", "wait for as long as a reply's Retry-After asks"),
		text(calls, "retry-budget", "none", "retry only this `SHARE` of calls"),
		text(calls, "correlate", "X-Request-Id", "pass this `HEADER` on"),
		text(calls, "breaker", "none", "after five failures in a row, stop calling for `DURATION`"),
		text(calls, "trials", "1", "let `N` calls through a half-open breaker"),
		text(calls, "max-calls", "none", "make at most `N` calls at once, and fail the rest"),
		toggle(calls, "fallback", "answer 200 with the body \"fallback\" when the call fails"),
	}
}

func readLabConfig(c *cli.Context) (lab.Config, error) {
	r := &labReader{c: c}
	orNone := map[string]time.Duration{"none": 0}
	config := lab.Config{
		Workers:      readLabFlag(r, "workers", parseAtLeastOne, nil),
		ServiceTime:  readLabFlag(r, "service-time", units.ParseDuration, nil),
		Distribution: lab.Distribution(r.word("distribution")),
		Seed:         uint64(readLabFlag(r, "seed", units.ParseCount, nil)),

		Queue:         readLabFlag(r, "queue", units.ParseCount, map[string]int{"unbounded": lab.Unbounded}),
		WhenFull:      readLabFlag(r, "when-full", units.ParseDuration, map[string]time.Duration{"reject": lab.Reject, "wait": lab.Wait}),
		NewestFirst:   c.Bool("newest-first"),
		Shed:          readLabFlag(r, "shed", units.ParseShare, nil),
		SkipAbandoned: c.Bool("skip-abandoned"),
		Async:         c.Bool("async"),

		Priority:    r.word("priority"),
		Tenant:      r.word("tenant"),
		QueueHealth: c.Bool("queue-health"),
		Leaks:       readLabFlag(r, "leaks", units.ParseCount, nil),
		Outage:      readLabFlag(r, "outage", units.ParseDuration, orNone),

		ErrorsInStream: c.Bool("errors-in-stream"),

		Dependency: lab.Dependency{
			URL:             strings.TrimSpace(c.String("dependency")),
			ConnectTimeout:  readLabFlag(r, "connect-timeout", units.ParseDuration, orNone),
			ResponseTimeout: readLabFlag(r, "response-timeout", units.ParseDuration, orNone),
			OnlyHeaders:     c.Bool("only-headers"),
			Cancels:         c.Bool("cancel-calls"),
			RetryAfter:      c.Bool("retry-after"),
			Budget:          readLabFlag(r, "retry-budget", units.ParseShare, map[string]float64{"none": 0}),
			Trials:          readLabFlag(r, "trials", parseAtLeastOne, nil),
			Attempts:        readLabFlag(r, "attempts", parseAtLeastOne, nil),
			Backoff:         readLabFlag(r, "backoff", units.ParseDuration, orNone),
			Jitter:          c.Bool("jitter"),
			Correlate:       r.word("correlate"),
			Breaker:         readLabFlag(r, "breaker", units.ParseDuration, orNone),
			MaxCalls:        readLabFlag(r, "max-calls", parseAtLeastOne, map[string]int{"none": 0}),
			Fallback:        c.Bool("fallback"),
		},
	}
	if c.IsSet("events") {
		config.Events = readLabFlag(r, "events", parseAtLeastOne, nil)
	}
	if r.err != nil {
		return config, r.err
	}
	return config, idleLabFlag(c, config)
}

// idleLabFlag finds a flag that would do nothing: its user believes that a defence is on.
func idleLabFlag(c *cli.Context, config lab.Config) error {
	for _, flag := range c.Command.Flags {
		grouped, ok := flag.(cli.CategorizableFlag)
		name := flag.Names()[0]
		if ok && grouped.GetCategory() == labDependencyCategory && c.IsSet(name) && config.Dependency.URL == "" {
			return fmt.Errorf("--%s needs a URL to call: give one with --dependency", name)
		}
	}
	if config.Queue == lab.Unbounded && config.WhenFull != lab.Reject && config.WhenFull != lab.Wait {
		return errors.New("an unbounded queue is never full, so --when-full would reject nothing: add --queue 0")
	}
	return nil
}

// labReader keeps the first error, so that the flags read as one table.
type labReader struct {
	c   *cli.Context
	err error
}

func (r *labReader) word(flag string) string {
	return strings.ToLower(strings.TrimSpace(r.c.String(flag)))
}

// readLabFlag reads a flag that is one of the words, or else a quantity.
func readLabFlag[T int | float64 | time.Duration](r *labReader, flag string, parse func(string) (T, error), words map[string]T) T {
	if value, ok := words[r.word(flag)]; ok {
		return value
	}
	value, err := parse(r.c.String(flag))
	if err != nil && r.err == nil {
		r.err = fmt.Errorf("--%s: %w", flag, err)
		if len(words) > 0 {
			r.err = fmt.Errorf("%w; it also takes %s", r.err, strings.Join(slices.Sorted(maps.Keys(words)), " or "))
		}
	}
	return value
}

func parseAtLeastOne(text string) (int, error) {
	n, err := units.ParseCount(text)
	if err == nil && n == 0 {
		err = errors.New("0 is too few: the least is 1")
	}
	return n, err
}
