//go:build linux

package main

import (
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

// vegetaCommand makes this program a bare vegeta Attacker, in a process of its
// own. It only counts its results, so it does less work than vegeta's own command.
const vegetaCommand = "as-vegeta"

// vegeta sends to a URL, or with -file the requests of that file.
func (b *bench) vegeta(target string, duration time.Duration, flags ...string) (trial, error) {
	args := append([]string{vegetaCommand, "-duration", duration.String()}, flags...)
	return b.peer(ownFigures, b.self, append(args, target)...)
}

func runVegeta(args []string) {
	flags := flag.NewFlagSet(vegetaCommand, flag.ExitOnError)
	rate := flags.Int("rate", 0, "requests a second; 0 is as fast as it can")
	workers := flags.Uint64("workers", 0, "0 is as many as it needs")
	duration := flags.Duration("duration", time.Second, "")
	timeout := flags.Duration("timeout", 5*time.Second, "")
	file := flags.Bool("file", false, "the argument is a file of requests")
	cookie := flags.String("cookie", "", "for every request of that file")
	_ = flags.Parse(args) // exits on an error
	options := []func(*vegeta.Attacker){vegeta.Timeout(*timeout), vegeta.MaxBody(0)}
	if *workers > 0 {
		options = append(options, vegeta.Workers(*workers), vegeta.MaxWorkers(*workers))
	}
	targets := []vegeta.Target{{Method: http.MethodGet, URL: flags.Arg(0)}}
	if *file {
		in, err := os.Open(flags.Arg(0))
		if err == nil {
			targets, err = vegeta.ReadAllTargets(vegeta.NewHTTPTargeter(in, nil, http.Header{"Cookie": {*cookie}}))
		}
		if err != nil {
			log.Fatal(err)
		}
	}
	start, ok := time.Now(), 0
	for r := range vegeta.NewAttacker(options...).Attack(vegeta.NewStaticTargeter(targets...), vegeta.Rate{Freq: *rate, Per: time.Second}, *duration, "") {
		if r.Code == http.StatusOK {
			ok++
		}
	}
	fmt.Println(ok, float64(ok)/time.Since(start).Seconds())
}
