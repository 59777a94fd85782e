package main

import (
	"strings"
	"testing"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/overload/overload/internal/lab"
)

func parseLabFlags(flags string) (config lab.Config, err error) {
	command := labCommand()
	command.Action = func(c *cli.Context) (err error) {
		config, err = readLabConfig(c)
		return err
	}
	err = (&cli.App{Commands: []*cli.Command{command}}).Run(strings.Fields("overload lab " + flags))
	return config, err
}

func TestLabFlags(t *testing.T) {
	got, err := parseLabFlags(`--workers 3 --service-time 2.3MS --distribution Lognormal --seed 7 --queue 1,000
		--when-full Wait --newest-first --shed 30% --async --dependency http://127.0.0.1:1/work
		--connect-timeout 1s --response-timeout none --attempts 3 --backoff 2s --jitter --breaker 3s --max-calls 4 --fallback=true`)
	want := lab.Config{
		Workers: 3, ServiceTime: 2300 * time.Microsecond, Distribution: lab.Lognormal, Seed: 7, Queue: 1000,
		WhenFull: lab.Wait, NewestFirst: true, Shed: 0.3, Async: true,
		Dependency: lab.Dependency{
			URL: "http://127.0.0.1:1/work", ConnectTimeout: time.Second, Attempts: 3, Backoff: 2 * time.Second, Jitter: true,
			Correlate: "x-request-id", Breaker: 3 * time.Second, Trials: 1, MaxCalls: 4, Fallback: true,
		},
	}
	if err != nil || got != want {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestLabBadFlags(t *testing.T) {
	for flags, want := range map[string]string{
		"--workers 0":       "--workers: 0 is too few",
		"--service-time 10": "write 10s or 10ms",
		"--queue none":      "it also takes unbounded",
		"--when-full block": "it also takes reject or wait",
		"--when-full 200ms": "add --queue 0",
		"--shed 0.3":        "write 30%",
		"--breaker 1s":      "--breaker needs a URL to call",
		"--queue -1":        "not a whole number",
	} {
		if _, err := parseLabFlags(flags); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", flags, err, want)
		}
	}
}
