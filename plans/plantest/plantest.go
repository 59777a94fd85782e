// Package plantest runs a plan as part of a Go test.
package plantest

import (
	"context"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/internal/report/text"
	"github.com/overload/overload/plans"
)

// Run runs a plan with [plans.Run], and gives each check a subtest named VARIANT/PHASE/CHECK. One that fails, or is
// inconclusive, fails its subtest. A plan that cannot run ends the test. The whole report goes to the test's log.
func Run(t *testing.T, plan string, options plans.Options) plans.Report {
	t.Helper()
	ctx := t.Context()
	if deadline, ok := t.Deadline(); ok {
		// At go test's -timeout the process panics, with no report and with services still running.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)*9/10)
		defer cancel()
	}
	if options.Log == nil {
		options.Log = t.Output()
	}
	report, err := plans.Run(ctx, plan, options)
	if report.String() != "" {
		t.Log("\n" + report.String())
	}
	for _, check := range report.Checks {
		t.Run(path.Join(check.Variant, check.Phase, check.Check), func(t *testing.T) {
			t.Helper()
			if check.Verdict != assert.Pass {
				t.Errorf("%s: %s\n%s", strings.ToUpper(string(check.Verdict)), text.Plain(check.Message), text.Plain(check.Advice))
			}
		})
	}
	if err != nil {
		t.Fatalf("could not run %s: %v", plan, err)
	}
	return report
}
