package report

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/report/figures"
	"github.com/overload/overload/internal/report/layout"
	"github.com/overload/overload/internal/report/text"
)

func shown(t *testing.T, r *Report, columns int, colour bool) string {
	t.Helper()
	var out bytes.Buffer
	if err := (&Terminal{w: &out, screen: screen{layout.Screen{Columns: columns, Colour: colour}}}).Finish(r); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTerminalExplains(t *testing.T) {
	t.Parallel()
	all := samples()
	for sample, phrases := range map[string][]string{
		"fail":        {"surge 300/s for 6s", "timeout 1,501 83.4% waiting for response", "FAIL queue_bounded held", "Cap its queue", "FAIL 3 of 3 checks failed"},
		"stalled":     {"unsent 150 30% stall", "our own lag: requests went out late", "stood still", "the longest for 2s at 1s into the run"},
		"interrupted": {"The run ended before this phase.", "the whole run INCONCLUSIVE interrupted"},
		"variants": {
			"with refuse on stock", "detail failed 100 100% 1ms 1ms 1ms 502", "detail retries failed 200",
			"proxy stock: calls not observable under blackhole", "gauge waiting: no readings, 100 readings failed (timed out)",
		},
	} {
		wantWords(t, written(t, all[sample], "terminal"), phrases...)
	}
}

func TestTerminalPrintsEachRunOnce(t *testing.T) {
	t.Parallel()
	var out bytes.Buffer
	terminal, runs := NewTerminal(&out), variants()
	for n := 1; n < len(runs); n++ {
		if err := terminal.Runs(New(runs[:n])); err != nil {
			t.Fatal(err)
		}
		wantWords(t, out.String(), "["+runs[n-1].Variant+"]")
	}
	if err := terminal.Finish(New(runs)); err != nil {
		t.Fatal(err)
	}
	if whole := written(t, New(runs), "terminal"); out.String() != whole {
		t.Errorf("piece by piece:\n%s\nat once:\n%s", &out, whole)
	}
}

func TestTerminalWrapsAndLosesNoWord(t *testing.T) {
	t.Parallel()
	escapes := regexp.MustCompile("\x1b\\[[0-9;]*m")
	for name, r := range samples() {
		wide := written(t, r, "terminal")
		if strings.Contains(wide, "\x1b") {
			t.Errorf("%s: colour in a file", name)
		}
		if coloured := shown(t, r, layout.MaxColumns, true); coloured == wide || escapes.ReplaceAllString(coloured, "") != wide {
			t.Errorf("%s: colour must change the look and nothing else:\n%s", name, coloured)
		}
		for _, columns := range []int{72, 80, 100} {
			out := shown(t, r, columns, false)
			for line := range strings.Lines(out) {
				if text.Width(line) > columns || strings.HasSuffix(line, " \n") {
					t.Errorf("%s in %d columns: %q", name, columns, line)
				}
			}
			for _, c := range figures.ChecksOf(r.runs) {
				wantWords(t, out, c.Message)
			}
		}
	}
}

func TestManyRequestsShareOneTable(t *testing.T) {
	t.Parallel()
	runs := variants()
	for _, run := range runs {
		for i := range figures.MaxRequestsShown {
			run.Requests = append(run.Requests, fmt.Sprint("extra", i))
		}
	}
	r := New(runs)
	wantWords(t, written(t, r, "terminal"), "first attempts ok 100 50%", "retries failed 200", "all requests ok 50% 0% 50%")
	if got := len(decoded(t, r).Get("runs.0.phases.0.requests").Map()); got != figures.MaxRequestsShown+2 {
		t.Errorf("JSON has %d requests", got)
	}
}

func TestCausesAreListedCommonestFirst(t *testing.T) {
	t.Parallel()
	o := figures.NewOutcomes([]*history.Tally{{Outcome: history.Unsent, Count: 2015, Causes: map[string]int64{"a": 1, "b": 2000, "c": 3, "d": 5, "e": 6}}}, false)
	if got, want := o[history.Unsent].CauseWords(), "b × 2,000, e × 6, d × 5, c × 3, and 1 other"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
