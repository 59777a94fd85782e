package sweep

import (
	"context"
	"fmt"
	"maps"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/plan"
	"github.com/overload/overload/internal/runner"
)

// Plan hands the runner a plan for each value.
type Plan struct {
	Source   plan.Source
	Variable string
	Variants func(*plan.Plan) ([]plan.Variant, error) // those that are to run
	Options  runner.Options

	rest   *rest
	trials int
}

// Read gives the plan with the variable set to that text.
func (s *Plan) Read(text string) (*plan.Plan, error) {
	source := s.Source
	source.Set = map[string]string{s.Variable: text}
	maps.Copy(source.Set, s.Source.Set)
	return plan.Read(source)
}

// UsesVariable tells a var that is used from one that is only declared: a value that depends on itself is a problem once it is read.
func (s *Plan) UsesVariable() bool {
	_, err := s.Read("${var." + s.Variable + "}")
	return err != nil
}

// Try is a [Try].
func (s *Plan) Try(ctx context.Context, v Value) (Trial, error) {
	s.trials++
	setting := s.Variable + "=" + v.Text
	trial, err := s.run(ctx, v, setting)
	if err != nil {
		return trial, fmt.Errorf("with %s: %w", setting, err)
	}
	if ctx.Err() == nil {
		s.Options.Progress.Printf("run %d: %s: %s", s.trials, setting, trial.Verdict)
	}
	return trial, nil
}

func (s *Plan) run(ctx context.Context, v Value, setting string) (trial Trial, err error) {
	p, err := s.Read(v.Text)
	if err != nil {
		return trial, err
	}
	variants, err := s.Variants(p)
	if err != nil {
		return trial, err
	}
	if s.rest == nil {
		s.rest, err = measureRest(ctx, p, s.Options)
	} else {
		err = s.rest.await(ctx)
	}
	if err != nil {
		return trial, err
	}
	trial.Reused = s.rest.plan != nil
	options := s.Options
	options.Seed += uint64(s.trials) // a verdict that holds for one seed only must show as unsure
	options.Finished = func(run *history.Run) {
		run.Plan = fmt.Sprintf("%s: %s (run %d)", run.Plan, setting, s.trials)
		trial.Runs = append(trial.Runs, run)
	}
	if err := runner.Run(ctx, p, variants, options); err != nil {
		return trial, err
	}
	trial.Verdict = assert.Pass
	for _, judgement := range assert.Judge(trial.Runs) {
		trial.Verdict = assert.Worst(trial.Verdict, judgement.Verdict)
	}
	return trial, nil
}
