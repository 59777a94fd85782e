package plan

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/overload/overload/internal/units"
)

var (
	yamlBlock    = regexp.MustCompile("(?ms)^( *)```ya?ml\n(.*?)^ *```")
	hasPhases    = regexp.MustCompile(`(?m)^phases:`)
	hasOwnTarget = regexp.MustCompile(`(?m)^(target|requests_file):|url: *"?http`)
	envReference = regexp.MustCompile(`\$\{env\.(\w+)\}`)
)

// wantValid holds a plan to the reader and the schema. It supplies what a user would: a target and the environment.
func wantValid(t *testing.T, place, text string) {
	t.Helper()
	source := Source{File: place, Dir: "../e2e/testdata", Data: []byte(text)}
	if !hasOwnTarget.MatchString(text) {
		source.Target = "http://127.0.0.1:1/"
	}
	for _, match := range envReference.FindAllStringSubmatch(text, -1) {
		t.Setenv(match[1], "http://127.0.0.1:1")
	}
	if _, err := Read(source); err != nil {
		t.Error(err)
	} else if err := fitSchema(t, text); err != nil {
		t.Errorf("%s: %v", place, err)
	}
}

func TestPlansInTheDocsAreValid(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	readme, _ := filepath.Glob("../../README.md")
	found := 0
	for _, path := range append(pages, readme...) {
		page := strings.ReplaceAll(readText(t, path), "\r\n", "\n")
		for _, at := range yamlBlock.FindAllStringSubmatchIndex(page, -1) {
			indent, block := page[at[2]:at[3]], page[at[4]:at[5]]
			// With blank lines in front, a problem's line is that of the page.
			block = strings.ReplaceAll(strings.Repeat("\n", strings.Count(page[:at[4]], "\n"))+block, "\n"+indent, "\n")
			if hasPhases.MatchString(block) {
				found++
				wantValid(t, path, block)
			}
		}
	}
	if found == 0 {
		t.Error("found no plans")
	}
}

func TestTheReferenceHasEveryKeyAndLimit(t *testing.T) {
	page := readText(t, "../../docs/plans.md")
	for kind, known := range keys {
		for _, key := range known {
			if !strings.Contains(page, "`"+key+"`") {
				t.Errorf("the %s key %s is missing", kind, key)
			}
		}
	}
	for what, limit := range map[string]string{
		"Plan file": fmt.Sprint(maxPlanBytes>>20, " MiB"), "Nesting": fmt.Sprint(maxDepth), "Phases": units.Count(maxPhases),
		"Requests": units.Count(maxRequests), "Variants": units.Count(maxVariants), "Checks": units.Count(maxChecks),
		"Rate": units.Rate(maxRate), "Burst": units.Count(maxBurst), "Services, proxies, gauges": units.Count(maxNamed),
	} {
		if row := "| " + what + " | " + limit + " "; !strings.Contains(page, row) {
			t.Errorf("no row begins %q", row)
		}
	}
}
