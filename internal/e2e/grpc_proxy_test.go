package e2e

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/sony/gobreaker/v2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
)

const threeAttempts = `{"methodConfig": [{"name": [{}], "retryPolicy": {"maxAttempts": 3,
	"initialBackoff": "0.01s", "maxBackoff": "1s", "backoffMultiplier": 2, "retryableStatusCodes": ["UNAVAILABLE"]}}]}`

// grpcCaller is a service whose dependency is a grpc-go server, which it calls on one connection.
type grpcCaller struct {
	policy   string
	deadline time.Duration
	permits  chan struct{}
	breaker  *gobreaker.CircuitBreaker[*healthpb.HealthCheckResponse]

	client healthpb.HealthClient
	ctx    context.Context // not the request's, which would end a call that has no deadline
}

func (c grpcCaller) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if c.permits != nil {
		select {
		case c.permits <- struct{}{}:
			defer func() { <-c.permits }()
		default:
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
	}
	ctx := metadata.AppendToOutgoingContext(c.ctx, "x-request-id", r.Header.Get("X-Request-Id"))
	if c.deadline > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.deadline)
		defer cancel()
	}
	call := func() (*healthpb.HealthCheckResponse, error) {
		return c.client.Check(ctx, new(healthpb.HealthCheckRequest))
	}
	var err error
	if c.breaker != nil {
		_, err = c.breaker.Execute(call)
	} else {
		_, err = call()
	}
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
	}
}

// start gives the arguments that point a plan at the service and its dependency.
func (c grpcCaller) start(t *testing.T) []string {
	listen := func() net.Listener {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		return listener
	}
	listener, forProxy, dependency := listen(), listen(), grpc.NewServer()
	defer forProxy.Close()
	healthpb.RegisterHealthServer(dependency, health.NewServer())
	go func() { _ = dependency.Serve(listener) }()
	t.Cleanup(dependency.Stop)

	// A run that is tried again has a new proxy, which the client must find soon.
	soon := grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: 10 * time.Millisecond, MaxDelay: 10 * time.Millisecond}, MinConnectTimeout: time.Minute}
	options := []grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithConnectParams(soon)}
	if c.policy != "" {
		options = append(options, grpc.WithDefaultServiceConfig(c.policy))
	}
	conn, err := grpc.NewClient(forProxy.Addr().String(), options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	c.client, c.ctx = healthpb.NewHealthClient(conn), t.Context()
	service := httptest.NewServer(c)
	t.Cleanup(service.Close)
	return []string{"--target", service.URL, "--set", "listen=" + forProxy.Addr().String(), "--set", "upstream=" + listener.Addr().String()}
}

func TestChecksSeeGRPCStreamsAsCalls(t *testing.T) {
	t.Parallel()
	breaker := gobreaker.NewCircuitBreaker[*healthpb.HealthCheckResponse](gobreaker.Settings{Timeout: time.Minute})
	for name, c := range map[string]struct {
		caller     grpcCaller
		plan, want string
	}{
		"a retry policy": {grpcCaller{policy: threeAttempts}, "retries", "pass fail pass"},
		"a deadline":     {grpcCaller{deadline: 100 * time.Millisecond}, "gives-up", "pass"},
		"no deadline":    {grpcCaller{}, "gives-up", "fail"},
		"a limit":        {grpcCaller{permits: make(chan struct{}, 3)}, "limit", "pass"},
		"no limit":       {grpcCaller{}, "limit", "fail"},
		"a breaker":      {grpcCaller{breaker: breaker}, "breaker", "pass"},
		"no breaker":     {grpcCaller{}, "breaker", "fail"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expect(t, c.want, append([]string{"run", testPlan("grpc-" + c.plan + ".yaml")}, c.caller.start(t)...)...)
		})
	}
}
