// Command service is a sound service on net/http, or one with the single fault that FAULT names.
// internal/testserver/testdata/audited.js is its twin in Node.
package main

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/semaphore"
)

const (
	workers, slots = 4, 12
	serviceTime    = 80 * time.Millisecond
)

var (
	fault     = os.Getenv("FAULT")
	errStatus = errors.New("stock answered with an error")
)

type pool struct {
	workers        *semaphore.Weighted
	held, rejected atomic.Int64
	lastRejection  atomic.Int64 // in Unix milliseconds
}

func (p *pool) serve(work func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		sinceFull := time.Since(time.UnixMilli(p.lastRejection.Load()))
		if fault == "recovery" && p.rejected.Load() > 400 && sinceFull > time.Second {
			http.Error(w, "shut", http.StatusServiceUnavailable)
			return
		}
		if p.held.Add(1) > workers+slots && fault != "bounded" {
			p.held.Add(-1)
			p.rejected.Add(1)
			p.lastRejection.Store(time.Now().UnixMilli())
			if fault == "fast_rejections" {
				time.Sleep(300 * time.Millisecond)
			}
			http.Error(w, "busy", http.StatusServiceUnavailable)
			return
		}
		_ = p.workers.Acquire(context.Background(), 1) // that context never ends
		if fault == "goodput" && p.rejected.Load() > 200 && sinceFull < 200*time.Millisecond {
			time.Sleep(serviceTime)
		}
		err := work()
		if leaked := fault == "survival_of_errors" && errors.Is(err, errStatus) || fault == "survival_of_cuts" && errors.Is(err, io.ErrUnexpectedEOF); !leaked {
			p.workers.Release(1)
		}
		if fault != "leaks" || r.Context().Err() == nil {
			p.held.Add(-1)
		}
		if err != nil {
			http.Error(w, "no stock", http.StatusBadGateway)
		}
	}
}

// deadlined starts a call's timeout once it has connected, so that each of the two can be left out alone.
func deadlined(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: 300 * time.Millisecond}
	if fault == "connect_timeout" {
		dialer.Timeout = 0
	}
	conn, err := dialer.DialContext(ctx, network, address)
	if err == nil && fault != "response_timeout" {
		err = conn.SetDeadline(time.Now().Add(600 * time.Millisecond))
	}
	return conn, err
}

var client = http.Client{Transport: &http.Transport{DialContext: deadlined, DisableKeepAlives: true}}

func callStock() (struct{}, error) {
	reply, err := client.Get(os.Getenv("STOCK_URL"))
	for i := 1; i < 6 && (fault == "retries_of_resets" && errors.Is(err, syscall.ECONNRESET) || fault == "retries_of_timeouts" && os.IsTimeout(err)); i++ {
		reply, err = client.Get(os.Getenv("STOCK_URL"))
	}
	if fault == "survival" && errors.Is(err, syscall.ECONNREFUSED) {
		log.Fatal(err)
	} else if err != nil {
		return struct{}{}, backoff.Permanent(err)
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return struct{}{}, errStatus
	}
	_, err = io.Copy(io.Discard, reply.Body)
	return struct{}{}, backoff.Permanent(err)
}

func order() error {
	time.Sleep(serviceTime)
	var waits backoff.BackOff = &backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: time.Second}
	attempts := uint(3)
	switch fault {
	case "retries":
		attempts = 6
	case "retries_at_once":
		waits = &backoff.ZeroBackOff{}
	}
	_, err := backoff.Retry(context.Background(), callStock, backoff.WithBackOff(waits), backoff.WithMaxTries(attempts))
	return err
}

func main() {
	orders, lists := &pool{workers: semaphore.NewWeighted(workers)}, &pool{workers: semaphore.NewWeighted(workers)}
	if fault == "isolation" {
		lists = orders
	}
	http.Handle("/orders", orders.serve(order))
	http.Handle("/list", lists.serve(func() error { return nil }))
	server := &http.Server{Addr: "127.0.0.1:" + os.Getenv("PORT")}
	go func() {
		if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
			log.Fatal(err)
		}
	}()
	stopping, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	if <-stopping.Done(); fault != "graceful_stop" {
		_ = server.Shutdown(context.Background()) // it exits either way
	}
}
