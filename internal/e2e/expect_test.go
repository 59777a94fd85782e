package e2e

import (
	"encoding/json"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/overload/overload/internal/lab"
)

const tries = 5

// report is the JSON report as a user's script reads it, with what was printed beside it.
type report struct {
	Verdict string
	Runs    []struct {
		Variant string
		Phases  []phase
	}

	output string
	code   int
	dir    string
}

type phase struct {
	Name      string
	Scheduled int
	Outcomes  map[string]outcome
	Checks    []check
}

type outcome struct {
	Count  int
	Causes map[string]int
	P50    float64 `json:"p50_ms"`
	P99    float64 `json:"p99_ms"`
	Max    float64 `json:"max_ms"`
}

type check struct {
	Check, Verdict, Message string
	Evidence                map[string]float64
}

// last is the last phase of a run.
func (r *report) last(run int) phase { return r.Runs[run].Phases[len(r.Runs[run].Phases)-1] }

// verdicts has a word for each check in order, and "|" between runs.
func (r *report) verdicts() []string {
	var words []string
	for i, run := range r.Runs {
		if i > 0 {
			words = append(words, "|")
		}
		for _, p := range run.Phases {
			for _, c := range p.Checks {
				words = append(words, c.Verdict)
			}
		}
	}
	return words
}

func execute(t *testing.T, cmd *exec.Cmd) *report {
	t.Helper()
	cmd.Args = append(cmd.Args, "--json", "report.json", "--history", "history")
	output, err := cmd.CombinedOutput()
	text, missing := os.ReadFile(filepath.Join(cmd.Dir, "report.json"))
	r := &report{output: string(output), code: cmd.ProcessState.ExitCode(), dir: cmd.Dir}
	if missing != nil || json.Unmarshal(text, r) != nil {
		t.Fatalf("%s: no report (%v)\n%s", cmd, err, output)
	}
	t.Logf("%s\n%s", cmd, output)
	return r
}

// expect runs the binary and holds its verdicts to want, such as "pass fail | pass pass".
func expect(t *testing.T, want string, args ...string) *report {
	t.Helper()
	r := expectOf(t, want, func() *report { return execute(t, command(t, args...)) })
	if args[0] == "demo" {
		want = "pass" // its fails are what it came to show
	}
	r.mustExitAs(t, want)
	return r
}

func (r *report) mustExitAs(t *testing.T, verdicts string) {
	t.Helper()
	code := 0
	switch {
	case strings.Contains(verdicts, "fail"):
		code = 1
	case strings.Contains(verdicts, "inconclusive"):
		code = 3
	}
	if r.code != code {
		t.Fatalf("exit code %d, want %d", r.code, code)
	}
}

// expectOf tries again after an inconclusive verdict or an unmeasured capacity, which are right
// on a machine too busy to deliver the load. A wrong pass or a wrong fail is final.
func expectOf(t *testing.T, want string, run func() *report) *report {
	t.Helper()
	for try := 1; ; try++ {
		r := run()
		got := r.verdicts()
		if slices.Equal(got, strings.Fields(want)) {
			return r
		}
		noise := slices.EqualFunc(got, strings.Fields(want), func(got, want string) bool { return got == want || got == "inconclusive" })
		noise = noise || r.code == 4 && strings.Contains(r.output, "our own side was the limit")
		if !noise || try == tries {
			t.Fatalf("got %q, want %q; the history is %s", strings.Join(got, " "), want, keepHistory(r))
		}
		t.Logf("trying again after %q", strings.Join(got, " "))
	}
}

func keepHistory(r *report) string {
	dir, err := os.MkdirTemp("", "overload-failed")
	kept := filepath.Join(dir, "history")
	if err != nil || os.Rename(filepath.Join(r.dir, "history"), kept) != nil {
		return "lost"
	}
	return kept
}

func (r *report) mustSay(t *testing.T, phrase string) {
	t.Helper()
	if !strings.Contains(strings.Join(strings.Fields(r.output), " "), phrase) {
		t.Errorf("the output does not say %q", phrase)
	}
}

func between(t *testing.T, what string, got, least, most float64) {
	t.Helper()
	if got < least || got > most {
		t.Errorf("%s is %v, want %v to %v", what, got, least, most)
	}
}

// serve runs a lab in this process, and gives its address.
func serve(t *testing.T, config lab.Config) string {
	t.Helper()
	service, err := lab.New(config)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(service)
	t.Cleanup(server.Close)
	t.Cleanup(service.Close)
	return server.Listener.Addr().String()
}
