package plantest_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/overload/overload/plans"
	"github.com/overload/overload/plans/plantest"
)

// A test that is meant to fail needs a process of its own, so this one starts itself again.
func TestRun(t *testing.T) {
	if path := os.Getenv("PLAN"); path != "" && os.Getenv("PLANTEST_CHILD") != "" {
		server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		defer server.Close()
		plantest.Run(t, path, plans.Options{Target: server.URL})
		return
	}
	for path, wants := range map[string][]string{
		"testdata/verdicts.yaml": {
			`--- PASS: TestRun/few/ok.count_==_3`, `--- FAIL: TestRun/few/ok.count_==_4`, `--- FAIL: TestRun/few/ok.p99_<_1m`,
			`plantest_test.go:\d+: FAIL: .*3`, `INCONCLUSIVE: .*only 3 `,
		},
		"absent.yaml": {`--- FAIL: TestRun `, `could not run absent.yaml: .*cannot read`},
	} {
		child := exec.Command(os.Args[0], "-test.run=^TestRun$", "-test.v")
		child.Env = append(os.Environ(), "PLANTEST_CHILD=1", "PLAN="+path)
		output, err := child.CombinedOutput()
		for _, want := range wants {
			if err == nil || !regexp.MustCompile(want).Match(output) {
				t.Errorf("%s: %v, want a failure with %s:\n%s", path, err, want, output)
			}
		}
	}
}
