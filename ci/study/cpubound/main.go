// Cpubound is a service of the study, which computes for each request behind a semaphore.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"net/http"
	"runtime"
	"time"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "where to listen")
	workers := flag.Int("workers", 0, "requests that compute at once; 0 has no limit, and so no queue but the scheduler's")
	slots := flag.Int("queue", 0, "requests that may wait for a worker; the rest get a 503")
	serviceTime := flag.Duration("service-time", 10*time.Millisecond, "what a request's work takes with a core to itself")
	threads := flag.Int("threads", 0, "GOMAXPROCS; with more than there are workers, a newcomer reaches the semaphore at once")
	flag.Parse()
	runtime.GOMAXPROCS(*threads) // 0 changes nothing

	steps := stepsIn(*serviceTime)
	work := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, burn(steps)) }
	if *workers > 0 {
		work = limit(work, *workers, *slots)
	}
	log.Fatal(http.ListenAndServe(*listen, http.HandlerFunc(work)))
}

func limit(work http.HandlerFunc, workers, slots int) http.HandlerFunc {
	held, running := make(chan struct{}, workers+slots), make(chan struct{}, workers)
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case held <- struct{}{}:
			running <- struct{}{}
			work(w, r)
			<-running
			<-held
		default:
			http.Error(w, "full", http.StatusServiceUnavailable)
		}
	}
}

// burn does a fixed amount of work. A loop that watched the clock would do less while it was kept from a core.
//
//go:noinline
func burn(steps int) uint64 {
	x := uint64(1)
	for range steps {
		x = x*x + 3
	}
	return x
}

// stepsIn goes by the best of many short tries, since other work can only slow one down.
func stepsIn(d time.Duration) int {
	const tries, steps = 200, 200_000
	best := time.Duration(math.MaxInt64)
	for range tries {
		begun := time.Now()
		runtime.KeepAlive(burn(steps))
		best = min(best, time.Since(begun))
	}
	return int(steps * d / best)
}
