package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/plan"
	"github.com/overload/overload/internal/units"
)

const (
	// Enough to log many users in quickly, and little beside a load.
	setupWorkers = 4
	// A renewal that failed is tried again after this part of its period, since the old value is about to expire.
	retriesPerPeriod = 10
	leastRenewalWait = 100 * time.Millisecond
)

// step is a setup request at work.
type step struct {
	plan.Setup
	config attack.Config
	sent   *atomic.Uint64 // its ${seq}, which goes on through the variants

	renewals, failures atomic.Int64
}

// failure is a row whose request did not give its values.
type failure struct {
	row  int
	busy bool
	err  error
}

// runSetup sends the setup requests in order, and keeps renewing those that ask for it until takeDown.
func (s *stage) runSetup(ctx context.Context) error {
	renewing, stop := context.WithCancel(ctx)
	var renewers sync.WaitGroup
	var steps []*step
	s.stopRenewing = sync.OnceFunc(func() {
		stop()
		renewers.Wait()
		s.showRenewals(steps)
	})
	for i, setup := range s.plan.Setup {
		st := &step{Setup: setup, config: setup.Config, sent: &s.setupSent[i]}
		// Each shard signs up users of its own, and no ${random} here is one of the load's.
		st.config.Seed = seedFor(s.Seed, fmt.Sprint("setup ", i, s.Shard))
		steps = append(steps, st)
		if st.Rows() > 1 {
			s.say("setup %s, for %s rows", setup.Request.Name, units.Count(int64(st.Rows())))
		}
		began := time.Now()
		if err := s.sendFirst(ctx, st); err != nil {
			return err
		}
		if st.Every > 0 {
			renewers.Go(func() { s.renew(renewing, st, began) })
		}
	}
	return nil
}

// sendFirst needs every row to succeed. A target that outlived the variant before has time to get over it.
func (s *stage) sendFirst(ctx context.Context, st *step) error {
	deadline := time.Now().Add(s.patience())
	rows, workers := st.allRows(), setupWorkers
	for {
		failures, unsent := st.send(ctx, rows, workers, true)
		switch at := slices.IndexFunc(failures, func(f failure) bool { return !f.busy }); {
		case ctx.Err() != nil:
			return ctx.Err()
		case len(failures) == 0:
			return nil
		case at < 0 && workers > 1 && len(rows) > 1: // the service has no room for so many at once
		case s.atRest != nil && time.Now().Before(deadline):
			pause(ctx, settlePause)
		default:
			first := failures[max(at, 0)]
			return st.Problem(first.row, first.err)
		}
		rows, workers = append(rowsOf(failures), unsent...), 1
	}
}

func (s *stage) renew(ctx context.Context, st *step, last time.Time) {
	var failures []failure
	for warned := false; ; {
		rows, wait := rowsOf(failures), max(st.Every/retriesPerPeriod, leastRenewalWait)
		if next := time.Until(last.Add(st.Every)); len(rows) == 0 || next <= wait {
			rows, wait = nil, next
		}
		if !pause(ctx, wait) {
			return
		}
		if rows == nil {
			rows, last = st.allRows(), time.Now()
		}
		var unsent []int
		failures, unsent = st.send(ctx, rows, setupWorkers, false)
		st.renewals.Add(int64(len(rows) - len(unsent)))
		st.failures.Add(int64(len(failures)))
		if len(failures) > 0 && !warned {
			warned = true
			s.say("warning: a renewal failed, so the old value stays in use: %v", st.Problem(failures[0].row, failures[0].err))
		}
	}
}

func (s *stage) showRenewals(steps []*step) {
	for _, st := range steps {
		if n := st.failures.Load(); n > 0 {
			s.say("warning: setup %s: %s of %s renewals failed. If its values expired meanwhile, requests failed for that reason.",
				st.Request.Name, units.Count(n), units.Count(st.renewals.Load()))
		}
	}
}

func (st *step) allRows() []int {
	rows := make([]int, st.Rows())
	for i := range rows {
		rows[i] = i
	}
	return rows
}

func rowsOf(failures []failure) (rows []int) {
	for _, f := range failures {
		rows = append(rows, f.row)
	}
	return rows
}

// send calls once for each row, and gives the failures by row. It also gives
// the rows that were left, if it stops at the first failure or the context ends.
func (st *step) send(ctx context.Context, rows []int, workers int, stops bool) (failures []failure, unsent []int) {
	caller, err := attack.NewCaller(ctx, st.config)
	if err != nil {
		for _, row := range rows {
			failures = append(failures, failure{row: row, err: err})
		}
		return failures, nil
	}
	defer caller.Close()
	var mu sync.Mutex
	var calls errgroup.Group
	calls.SetLimit(workers)
	for _, row := range rows {
		seq := st.sent.Add(1) - 1
		calls.Go(func() error {
			mu.Lock()
			// A row before a failed one is still sent, so that an error names the same row every time.
			if ctx.Err() != nil || stops && slices.ContainsFunc(failures, func(f failure) bool { return f.row < row }) {
				defer mu.Unlock()
				unsent = append(unsent, row)
				return nil
			}
			mu.Unlock()
			reply, err := caller.Call(ctx, seq, row)
			if err == nil {
				err = st.keep(row, reply)
			}
			mu.Lock()
			defer mu.Unlock()
			if err != nil && errors.Is(err, ctx.Err()) {
				unsent = append(unsent, row)
			} else if err != nil {
				failures = append(failures, failure{row, reply.Outcome == history.Rejected || reply.Outcome == history.Unsent, err})
			}
			return nil
		})
	}
	_ = calls.Wait() // no call returns an error
	slices.SortFunc(failures, func(a, b failure) int { return a.row - b.row })
	slices.Sort(unsent)
	return failures, unsent
}

// keep stores all the captures of a reply, or none.
func (st *step) keep(row int, reply attack.Reply) error {
	if reply.Outcome != history.OK {
		return errors.New("it must be ok, and its outcome was " + string(reply.Outcome) + " (" + reply.Cause + ")")
	}
	if len(st.Captures) == 0 {
		return nil
	}
	values := map[string]string{}
	for _, c := range st.Captures {
		var err error
		if values[c.Name], err = c.Find(reply); err != nil {
			return err
		}
	}
	return st.config.Data.Set(st.Table, row, values)
}

// pause reports false if the context ends first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
