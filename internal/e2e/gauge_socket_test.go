package e2e

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"
)

func TestAGaugeFollowsTheLoadToAUnixSocket(t *testing.T) {
	t.Parallel()
	socket := filepath.Join(binDir, "gauge.sock") // a test's own folder may be too long for a socket
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/metrics" {
			_, _ = io.WriteString(w, "waiting 7\n")
		}
	})}}
	server.Start()
	defer server.Close()

	r := execute(t, command(t, "run", testPlan("gauge-socket.yaml"), "--set", "socket="+socket))
	text, _ := os.ReadFile(filepath.Join(r.dir, "report.json"))
	if gauge := gjson.GetBytes(text, "runs.0.phases.0.gauges.waiting"); gauge.Get("max").Int() != 7 {
		t.Errorf("got %s, want readings of 7", gauge)
	}
}
