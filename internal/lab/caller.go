package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/sony/gobreaker/v2"
	"golang.org/x/sync/semaphore"
)

const (
	tripAfter = 5 // failures in a row
	mostSaved = 2 // retries
)

var errTooManyCalls = errors.New("too many calls at once")

// caller calls the dependency through its defences, from the outside in:
// fallback, limit, retries, breaker, timeouts.
type caller struct {
	Dependency
	transport http.Transport
	limit     *semaphore.Weighted
	breaker   *gobreaker.CircuitBreaker[struct{}]
	calls     prometheus.Counter

	mu    sync.Mutex
	saved float64 // retries in the budget
}

func newCaller(d Dependency, calls prometheus.Counter) *caller {
	c := &caller{Dependency: d, calls: calls}
	if d.MaxCalls > 0 {
		c.limit = semaphore.NewWeighted(int64(d.MaxCalls))
	}
	if d.Breaker > 0 {
		c.breaker = gobreaker.NewCircuitBreaker[struct{}](gobreaker.Settings{
			Timeout:     d.Breaker,
			MaxRequests: uint32(min(d.Trials, math.MaxInt32)),
			ReadyToTrip: func(n gobreaker.Counts) bool { return n.ConsecutiveFailures >= tripAfter },
		})
	}
	return c
}

func (c *caller) call(ctx context.Context, id string) reply {
	err := c.retry(ctx, id)
	switch {
	case err == nil:
		return done
	case c.Fallback:
		return fallback
	case heldBack(err):
		return reply{http.StatusServiceUnavailable, "the dependency was not called: " + err.Error()}
	}
	return reply{http.StatusBadGateway, "the dependency failed: " + err.Error()}
}

// heldBack reports whether a defence of ours stopped the call, which makes it push-back.
func heldBack(err error) bool {
	return errors.Is(err, errTooManyCalls) || errors.Is(err, gobreaker.ErrOpenState) || errors.Is(err, gobreaker.ErrTooManyRequests)
}

func (c *caller) retry(ctx context.Context, id string) error {
	if c.limit != nil {
		if !c.limit.TryAcquire(1) {
			return errTooManyCalls
		}
		defer c.limit.Release(1)
	}
	gaps := &backoff.ExponentialBackOff{InitialInterval: c.Backoff, Multiplier: 2, MaxInterval: max(c.Backoff, time.Minute)}
	if c.Jitter {
		gaps.RandomizationFactor = 0.5
	}
	c.earn()
	left := c.Attempts
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := c.throughBreaker(ctx, id)
		if left--; err != nil && (heldBack(err) || left <= 0 || !c.mayRetry()) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(gaps))
	return err
}

// earn adds a request's share of a retry to the budget, which saves up only a little.
func (c *caller) earn() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.saved = min(c.saved+c.Budget, mostSaved)
}

func (c *caller) mayRetry() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.saved < 1 {
		return c.Budget == 0
	}
	c.saved--
	return true
}

func (c *caller) throughBreaker(ctx context.Context, id string) error {
	if c.breaker == nil {
		return c.attempt(ctx, id)
	}
	_, err := c.breaker.Execute(func() (struct{}, error) { return struct{}{}, c.attempt(ctx, id) })
	return err
}

// attempt makes one call on a connection of its own. Transport.RoundTrip would
// send it again by itself when a pooled connection dies, and spoil the count.
func (c *caller) attempt(ctx context.Context, id string) error {
	c.calls.Inc()
	request, err := http.NewRequest(http.MethodGet, c.URL, nil)
	if err != nil {
		return err
	}
	if id != "" {
		request.Header.Set(c.Correlate, id)
	}
	u := request.URL

	connecting, stop := within(ctx, c.ConnectTimeout)
	defer stop()
	conn, err := c.transport.NewClientConn(connecting, u.Scheme, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), u.Scheme)))
	if err != nil {
		return err
	}
	defer conn.Close()

	responding, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	timeout := time.AfterFunc(cmp.Or(c.ResponseTimeout, math.MaxInt64), func() { giveUp(context.DeadlineExceeded) })
	defer timeout.Stop()
	response, err := conn.RoundTrip(request.WithContext(responding))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if c.OnlyHeaders {
		timeout.Stop()
	}
	if response.StatusCode >= http.StatusBadRequest {
		if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil && c.RetryAfter {
			return backoff.RetryAfter(seconds)
		}
		return fmt.Errorf("status %d", response.StatusCode)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

func within(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, timeout)
}
