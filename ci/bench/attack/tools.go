//go:build linux

package main

import (
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/overload/overload/history"
)

// trial is one run of a tool.
type trial struct {
	usage
	ok    int64
	rate  float64        // ok per second
	phase *history.Phase // ours only
}

func (t trial) cost() string {
	each := func(d time.Duration) float64 { return float64(d.Microseconds()) / float64(max(t.ok, 1)) }
	return fmt.Sprintf("%.1fµs user + %.1fµs kernel a request", each(t.user), each(t.system))
}

func (b *bench) ours(url string, rate int, duration time.Duration, flags ...string) (trial, error) {
	args := []string{"attack", url, "--rate", fmt.Sprintf("%d/s", rate), "--duration", duration.String()}
	return b.trial(rate, duration, append(args, flags...)...)
}

// trial runs overload with arguments that send one phase of that rate and duration.
func (b *bench) trial(rate int, duration time.Duration, args ...string) (trial, error) {
	path := filepath.Join(b.dir, "history")
	_ = os.Remove(path)                                                  // that of the trial before
	u, exit := b.measure(b.overload, append(args, "--history", path)...) // an overloaded run is inconclusive, and still has a history
	file, err := os.Open(path)
	if err != nil {
		return trial{}, errors.Join(exit, err)
	}
	defer file.Close()
	runs, err := history.Read(file)
	if err != nil {
		return trial{}, errors.Join(exit, err)
	}
	t := trial{usage: u, phase: runs[0].Phases[0]}
	if want := float64(rate) * duration.Seconds(); float64(t.phase.Scheduled()) < want-1e-6 || float64(t.phase.Scheduled()) >= want+1 {
		return t, fmt.Errorf("%d outcomes for %.0f requests", t.phase.Scheduled(), want)
	}
	t.ok = t.phase.Tally("", history.OK).Count
	t.rate = float64(t.ok) / duration.Seconds()
	return t, nil
}

var wrkFigures = regexp.MustCompile(`(?s)(\d+) requests in.*Requests/sec:\s*([\d.]+)`)

func (b *bench) wrk(connections int) (trial, error) {
	seconds := max(int(b.step.Seconds()), 1)
	u, err := b.measure("wrk", "-t1", fmt.Sprintf("-c%d", connections), fmt.Sprintf("-d%ds", seconds), b.url)
	match := wrkFigures.FindSubmatch(u.output)
	if err != nil || match == nil {
		return trial{}, errors.Join(err, fmt.Errorf("no figures from wrk in %q", u.output))
	}
	t := trial{usage: u}
	_, err = fmt.Sscan(string(match[1])+" "+string(match[2]), &t.ok, &t.rate)
	return t, err
}

// vegetaCommand makes this program a bare vegeta Attacker, in a process of its
// own. It only counts its results, so it does less work than vegeta's own command.
const vegetaCommand = "as-vegeta"

func (b *bench) vegeta(url string, rate, workers int, duration, timeout time.Duration) (trial, error) {
	self, err := os.Executable()
	if err != nil {
		return trial{}, err
	}
	u, err := b.measure(self, vegetaCommand, "-rate", strconv.Itoa(rate), "-workers", strconv.Itoa(workers),
		"-duration", duration.String(), "-timeout", timeout.String(), url)
	if err != nil {
		return trial{}, err
	}
	t := trial{usage: u}
	_, err = fmt.Sscan(string(u.output), &t.ok, &t.rate)
	return t, err
}

func runVegeta(args []string) {
	flags := flag.NewFlagSet(vegetaCommand, flag.ExitOnError)
	rate := flags.Int("rate", 0, "requests a second; 0 is as fast as it can")
	workers := flags.Uint64("workers", 0, "0 is as many as it needs")
	duration := flags.Duration("duration", time.Second, "")
	timeout := flags.Duration("timeout", time.Second, "")
	_ = flags.Parse(args) // exits on an error
	options := []func(*vegeta.Attacker){vegeta.Timeout(*timeout), vegeta.MaxBody(0)}
	if *workers > 0 {
		options = append(options, vegeta.Workers(*workers), vegeta.MaxWorkers(*workers))
	}
	targets := vegeta.NewStaticTargeter(vegeta.Target{Method: http.MethodGet, URL: flags.Arg(0)})
	start, ok := time.Now(), 0
	for r := range vegeta.NewAttacker(options...).Attack(targets, vegeta.Rate{Freq: *rate, Per: time.Second}, *duration, "") {
		if r.Code == http.StatusOK {
			ok++
		}
	}
	fmt.Println(ok, float64(ok)/time.Since(start).Seconds())
}
