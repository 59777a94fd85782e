package attack

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	testpb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/reflection"
	v1alpha "google.golang.org/grpc/reflection/grpc_reflection_v1alpha"
	"google.golang.org/grpc/status"

	"github.com/overload/overload/history"
)

// echo answers with the status that it is asked for, and with a size of -1 waits for the deadline.
type echo struct {
	testpb.UnimplementedTestServiceServer
}

func (echo) UnaryCall(ctx context.Context, r *testpb.SimpleRequest) (*testpb.SimpleResponse, error) {
	if _, limited := ctx.Deadline(); !limited {
		return nil, status.Error(codes.Internal, "no deadline")
	}
	if r.GetResponseSize() == -1 {
		<-ctx.Done()
		return nil, io.EOF
	}
	reply := &testpb.SimpleResponse{Username: strings.Join(metadata.ValueFromIncomingContext(ctx, "x-user"), "")}
	return reply, status.Error(codes.Code(r.GetResponseStatus().GetCode()), r.GetResponseStatus().GetMessage())
}

func (echo) StreamingOutputCall(r *testpb.StreamingOutputCallRequest, stream testpb.TestService_StreamingOutputCallServer) error {
	for range r.GetResponseParameters() {
		_ = stream.Send(&testpb.StreamingOutputCallResponse{})
	}
	return status.Error(codes.Code(r.GetResponseStatus().GetCode()), "")
}

func withReflection(s *grpc.Server) { reflection.Register(s) }

// serveGRPC gives the URL of the service, for a method's name to follow.
func serveGRPC(t *testing.T, register func(*grpc.Server), options ...grpc.ServerOption) string {
	l, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer(options...)
	testpb.RegisterTestServiceServer(server, echo{})
	register(server)
	go func() { _ = server.Serve(l) }()
	t.Cleanup(server.Stop)
	return "grpc://" + l.Addr().String() + "/grpc.testing.TestService/"
}

func calling(url, body string) Config {
	config := get(url)
	config.Requests[0].Targets[0].Body = []byte(body)
	return config
}

func TestGRPCCodesAreOutcomes(t *testing.T) {
	config := calling(serveGRPC(t, withReflection)+"UnaryCall", `{"responseStatus": {"code": ${seq}, "message": "code ${seq}%"}}`)
	request := &config.Requests[0]
	request.Expect, request.Rejected = &Match{Codes: []codes.Code{codes.OK, codes.NotFound}}, &Match{BodyContains: "code 6%"}
	run := newRig(t, config).send(Load{Burst: 9}).want(counts{
		"ok OK": 1, "failed CANCELLED": 1, "failed UNKNOWN": 1, "failed INVALID_ARGUMENT": 1, "timeout DEADLINE_EXCEEDED": 1,
		"ok NOT_FOUND": 1, "rejected ALREADY_EXISTS": 1, "failed PERMISSION_DENIED": 1, "rejected RESOURCE_EXHAUSTED": 1,
	})
	if n := run.Phases[0].Unended("").Count; n > 0 {
		t.Errorf("we are said to have hung up on %d, though the deadline was the server's own", n)
	}
}

// The server resets the stream, or answers with any error, at about the moment that we give up.
func TestGRPCDeadlineIsATimeout(t *testing.T) {
	config := calling(serveGRPC(t, withReflection)+"UnaryCall", `{"response_size": -1}`)
	config.Timeout = 200 * ms
	if run := newRig(t, config).send(Load{Rate: 500, Duration: 100 * ms}).done(); run.Phases[0].Unended("").Count != 50 {
		t.Errorf("causes: %v", run.Phases[0].Tally("").Causes)
	}
}

func TestGRPCStreamsHaveEvents(t *testing.T) {
	onlyOld := func(s *grpc.Server) {
		v1alpha.RegisterServerReflectionServer(s, reflection.NewServer(reflection.ServerOptions{Services: s}))
	}
	config := calling(serveGRPC(t, onlyOld)+"StreamingOutputCall", `{"responseParameters": [{}, {}, {}], "responseStatus": {"code": 14}}`)
	events := newRig(t, config).send(Load{Burst: 2}).want(counts{"rejected UNAVAILABLE": 2}).Phases[0].Tally("").Events
	// On a busy machine, a long wait for the status is a gap too.
	if gaps := events.Gaps.Seen; events.First.Seen.Count() != 2 || gaps.Count() < 4 || gaps.Count()-gaps.Over(leastSilence-ms) > 4 {
		t.Errorf("%d first events and %d gaps", events.First.Seen.Count(), events.Gaps.Seen.Count())
	}
}

func TestAnEmptyStreamIsToldFromAUnaryCall(t *testing.T) {
	url := serveGRPC(t, withReflection)
	for method, streams := range map[string]bool{"StreamingOutputCall": true, "UnaryCall": false} {
		var saved bytes.Buffer
		run := newRig(t, calling(url+method, "")).send(Load{Burst: 2}).want(counts{"ok OK": 2})
		if err := history.Write(&saved, []*history.Run{run}); err != nil {
			t.Fatal(err)
		}
		read, err := history.Read(&saved)
		if err != nil {
			t.Fatal(err)
		}
		if events := read[0].Phases[0].Tally("").Events; (events != nil) != streams {
			t.Errorf("%s has the events %+v", method, events)
		}
	}
}

func TestGRPCCallerOverTLSGetsJSON(t *testing.T) {
	cert, trusted := certificate(t, "svc.test")
	url := serveGRPC(t, withReflection, grpc.Creds(credentials.NewServerTLSFromCert(&cert)))
	config := calling("grpcs://svc.test/grpc.testing.TestService/UnaryCall", "")
	config.ConnectTo, config.TLS = strings.Split(url, "/")[2], &tls.Config{RootCAs: trusted}
	config.Requests[0].Targets[0].Header = http.Header{"X-User": {"ann ${seq}"}}
	caller, err := NewCaller(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	defer caller.Close()
	if reply, _ := caller.Call(t.Context(), 7, 0); reply.Outcome != history.OK || gjson.GetBytes(reply.Body, "username").Str != "ann 7" {
		t.Errorf("got %s (%s): %s", reply.Outcome, reply.Cause, reply.Body)
	}
}

func TestBadGRPCInputIsRefusedBeforeAnyLoad(t *testing.T) {
	url := serveGRPC(t, withReflection)
	for _, c := range []struct{ url, body, want string }{
		{url + "UnaryCal", "", `did you mean "grpc.testing.TestService/UnaryCall"`},
		{strings.Replace(url, "grpc.testing.", "", 1) + "UnaryCall", "", "grpc.testing.TestService/UnaryCall"},
		{url + "StreamingInputCall", "", "not supported"},
		{url + "UnaryCall", `{"responseStatus": {"cod": 1}}`, `did you mean "responseStatus.code"`},
		{url + "UnaryCall", `{"responseStatus": 5}`, "field responseStatus takes grpc.testing.EchoStatus"},
		{url + "UnaryCall", `{"responseSize": "secret${seq}"}`, "field responseSize takes int32"},
		{url + "StreamingOutputCall", `{"responseParameters": [{}, {"size": true}]}`, "field responseParameters.size takes int32"},
		{url + "UnaryCall", `size=1`, "not JSON"},
		{serveGRPC(t, func(*grpc.Server) {}) + "UnaryCall", "", "no server reflection: give its .proto files"},
		{strings.Replace(serveHTTP(t, http.NotFound), "http", "grpc", 1) + "/a.B/C", "", "does not speak gRPC"},
	} {
		_, err := New(t.Context(), calling(c.url, c.body), history.NewRecorder(&history.Run{}))
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestGRPCTimeoutHasEightDigitsAtMost(t *testing.T) {
	for d, want := range map[time.Duration]string{1: "1u", 5 * time.Second: "5000000u", time.Hour: "3600000m", 100 * time.Hour: "360000S"} {
		if got := grpcTimeout(d); got != want {
			t.Errorf("%v is %s, want %s", d, got, want)
		}
	}
}
