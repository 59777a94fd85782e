// Incidents is a service with a route for each defence. --bug takes one of them away, as a real incident did.
// incidents.js is the same service in Node.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/sony/gobreaker/v2"
	"golang.org/x/sync/semaphore"
)

var (
	listen     = flag.String("listen", "", "host:port")
	dependency = flag.String("dependency", "", "a URL")
	bug        = flag.String("bug", "none", "the defence to leave out")
)

const timeout, work = 300 * time.Millisecond, 200 * time.Millisecond

var errFull = errors.New("full")

func get(ctx context.Context, client *http.Client, r *http.Request) error {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, *dependency, nil)
	request.Header.Set("X-Request-Id", r.Header.Get("X-Request-Id"))
	reply, err := client.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if _, err = io.Copy(io.Discard, reply.Body); err != nil || reply.StatusCode == http.StatusOK {
		return err
	}
	if seconds, err := strconv.Atoi(reply.Header.Get("Retry-After")); err == nil && *bug != "retry-after" {
		return backoff.RetryAfter(seconds)
	}
	return fmt.Errorf("status %d", reply.StatusCode)
}

func route(path string, handle func(*http.Request) error) {
	http.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
		if err := handle(r); errors.Is(err, errFull) {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		} else if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
		}
	})
}

func routeCalls() {
	client := &http.Client{Timeout: timeout}
	if *bug == "body" {
		client = &http.Client{Transport: &http.Transport{ResponseHeaderTimeout: timeout}}
	}
	call := func(r *http.Request) error { return get(context.Background(), client, r) }
	route("/body", call)

	settings := gobreaker.Settings{Timeout: 500 * time.Millisecond}
	if *bug == "trials" {
		settings.MaxRequests = 1000
	}
	breaker := gobreaker.NewCircuitBreaker[struct{}](settings)
	route("/trials", func(r *http.Request) error {
		_, err := breaker.Execute(func() (struct{}, error) { return struct{}{}, call(r) })
		return err
	})

	retry := func(attempt func() error) error {
		_, err := backoff.Retry(context.Background(), func() (struct{}, error) { return struct{}{}, attempt() },
			backoff.WithBackOff(backoff.NewConstantBackOff(50*time.Millisecond)), backoff.WithMaxTries(2))
		return err
	}
	route("/retry-after", func(r *http.Request) error { return retry(func() error { return call(r) }) })
	var requests atomic.Int64
	route("/budget", func(r *http.Request) error {
		if requests.Add(1)%10 != 0 && *bug != "budget" {
			return call(r)
		}
		return retry(func() error { return call(r) })
	})

	route("/abandoned", func(r *http.Request) error {
		if *bug == "abandoned" {
			return get(context.Background(), http.DefaultClient, r)
		}
		return get(r.Context(), http.DefaultClient, r)
	})
}

func routeWork() {
	permits := semaphore.NewWeighted(20)
	var leaked atomic.Int64
	route("/work", func(r *http.Request) error {
		if !permits.TryAcquire(1) {
			return errFull
		}
		select {
		case <-time.After(work):
		case <-r.Context().Done():
			if *bug == "permits" && leaked.Add(1) <= 14 {
				return r.Context().Err()
			}
		}
		permits.Release(1)
		return nil
	})
	route("/health", func(*http.Request) error {
		if *bug == "health" {
			if !permits.TryAcquire(1) {
				return errFull
			}
			permits.Release(1)
		}
		return nil
	})
	first := sync.OnceValue(time.Now)
	route("/blip", func(*http.Request) error {
		if since := time.Since(first()); *bug == "blip" && since > 1600*time.Millisecond && since < 2400*time.Millisecond {
			return errFull
		}
		return nil
	})
}

func main() {
	flag.Parse()
	routeCalls()
	routeWork()
	stop := make(chan os.Signal, 1)
	if *bug != "cut" {
		signal.Notify(stop, syscall.SIGTERM)
	}
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		log.Fatal(err)
	}
	var open atomic.Int64
	server := &http.Server{ConnState: func(_ net.Conn, state http.ConnState) {
		open.Add(map[http.ConnState]int64{http.StateNew: 1, http.StateClosed: -1}[state])
	}}
	go server.Serve(listener)
	<-stop
	if *bug != "idle" {
		server.Shutdown(context.Background())
		return
	}
	for listener.Close(); open.Load() > 0; {
		time.Sleep(10 * time.Millisecond)
	}
}
