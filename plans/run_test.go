package plans_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/plans"
)

func written(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "plan.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func serving(t *testing.T, handle func()) string {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { handle() }))
	t.Cleanup(server.Close)
	return server.URL
}

func TestMistakesAreErrorsAndSendNothing(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	target := serving(t, func() { t.Error("a request was sent") })
	for want, try := range map[string]struct {
		path    string
		options plans.Options
	}{
		"cannot read absent.yaml":      {path: "absent.yaml"},
		"there is no check":            {path: written(t, "phases: [{burst: 1}]")},
		`did you mean "rate"`:          {"backpressure", plans.Options{Set: map[string]string{"rat": "1/s"}}},
		`unknown variant "slow"`:       {"backpressure", plans.Options{Only: []string{"slow"}}},
		"the overload program on PATH": {path: "queue"}, // or it would start this test again as its service
	} {
		try.options.Target = target
		if report, err := plans.Run(t.Context(), try.path, try.options); err == nil || !strings.Contains(err.Error(), want) || report.Verdict != assert.Inconclusive {
			t.Errorf("%s, %v: want an error with %q", report.Verdict, err, want)
		}
	}
}

func TestItStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	address, _ := plans.FreeAddress()
	report, err := plans.Run(ctx, written(t, `
proxies: {db: {listen: "`+address+`", upstream: "127.0.0.1:1"}}
phases: [{rate: 10/s, duration: 1h, assert: ok.count >= 0}]`), plans.Options{Target: serving(t, cancel)})
	if !errors.Is(err, context.Canceled) || report.Verdict != assert.Inconclusive || !report.Runs[0].Interrupted {
		t.Errorf("%v\n%s", err, report)
	}
	if listener, err := net.Listen("tcp", address); err != nil {
		t.Errorf("the proxy was left: %v", err)
	} else {
		listener.Close()
	}
}

func TestPlansRunSideBySide(t *testing.T) {
	path := written(t, `
timeout: 1m
proxies: {target: {protocol: http}}
phases:
  - name: five
    burst: 5
    compare: {healthy: null, broken: {faults: {target: {status: 500}}}}
    assert: ok.count == 5`)
	for range 8 {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			report, err := plans.Run(t.Context(), path, plans.Options{Target: serving(t, func() {}), Seed: 7})
			var got []string
			for _, c := range report.Checks {
				got = append(got, c.Variant, c.Phase, string(c.Verdict))
			}
			if err != nil || report.Verdict != assert.Fail || strings.Join(got, " ") != "healthy five pass broken five fail" || !strings.Contains(report.String(), "seed 7") {
				t.Errorf("%v, %q\n%s", err, got, report)
			}
		})
	}
}

func TestNoAddressIsGivenTwice(t *testing.T) {
	given := map[string]bool{}
	for range 1000 { // drawn at random, some 25 would be
		address, err := plans.FreeAddress()
		if err != nil || given[address] {
			t.Fatal(address, err)
		}
		given[address] = true
	}
}
