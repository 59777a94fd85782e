package main

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/internal/audit"
	"github.com/overload/overload/internal/demos"
	"github.com/overload/overload/internal/plan"
)

func auditDemo(c *cli.Context) error {
	if c.Bool("plan") {
		_, err := fmt.Fprint(c.App.Writer, demos.AuditPlan)
		return err
	}
	p, err := plan.Read(plan.Source{File: "audit", Data: []byte(demos.AuditPlan), ForProbe: true})
	if err != nil {
		return err
	}
	subject, err := audit.FromPlan(p, plan.Source{File: "audit"}, "")
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "%s\n\n", demos.Audit.Summary)
	result, err := runAudit(c, subject, audit.Options{Questions: slices.Collect(maps.Keys(demos.AuditVerdicts))})
	if err != nil {
		return err
	}
	for _, f := range result.Findings {
		switch {
		case f.Verdict == assert.Inconclusive:
			return &exitError{exitInconclusive, fmt.Errorf("%s was inconclusive: the machine may be too busy, so try again", f.Question)}
		case string(f.Verdict) != demos.AuditVerdicts[f.Question]:
			return &exitError{exitFail, fmt.Errorf("%s did not give the verdict that it is there to show", f.Question)}
		}
	}
	fmt.Fprint(os.Stderr, "\nEach question gave the verdict that it is there to show.\n"+
		"Next: `overload audit URL --run COMMAND --env-file .env` on a service of your own.\n")
	return nil
}
