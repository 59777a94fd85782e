//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/overload/overload/ci/internal/bench"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/units"
)

// trial is one run of a tool.
type trial struct {
	bench.Usage
	ok    int64
	rate  float64        // ok per second
	phase *history.Phase // ours only
}

func (t trial) cost() string {
	each := func(d time.Duration) float64 { return float64(d.Microseconds()) / float64(max(t.ok, 1)) }
	return fmt.Sprintf("%s, %.1fµs user + %.1fµs kernel a request", units.Rate(t.rate), each(t.User), each(t.System))
}

func (t trial) perCPUSecond() float64 { return float64(t.ok) / t.CPU().Seconds() }

func (b *rig) ours(url string, rate int, duration time.Duration, flags ...string) (trial, error) {
	args := []string{"attack", url, "--rate", fmt.Sprintf("%d/s", rate), "--duration", duration.String()}
	return b.trial(rate, duration, append(args, flags...)...)
}

// trial runs overload with arguments that send one phase of that rate and duration.
func (b *rig) trial(rate int, duration time.Duration, args ...string) (trial, error) {
	path := b.Path("history")
	_ = os.Remove(path)                                                  // that of the trial before
	u, exit := b.measure(b.Overload, append(args, "--history", path)...) // an overloaded run is inconclusive, and still has a history
	file, err := os.Open(path)
	if err != nil {
		return trial{}, errors.Join(exit, err)
	}
	defer file.Close()
	runs, err := history.Read(file)
	if err != nil {
		return trial{}, errors.Join(exit, err)
	}
	t := trial{Usage: u, phase: runs[0].Phases[0]}
	if want := float64(rate) * duration.Seconds(); float64(t.phase.Scheduled()) < want-1e-6 || float64(t.phase.Scheduled()) >= want+1 {
		return t, fmt.Errorf("%d outcomes for %.0f requests", t.phase.Scheduled(), want)
	}
	t.ok = t.phase.Tally("", history.OK).Count
	t.rate = float64(t.ok) / duration.Seconds()
	return t, nil
}

var (
	wrkFigures    = regexp.MustCompile(`(?s)(?P<ok>\d+) requests in.*Requests/sec:\s*(?P<rate>[\d.]+)`)
	h2loadFigures = regexp.MustCompile(`(?s)(?P<rate>[\d.]+) req/s.* (?P<ok>\d+) succeeded, 0 failed`)
	ownFigures    = regexp.MustCompile(`^(?P<ok>\d+) (?P<rate>\S+)`) // of the peers that this program plays
)

func (b *rig) wrk(setting string) (trial, error) {
	return b.peer(wrkFigures, "wrk", "-t1", setting, fmt.Sprintf("-d%ds", max(int(b.step.Seconds()), 1)), b.url)
}

func (b *rig) h2load(setting string) (trial, error) {
	return b.peer(h2loadFigures, "h2load", append(strings.Fields(setting), fmt.Sprintf("-D%dms", b.step.Milliseconds()), b.h2cURL)...)
}

func (b *rig) peer(figures *regexp.Regexp, name string, args ...string) (trial, error) {
	u, err := b.measure(name, args...)
	if err != nil {
		return trial{}, err
	}
	t := trial{Usage: u}
	found := figures.Expand(nil, []byte("$ok $rate"), u.Output, figures.FindSubmatchIndex(u.Output))
	if _, err := fmt.Sscan(string(found), &t.ok, &t.rate); err != nil {
		return trial{}, fmt.Errorf("no figures from %s in %q", name, u.Output)
	}
	return t, nil
}
