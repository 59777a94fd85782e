package plans

import (
	"cmp"
	"context"
	"io"
	"strconv"
	"strings"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/batch"
	"github.com/overload/overload/internal/plan"
	"github.com/overload/overload/internal/plan/ports"
	"github.com/overload/overload/internal/progress"
	"github.com/overload/overload/internal/runner"
)

// Options are what `overload run` takes as flags, and errors call them by those flags' names. All may be left out.
type Options struct {
	Target  string            // a URL, in place of the plan's target
	Set     map[string]string // values for ${var.NAME}
	Only    []string          // the variants of compare to run
	MaxRate string            // such as "20000/s", in place of the plan's max_rate
	Seed    uint64            // 0 draws a new one
	Log     io.Writer         // for progress and warnings; nil prints nothing
}

// Report is what came of a plan.
type Report struct {
	Verdict assert.Verdict
	Checks  []Check
	// Runs has one for each variant. [history.Write] saves them for `overload report`.
	Runs []*history.Run

	text string
}

// Check is the result of one check, and where it stands in the plan.
type Check struct {
	assert.Result
	Variant string // empty in a plan without compare
	Phase   string // empty for what concerns the whole run, such as a service that exited
}

// String is the report as the terminal shows it.
func (r Report) String() string { return r.text }

// Run runs the plan in a file, or the ready-made plan of that name, as `overload run` does.
//
// A failed check is no error: read the verdict. An error means that the plan is not valid, could not run to its end,
// or was stopped by ctx. The report then has what did run, and its verdict is never a pass.
// The plan's services and proxies are gone by the time Run returns.
func Run(ctx context.Context, path string, options Options) (Report, error) {
	log := cmp.Or(options.Log, io.Discard)
	reader := batch.Reader{ReadyMade: FS, With: plan.Source{Set: options.Set, Target: options.Target, MaxRate: options.MaxRate, Embedded: true, Notes: log}}
	all, err := reader.Read(path)
	if err != nil {
		return Report{Verdict: assert.Inconclusive}, err
	}
	jobs, err := batch.Select(all, options.Only)
	if err != nil {
		return Report{Verdict: assert.Inconclusive}, err
	}
	jobs[0].Warn(log)
	b := batch.New(runner.Options{Seed: cmp.Or(options.Seed, batch.RandomSeed()), Progress: progress.New(log)})
	err = b.Run(ctx, jobs[0], func(int) {})

	judged := b.Report()
	var text strings.Builder
	_ = judged.WriteTerminal(&text) // a Builder takes everything
	report := Report{Verdict: judged.Verdict(), Runs: b.Saved, text: text.String()}
	judged.EachCheck(func(variant, phase string, result assert.Result) {
		report.Checks = append(report.Checks, Check{result, variant, phase})
	})
	if err != nil {
		report.Verdict = assert.Worst(report.Verdict, assert.Inconclusive)
	}
	return report, err
}

// FreeAddress gives a host:port on loopback that nothing listens on, and that no plan of this process will pick.
// Set it as a proxy's listen, so that code under test knows where to call its dependency before the plan runs.
func FreeAddress() (string, error) {
	port, err := ports.Free()
	if err != nil {
		return "", err
	}
	return "127.0.0.1:" + strconv.Itoa(port), nil
}
