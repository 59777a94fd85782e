package lab

import (
	"container/list"
	"context"
	"sync"
	"time"

	"github.com/overload/overload/internal/timer"
)

// A precise timer holds a descriptor, and connections need those more.
const maxPreciseTimers = 256

// worker is the right to do one job. It has no goroutine: the job's own holds it.
type worker struct {
	timer *timer.Timer
	free  time.Time // when its last job was meant to end
}

// job is a request on its way to a worker.
type job struct {
	arrived  time.Time
	urgent   bool
	tenant   string        // that it is counted for, if any
	admitted chan struct{} // closed once it has a slot or a worker
	turn     chan *worker
	line     *list.List // where it waits, or nil
	place    *list.Element
}

// pool is the workers and those who wait for them.
type pool struct {
	config *Config

	mu      sync.Mutex
	running int
	idle    []*worker
	made    int
	queue   list.List      // jobs that have a slot
	blocked list.List      // jobs that wait for one
	tenants map[string]int // the jobs of each
	closed  bool
}

// admit gives a job that has a slot or a worker, or nil if none came free in time.
func (p *pool) admit(ctx context.Context, t task) *job {
	j := &job{arrived: time.Now(), urgent: t.urgent, admitted: make(chan struct{}), turn: make(chan *worker, 1)}
	if !t.urgent && !p.countFor(t.tenant, j) {
		return nil
	}
	if p.enter(j) || p.config.WhenFull != Reject && p.awaitSlot(ctx, j) {
		return j
	}
	p.uncount(j)
	return nil
}

// countFor reports whether a job is within its tenant's half.
func (p *pool) countFor(tenant string, j *job) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if tenant != "" && p.tenants[tenant] < max((p.config.Workers+p.config.Queue)/2, 1) {
		p.tenants[tenant]++
		j.tenant = tenant
	}
	return j.tenant == tenant
}

func (p *pool) uncount(j *job) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tenants[j.tenant]--; p.tenants[j.tenant] <= 0 {
		delete(p.tenants, j.tenant)
	}
}

func (p *pool) awaitSlot(ctx context.Context, j *job) bool {
	var deadline <-chan time.Time
	if p.config.WhenFull != Wait {
		deadline = time.After(p.config.WhenFull)
	}
	select {
	case <-j.admitted:
		return true
	case <-deadline:
	case <-ctx.Done():
	}
	return !p.leave(j, &p.blocked)
}

// enter reports whether the job was admitted at once.
func (p *pool) enter(j *job) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.running < p.config.Workers:
		p.running++
		j.turn <- p.idleWorker()
	case j.urgent:
		if j.move(&p.queue); !p.config.NewestFirst {
			p.queue.MoveToFront(j.place)
		}
	case p.queue.Len() < p.config.Queue:
		j.move(&p.queue)
	case p.config.WhenFull == Reject:
		return false
	default:
		j.move(&p.blocked)
		return false
	}
	return true
}

// await gives an admitted job its worker, or nil if the context ends first.
func (p *pool) await(ctx context.Context, j *job) *worker {
	select {
	case w := <-j.turn:
		return w
	case <-ctx.Done():
	}
	if p.leave(j, &p.queue) {
		return nil
	}
	return <-j.turn
}

// leave takes a job out of a line, unless it has moved on meanwhile.
func (p *pool) leave(j *job, line *list.List) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if j.line != line {
		return false
	}
	j.move(nil)
	p.fillSlots()
	return true
}

// release hands a worker to the next job.
func (p *pool) release(w *worker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	j := p.next(&p.queue)
	if j == nil {
		if j = p.next(&p.blocked); j != nil {
			close(j.admitted)
		}
	}
	if j != nil {
		j.move(nil)
		j.turn <- w
		p.fillSlots()
		return
	}
	p.running--
	if p.closed {
		w.timer.Close()
		return
	}
	p.idle = append(p.idle, w)
}

func (p *pool) fillSlots() {
	for p.blocked.Len() > 0 && p.queue.Len() < p.config.Queue {
		j := p.next(&p.blocked)
		j.move(&p.queue)
		close(j.admitted)
	}
}

func (p *pool) next(line *list.List) *job {
	switch {
	case line.Len() == 0:
		return nil
	case p.config.NewestFirst:
		return line.Back().Value.(*job)
	}
	return line.Front().Value.(*job)
}

func (p *pool) idleWorker() *worker {
	if last := len(p.idle) - 1; last >= 0 {
		w := p.idle[last]
		p.idle = p.idle[:last]
		return w
	}
	if p.made++; p.config.Simulated || p.made > maxPreciseTimers {
		return &worker{timer: new(timer.Timer)}
	}
	return &worker{timer: timer.New()}
}

func (p *pool) count() (running, waiting, blocked int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.running, p.queue.Len(), p.blocked.Len()
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, w := range p.idle {
		w.timer.Close()
	}
	p.idle, p.closed = nil, true
}

func (j *job) move(to *list.List) {
	if j.line != nil {
		j.line.Remove(j.place)
	}
	if j.line = to; to != nil {
		j.place = to.PushBack(j)
	}
}
