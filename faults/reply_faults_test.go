package faults_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"

	"github.com/overload/overload/history"
)

func TestHangBodyPassesOnlyTheHeaders(t *testing.T) {
	t.Parallel()
	const head = "HTTP/1.1 200 OK\r\nX-Own: 1\r\nContent-Length: 2\r\n\r\n"
	for _, text := range []string{"hang: body", "[hang: body, latency: 20ms]"} {
		r, caller, server := ends(t, text, get)
		send(t, server, "HTTP/1.1 103 Early Hints\r\n\r\n"+head+"ok")
		server.Close()
		expect(t, caller, "HTTP/1.1 103 Early Hints\r\n\r\n"+head)
		r.apply("none")
		wantSilence(t, text, caller)
		caller.Close()
		r.await("the caller give up", func(t *history.Traffic) bool { return t.Abandoned.Over(glance) == 1 })
	}
}

func TestTruncateBodyClosesAfterTheHeaders(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ fault, head, body string }{
		{"truncate: body", "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n", "ok"},
		{"[truncate: body, latency: 20ms]", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", "2\r\nok\r\n0\r\n\r\n"},
	} {
		_, caller, server := ends(t, c.fault, get)
		send(t, server, c.head+c.body)
		if got, err := io.ReadAll(caller); string(got) != c.head || err != nil {
			t.Errorf("%s: got %q, %v", c.fault, got, err)
		}
	}
}

func TestAReplyWithNoBodyIsSpared(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"hang: body", "truncate: body"} {
		r, served := startHTTP(t, text)
		client := newClient(t)
		if r.status(client, "GET", "/", "")+r.status(client, "GET", "/", "") != 400 || served.Load() != 2 || r.finish().Stuck.Count() > 0 {
			t.Errorf("%s stopped an empty reply", text)
		}
	}
}

func TestHangBodyOnAStream(t *testing.T) {
	t.Parallel()
	r := startH2(t, "{hang: body, path: /seen}", nil)
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	result := r.begin(ctx, "/seen", "hello")
	<-r.reached
	r.await("the call", func(t *history.Traffic) bool { return t.Faulted == 1 })
	r.wantEcho(5)
	wantNothing(t, result)
	leave()
	if got := <-result; !strings.HasPrefix(got, "200 (") {
		t.Errorf("got %q, want the status and no body", got)
	}
	r.await("the caller give up", func(t *history.Traffic) bool { return t.Abandoned.Count() == 1 })
}

func TestTruncateBodyKeepsBehindDelayedHeadersOnAStream(t *testing.T) {
	t.Parallel()
	r := startH2(t, "[{truncate: body, path: /seen}, {latency: 20ms, path: /seen}]", nil)
	if got := <-r.begin(t.Context(), "/seen", "hello"); got != "200 (reset)" {
		t.Errorf("got %q", got)
	}
	if r.wantEcho(5); !r.finish().HTTP2 {
		t.Error("HTTP/2 is not on record")
	}
}

func TestRetryAfter(t *testing.T) {
	t.Parallel()
	const fault = "{status: 503, retry_after: 1500ms}"
	plain, _ := startHTTP(t, fault)
	h2 := startH2(t, fault, nil)
	for address, through := range map[string]http.RoundTripper{plain.Addr(): newClient(t).Transport, h2.Addr(): h2.conn} {
		request, _ := http.NewRequest(http.MethodGet, "http://"+address, nil)
		reply, err := through.RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		if reply.Body.Close(); reply.Header.Get("Retry-After") != "2" {
			t.Errorf("got %v", reply.Header)
		}
	}
}

// The library's own backoff is 1ms, so only the pushback can make it wait.
func TestGRPCObeysThePushback(t *testing.T) {
	t.Parallel()
	r := startH2(t, "{status: UNAVAILABLE, retry_after: 150ms}", nil)
	conn, err := grpc.NewClient(r.Addr(), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDefaultServiceConfig(`{"methodConfig": [{"name": [{}],
		"retryPolicy": {"maxAttempts": 2, "initialBackoff": "0.001s", "maxBackoff": "0.001s", "backoffMultiplier": 1, "retryableStatusCodes": ["UNAVAILABLE"]}}]}`))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_, _ = healthpb.NewHealthClient(conn).Check(metadata.AppendToOutgoingContext(t.Context(), "x-id", "1"), nil)
	waits := r.finish().Traces[0].Waits
	if len(waits) != 1 || waits[0].Asked != 150*time.Millisecond || waits[0].Took < waits[0].Asked {
		t.Errorf("the waits are %v", waits)
	}
}
