package probe

import (
	"context"
	"math"
	"slices"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/queueing"
)

// findLimit tells a limit on rate from workers with no queue. Under steady load
// they look alike: neither makes anyone wait. From rest, only workers take exactly as many as they hold.
// A limit on rate that delays requests looks like workers with a queue. From rest, only workers start together.
func (p *prober) findLimit(ctx context.Context, f finding) (err error) {
	fast, onRate, paced := min(fineFactor*f.goodput, p.MaxRate), f.Idle, false
	// So few are let in together by any limit on concurrency. It rests on goodput, which pauses can only lower.
	few := min(math.Ceil((1-queueing.Alike)*f.goodput*f.Work.Seconds()), math.Round(f.Held))
	if f.Service.Fixed() {
		few = min(few, math.Round(f.Workers.Low))
	}
	switch {
	case onRate || few < 2 || f.Quick > 0:
	case f.Shallow():
		onRate, err = p.spike(ctx, stepFew, few, fast, shedAny)
	case f.Service.Fixed():
		paced, err = p.spike(ctx, stepFew, few, fast, f.Paces)
	}
	if more := f.Together() + 2; err == nil && !paced && !f.Shallow() && f.Service.Fixed() && f.Quick == 0 && more <= f.Held && more/fast < f.Work.Seconds() {
		_, err = p.spike(ctx, stepMore, more, fast, f.Outruns)
	}
	// All are sent before the first can have left.
	length := 0.75 * f.Work.Seconds()
	if many := math.Floor(min(3*f.Held+4, p.MaxRate*length)); err == nil && !onRate && f.Shallow() && many > f.Room() && f.Work >= 2*queueing.Hiccup {
		onRate, err = p.spike(ctx, stepMany, many, many/length, f.Overfills)
	}
	if err == nil && onRate && f.cycles == 0 && fast > 1.5*f.rate && p.now().Sub(p.start) < budget/2 {
		_, err = p.overload(ctx, fast)
	}
	return err
}

// spike repeats a short step while it shows something, and reports whether enough did. One that we stalled in proves nothing.
func (p *prober) spike(ctx context.Context, name string, n, rate float64, shows func(step) bool) (bool, error) {
	shown := 0
	for try, more := 0, true; more && shown < spikes && try < 2*spikes; try++ {
		p.sleep(ctx, p.now().Add(rest+p.idle.Mean))
		if err := p.steady(ctx, name, int(n), rate); err != nil {
			return false, err
		}
		p.look(func(s step) {
			if more = shows(s); more {
				shown++
			}
			more = more || s.Stalled(whole(s)) > 0 && p.now().Sub(p.start) < budget/2
		})
	}
	return shown == spikes, nil
}

func shedAny(s step) bool { return s.Shed.Count > 0 }

// agree reports whether enough of the spikes of that name show something.
func agree(run *history.Run, name string, shows func(step) bool) bool {
	return len(slices.DeleteFunc(steps(run, name), func(s step) bool { return !shows(s) })) >= spikes
}

// creep measures from below a limit that counts rejected requests too, and so admits nothing in overload.
// It raises the rate a little at a time from well under the one that strained the service, until the first rejection.
// It may overrun the budget: cut short, its steps would show nothing.
func (p *prober) creep(ctx context.Context) (err error) {
	p.sleep(ctx, p.now().Add(shortMemory))
	rate, shed := p.strainedAt/8, false
	for !shed && err == nil && rate <= min(p.MaxRate, creepFactor*p.strainedAt) {
		err = p.steady(ctx, stepCreep, int(max(math.Round(rate*creepStep.Seconds()), 1)), rate)
		p.look(func(s step) { shed = shedAny(s) })
		rate *= creepFactor
	}
	return err
}

// creptTo is the last rate before the first rejection, or 0 if the steps did not find one.
func creptTo(run *history.Run) float64 {
	if all := steps(run, stepCreep); len(all) > spikes && shedAny(all[len(all)-1]) {
		return all[len(all)-2].Offered()
	}
	return 0
}
