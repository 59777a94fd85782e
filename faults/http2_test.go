package faults_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"github.com/overload/overload/faults"
	"github.com/overload/overload/history"
)

func onlyH2C() *http.Protocols {
	protocols := new(http.Protocols)
	protocols.SetUnencryptedHTTP2(true)
	return protocols
}

// h2Rig is a proxy between a server that echoes and one connection of a caller, which never sends anything again.
type h2Rig struct {
	*rig
	server   *httptest.Server
	conn     *http.ClientConn
	reached  chan string // the paths under /seen that got to the server
	canceled atomic.Int64
	proceed  chan struct{} // lets /seen/wait reply
}

func startH2(t *testing.T, text string, limits *http.HTTP2Config) *h2Rig {
	r := &h2Rig{reached: make(chan string, 1000), proceed: make(chan struct{})}
	r.server = httptest.NewUnstartedServer(r)
	r.server.Config.Protocols, r.server.Config.HTTP2 = onlyH2C(), limits
	r.server.Start()
	t.Cleanup(r.server.Close)
	r.rig = start(t, faults.Config{HTTP: true, Upstream: r.server.Listener.Addr().String(), Correlate: "X-Id"}, text)
	r.connect()
	return r
}

func (r *h2Rig) connect() {
	conn, err := (&http.Transport{Protocols: onlyH2C()}).NewClientConn(r.t.Context(), "http", r.Addr())
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { conn.Close() })
	r.conn = conn
}

func (r *h2Rig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if strings.HasPrefix(request.URL.Path, "/seen") {
		r.reached <- request.URL.Path
	}
	if request.URL.Path == "/seen/wait" {
		select {
		case <-r.proceed:
		case <-request.Context().Done():
			r.canceled.Add(1)
		}
	}
	body, _ := io.ReadAll(request.Body)
	w.Header()["X-Long"] = request.Header["X-Long"]
	_, _ = w.Write(body)
	w.(http.Flusher).Flush()
	w.Header().Set(http.TrailerPrefix+"Sum", request.Trailer.Get("Sum"))
}

// post gives the status and the body, as far as they came.
func (r *h2Rig) post(ctx context.Context, path, body string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://a"+path, strings.NewReader(body))
	reply, err := r.conn.RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	got, err := io.ReadAll(reply.Body)
	return fmt.Sprint(reply.StatusCode, " ", string(got)), err
}

// begin gives a call's result once it has one.
func (r *h2Rig) begin(ctx context.Context, path, body string) <-chan string {
	result := make(chan string, 1)
	go func() {
		got, err := r.post(ctx, path, body)
		switch {
		case err != nil && strings.Contains(err.Error(), "INTERNAL_ERROR"):
			got += "(reset)"
		case err != nil:
			got += "(" + err.Error() + ")"
		}
		result <- got
	}()
	return result
}

func (r *h2Rig) wantEcho(size int) {
	r.t.Helper()
	body := strings.Repeat("n", size)
	if got := <-r.begin(r.t.Context(), "/neighbour", body); got != "200 "+body {
		r.t.Fatalf("a neighbour got %d bytes: %.100s", len(got), got)
	}
}

func wantNothing(t *testing.T, result <-chan string) {
	t.Helper()
	select {
	case got := <-result:
		t.Fatalf("got %.100q", got)
	case <-time.After(glance):
	}
}

func TestHTTP2PassesUnchanged(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"none", "{latency: 1ms, jitter: 1ms, stream: both}", "{slice: 9kB, variation: 8kB, stream: both}"} {
		// Small windows and few streams, so that each side has to wait for the other.
		r := startH2(t, text, &http.HTTP2Config{MaxConcurrentStreams: 3, MaxReceiveBufferPerStream: 20_000})
		var group sync.WaitGroup
		for i, size := range []int{0, 1, 16 << 10, 65_536, 3 << 20, 5 << 20, 100, 100} {
			group.Go(func() {
				body, long := make([]byte, size), strings.Repeat(fmt.Sprint("~", i), 20_000)
				_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(body)
				request, _ := http.NewRequest(http.MethodPut, "http://a/", io.NopCloser(bytes.NewReader(body)))
				request.Header.Set("X-Long", long)
				request.Trailer = http.Header{"Sum": {fmt.Sprint(i)}}
				reply, err := r.conn.RoundTrip(request)
				if err != nil {
					t.Error(text, err)
					return
				}
				defer reply.Body.Close()
				got, err := io.ReadAll(reply.Body)
				if !bytes.Equal(got, body) || reply.Header.Get("X-Long") != long || reply.Trailer.Get("Sum") != fmt.Sprint(i) {
					t.Errorf("under %s, %d bytes came back as %d, with trailers %v: %v", text, size, len(got), reply.Trailer, err)
				}
			})
		}
		group.Wait()
		if free := r.conn.Available() + r.conn.InFlight(); free != 3 {
			t.Errorf("the caller was told of %d streams", free)
		}
		if calls := r.finish().Calls; calls != 8 {
			t.Errorf("%d calls", calls)
		}
	}
}

func TestHTTP2FaultsSpareTheNeighbours(t *testing.T) {
	t.Parallel()
	const waits, large = "", 20 << 20 // which is more than a connection's window
	for text, c := range map[string]struct {
		size    int
		want    string
		reaches bool
	}{
		"hang: true":                      {large, waits, false},
		"latency: 1h":                     {large, waits, true},
		"latency: 1h, stream: upstream":   {large, waits, false},
		"bandwidth: 0B/s":                 {large, waits, true},
		"bottleneck: {service_time: 1h}":  {5, waits, false},
		"discard: true":                   {large, waits, true},
		"discard: true, stream: upstream": {5, waits, false},
		"slow_close: 1h":                  {5, waits, true},
		"discard: true, after: 300ms":     {5, "(reset)", true},
		"reset: true":                     {5, "(reset)", false},
		"reset: true, stream: downstream": {5, "(reset)", true},
		"truncate: body":                  {5, "200 (reset)", true},
		"truncate: 3B":                    {5, "200 xxx(reset)", true},
		"slice: 2B, gap: 1ms":             {5, "200 xxxxx", true},
		"status: 429":                     {5, "429 Too Many Requests\n", false},
		"status: unavailable":             {large, "503 Service Unavailable\n", false},
	} {
		t.Run(text, func(t *testing.T) {
			t.Parallel()
			r := startH2(t, "{"+text+", path: /seen}", nil)
			ctx, leave := context.WithCancel(t.Context())
			defer leave()
			result := r.begin(ctx, "/seen?a", strings.Repeat("x", c.size))
			if c.reaches {
				<-r.reached
			}
			if c.want == waits {
				r.await("the call", func(t *history.Traffic) bool { return t.Faulted == 1 })
				r.wantEcho(2 << 20)
				wantNothing(t, result)
				leave()
			} else if got := <-result; got != c.want {
				t.Errorf("got %q", got)
			}
			r.wantEcho(5)
			if len(r.reached) > 0 {
				t.Error("the upstream saw it")
			}
			if faulted := r.finish().Faulted; faulted != 1 {
				t.Errorf("%d calls met the fault", faulted)
			}
		})
	}
}

func TestHTTP2CountsStreamsAndPassesCancellation(t *testing.T) {
	t.Parallel()
	r := startH2(t, "none", nil)
	for round := range int64(2) {
		ctx, leave := context.WithCancel(t.Context())
		for range 5 {
			r.begin(ctx, "/seen/wait", "")
			<-r.reached
		}
		leave()
		eventually(t, "the server see them go", func() bool { return r.canceled.Load() == 5*(round+1) })
	}
	for range 50 {
		r.wantEcho(1)
	}
	if traffic := r.finish(); traffic.Calls != 60 || traffic.Peak() != 5 || r.Stats().Connections != 1 {
		t.Errorf("%d calls, %d at once", traffic.Calls, traffic.Peak())
	}
}

func TestHTTP2OnlyItsCallerEndsAHungCall(t *testing.T) {
	t.Parallel()
	for name, disturb := range map[string]func(*h2Rig){
		"lifted":             func(r *h2Rig) { r.apply("none") },
		"refuse":             func(r *h2Rig) { r.apply("refuse") },
		"blackhole":          func(r *h2Rig) { needLinux(r.t); r.apply("blackhole") },
		"blackhole: connect": func(r *h2Rig) { needLinux(r.t); r.apply("blackhole: connect") },
		"the upstream dies":  func(r *h2Rig) { r.server.CloseClientConnections() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := startH2(t, "{hang: true, path: /hung}", nil)
			ctx, leave := context.WithCancel(t.Context())
			defer leave()
			patient, other := r.begin(t.Context(), "/hung", ""), r.begin(t.Context(), "/seen/wait", "")
			r.begin(ctx, "/hung", "")
			<-r.reached
			r.await("both hang", func(t *history.Traffic) bool { return t.Faulted == 2 })
			disturb(r)
			if name != "lifted" && name != "blackhole" {
				if got := <-other; got != "(reset)" {
					t.Errorf("the other call got %q", got)
				}
			}
			wantNothing(t, patient)
			leave()
			r.await("one give up", func(t *history.Traffic) bool { return t.Abandoned.Count() == 1 })
			r.Close()
			if traffic := r.finish(); traffic.Abandoned.Count() != 1 || traffic.Stuck.Count() != 1 {
				t.Errorf("%d gave up, and %d are stuck", traffic.Abandoned.Count(), traffic.Stuck.Count())
			}
		})
	}
}

func TestHTTP2MirrorsTheUpstreamsEnd(t *testing.T) {
	t.Parallel()
	r := startH2(t, "none", nil)
	open := r.begin(t.Context(), "/seen/wait", "")
	<-r.reached
	r.server.CloseClientConnections()
	if got := <-open; !strings.HasPrefix(got, "(") {
		t.Errorf("got %q", got)
	}
	eventually(t, "the connection go", func() bool { return r.conn.Err() != nil && r.Stats().Connections == 0 })

	// GOAWAY sends new calls elsewhere, and lets the open one finish.
	r.connect()
	open = r.begin(t.Context(), "/seen/wait", "last")
	<-r.reached
	go func() { _ = r.server.Config.Shutdown(t.Context()) }()
	eventually(t, "GOAWAY", func() bool { return r.conn.Available() == 0 })
	close(r.proceed)
	if got := <-open; got != "200 last" {
		t.Errorf("got %q", got)
	}
	eventually(t, "the connection go", func() bool { return r.Stats().Connections == 0 })

	conn := r.dial()
	send(t, conn, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
	wantReset(t, "a dead upstream", conn)
}

func TestHTTP2HeldCallsOutliveTheUpstreamsConnection(t *testing.T) {
	t.Parallel()
	r := startH2(t, "[{latency: 1h, when_lifted: release, path: /seen}, {latency: 1h, when_lifted: release, stream: upstream, path: /late}]", nil)
	late := r.begin(t.Context(), "/late", "request")
	r.await("it held", func(t *history.Traffic) bool { return t.Faulted == 1 })
	r.wantEcho(1)
	r.server.CloseClientConnections()
	eventually(t, "GOAWAY", func() bool { return r.conn.Available() == 0 })
	r.apply("none")
	if got := <-late; got != "200 request" {
		t.Errorf("got %q", got)
	}
}

func TestHTTP2UnderChurn(t *testing.T) {
	t.Parallel()
	r := startH2(t, "none", nil)
	ctx, stop := context.WithTimeout(t.Context(), time.Second)
	defer stop()
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			for body := strings.Repeat(fmt.Sprint(i, "abcdef"), 1+i*i*i*10); ctx.Err() == nil; {
				attempt, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
				got, err := r.post(attempt, "/", body)
				cancel()
				if want := "200 " + body; !strings.HasPrefix(got, "503") && (!strings.HasPrefix(want, got) || err == nil && got != want) {
					t.Errorf("got %d bytes of %d: %v", len(got), len(want), err)
				}
			}
		})
	}
	texts := []string{"none", "{latency: 3ms, stream: both}", "{hang: true, share: 20%}", "{reset: true, share: 30%}", "truncate: 5kB", "truncate: body", "discard",
		"bandwidth: 1MB/s", "slice: 1kB", "slow_close: 2ms", "{status: 503, share: 50%}", "bottleneck: {service_time: 1ms, queue: 2}"}
	for ctx.Err() == nil {
		r.apply(texts[rand.N(len(texts))])
		time.Sleep(2 * time.Millisecond)
	}
	group.Wait()
	r.apply("none")
	r.wantEcho(1 << 20)
}

func TestUpgradeToH2CIsDeclined(t *testing.T) {
	t.Parallel()
	const start, end = "POST / HTTP/1.1\r\nHost: a\r\n", "Content-Length: 2\r\n\r\nhi"
	r, caller, server := ends(t, "none", get)
	for sent, want := range map[string]string{
		"Connection: Upgrade, HTTP2-Settings\r\nHTTP2-Settings: AAE\r\nUpgrade: h2c\r\n": "",
		"connection: keep-alive,upgrade\r\nupgrade: H2C\r\n":                             "connection: keep-alive\r\n",
		"Connection: Upgrade\r\nUpgrade: h2c, websocket\r\n":                             "Connection: Upgrade\r\nUpgrade: websocket\r\n",
	} {
		send(t, server, ok)
		expect(t, caller, ok)
		send(t, caller, start+sent+end)
		expect(t, server, start+want+end)
	}
	if calls := r.finish().Calls; calls != 4 {
		t.Errorf("%d calls", calls)
	}
}

func TestHTTP2ClosesOnWhatIsNotHTTP2(t *testing.T) {
	t.Parallel()
	r := startH2(t, "none", nil)
	for _, sent := range []string{"\xff\xff\xff\x00\x00\x00\x00\x00\x01", "\x00\x00\x01\x01\x05\x00\x00\x00\x01\xff", "\x00\x00\x00\x09\x04\x00\x00\x00\x01"} {
		conn := r.dial()
		send(t, conn, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"+sent)
		if _, err := io.Copy(io.Discard, conn); os.IsTimeout(err) {
			t.Errorf("%q: %v", sent, err)
		}
	}
	r.wantEcho(1)
}

func TestStatusOnAGRPCCall(t *testing.T) {
	t.Parallel()
	r := startH2(t, "none", nil)
	conn, err := grpc.NewClient(r.Addr(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	wanted := map[string]codes.Code{"503": codes.Unavailable, "404": codes.Unimplemented, "500": codes.Unknown, "resource_exhausted": codes.ResourceExhausted}
	for code := codes.Canceled; code <= codes.Unauthenticated; code++ {
		wanted[code.String()] = code
	}
	for text, want := range wanted {
		r.apply("{status: " + text + ", path: /grpc.health.v1.Health}")
		if _, err := healthpb.NewHealthClient(conn).Check(t.Context(), nil); status.Code(err) != want {
			t.Errorf("status: %s gave %v", text, err)
		}
	}
}

// A server that ends its connections by age fails no call, though a delay has many on their way each time.
func TestGRPCCallsSurviveGoAway(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer(grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionAge: 100 * time.Millisecond}))
	healthpb.RegisterHealthServer(server, health.NewServer())
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	r := start(t, faults.Config{HTTP: true, Upstream: listener.Addr().String()}, "{latency: 10ms, jitter: 10ms, stream: both}")
	conn, err := grpc.NewClient(r.Addr(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	var group sync.WaitGroup
	for range 10 {
		group.Go(func() {
			for range 50 {
				if _, err := healthpb.NewHealthClient(conn).Check(t.Context(), nil); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	conn.Close()
	eventually(t, "the connections go", func() bool { return r.Stats().Connections == 0 })
}
