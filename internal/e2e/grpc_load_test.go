package e2e

import (
	"encoding/json"
	"net"
	"testing"

	"google.golang.org/grpc"

	"github.com/overload/overload/internal/lab"
	"github.com/overload/overload/internal/testserver"
)

// serveGRPC runs a lab of 100 calls a second on grpc-go's own HTTP/2, and gives the URL of a method.
func serveGRPC(t *testing.T, slots int, method string, options ...grpc.ServerOption) string {
	t.Helper()
	service, err := lab.New(lab.Config{Workers: 4, ServiceTime: 40 * ms, Queue: slots})
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := service.GRPC(options...)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	t.Cleanup(service.Close)
	return "grpc://" + listener.Addr().String() + "/lab.Lab/" + method
}

func TestQueueChecksOnGRPC(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		slots        int
		method, want string
	}{
		"bounded":        {20, "Work", "pass pass pass"},
		"bounded stream": {20, "Stream", "pass pass pass"},
		"unbounded":      {lab.Unbounded, "Work", "fail fail fail"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expectOf(t, c.want, func() *report {
				// A limit on streams bounds no queue: callers open more connections.
				target := serveGRPC(t, c.slots, c.method, grpc.MaxConcurrentStreams(10))
				return execute(t, command(t, "run", testPlan("surge.yaml"), "--target", target))
			}).mustExitAs(t, c.want)
		})
	}
}

func TestProbeOfGRPC(t *testing.T) {
	t.Parallel()
	for want, slots := range map[string]int{"bounded": 20, "unbounded": lab.Unbounded} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			var found struct {
				Behaviour string
				Capacity  float64 `json:"capacity_rps"`
				Busy      bool    `json:"machine_busy"`
			}
			for try := 1; try == 1 || try <= tries && found.Behaviour == ""; try++ {
				output, _ := command(t, "probe", serveGRPC(t, slots, "Work"), "--body", `{"id": 7}`, "--timeout", "1s", "--json", "-").Output()
				if err := json.Unmarshal(output, &found); err != nil {
					t.Fatalf("%v: %s", err, output)
				}
			}
			if found.Behaviour != want {
				t.Errorf("got %+v", found)
			}
			if !found.Busy {
				between(t, "capacity", found.Capacity, 85, 115)
			}
		})
	}
}

func TestGoAwayFailsNoRequest(t *testing.T) {
	t.Parallel()
	nginx := testserver.Start(t, testserver.Nginx(`server { listen ${addr} http2; keepalive_requests 200; return 200 "ok"; }`))
	r := expect(t, "pass pass", "run", testPlan("goaway.yaml"), "--target", nginx.URL)
	r.mustSay(t, "GOAWAY left unprocessed")
}
