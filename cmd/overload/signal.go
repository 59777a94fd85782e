package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// interrupt is the cause of a context that a signal ended.
type interrupt struct{ signal syscall.Signal }

func (i interrupt) Error() string { return i.signal.String() }
func (i interrupt) Unwrap() error { return context.Canceled }
func (i interrupt) exitCode() int { return exitSignal + int(i.signal) }

// echoWindow is how long the first signal may come again and still be the same one:
// timeout(1) sends it to us and then to our group, and npm passes on a Ctrl-C that we also get.
const echoWindow = 500 * time.Millisecond

// signalContext ends at the first signal. The second ends the process at once.
func signalContext() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		first := <-signals
		cancel(interrupt{first.(syscall.Signal)})
		os.Exit(interrupt{secondSignal(signals, first).(syscall.Signal)}.exitCode())
	}()
	return ctx, func() { cancel(nil) }
}

func secondSignal(signals <-chan os.Signal, first os.Signal) os.Signal {
	for since := time.Now(); ; {
		if next := <-signals; next != first || time.Since(since) > echoWindow {
			return next
		}
	}
}
