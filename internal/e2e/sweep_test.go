package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
)

func TestSweep(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.URL.Path == "/3" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer server.Close()
	sweep := func(args ...string) (output string, code int, result gjson.Result) {
		cmd := command(t, append([]string{"sweep", testPlan("sweep.yaml"), "--target", server.URL, "--json", "sweep.json"}, args...)...)
		out, _ := cmd.CombinedOutput()
		text, _ := os.ReadFile(filepath.Join(cmd.Dir, "sweep.json"))
		return string(out), cmd.ProcessState.ExitCode(), gjson.ParseBytes(text)
	}

	for args, want := range map[string]string{
		"--over=sise=1..3":              `did you mean "size"`,
		"--over=idle=1..3":              "never uses ${var.idle}",
		"--over=rate=50/s,fast":         "with rate=fast",
		"--over=size=1..3 --set=size=2": "drop the --set",
		"--over=size=1..3 --max-runs=2": "from 3 to",
	} {
		if output, code, _ := sweep(strings.Fields(args)...); code != 2 || !strings.Contains(output, want) || requests.Load() > 0 {
			t.Errorf("%s: exit %d after %d requests, want 2 and %q:\n%s", args, code, requests.Load(), want, output)
		}
	}

	output, code, result := sweep("--over=size=1..3")
	if got := result.Get("edges|@ugly").Raw; code != 0 || got != `[{"from":2,"to":3,"becomes":"fail"}]` {
		t.Errorf("exit %d, with the edges %s:\n%s", code, got, output)
	}
}
