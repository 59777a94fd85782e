package bench

import (
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

// Self is the running program, which plays the peers that are libraries.
const Self = "/proc/self/exe"

// Vegeta is the first argument that makes [Self] a bare vegeta Attacker. That sends to a URL, or with -file the
// requests of a file. It prints only the number that were ok and their rate, so it does less work than vegeta's own command.
const Vegeta = "as-vegeta"

// PlayVegeta does not return if the arguments ask for [Vegeta].
func PlayVegeta() {
	if len(os.Args) > 1 && os.Args[1] == Vegeta {
		runVegeta(os.Args[2:])
		os.Exit(0)
	}
}

func runVegeta(args []string) {
	flags := flag.NewFlagSet(Vegeta, flag.ExitOnError)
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
