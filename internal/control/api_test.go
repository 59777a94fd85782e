package control_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"

	toxiproxy "github.com/Shopify/toxiproxy/v2/client"
)

func TestOurFaultsAreToxicTypes(t *testing.T) {
	t.Parallel()
	p := must(toxiproxy.NewClient(startOurs(t, "")).CreateProxy("a", "", startEcho(t)))
	for kind, want := range map[string]string{"refuse": "connect refused", "blackhole": "connect silent", "hang": "0 bytes, silent", "reset": "reset"} {
		if kind == "blackhole" && runtime.GOOS != "linux" {
			continue
		}
		timeout := patience
		if strings.HasSuffix(want, "silent") {
			timeout = 500 * time.Millisecond
		}
		must(p.AddToxic("t", kind, "", 1, nil))
		if got := try(p.Listen, timeout); !strings.HasSuffix(got, want) {
			t.Errorf("%s: %s", kind, got)
		}
		must(p.UpdateToxic("t", 0, nil))
		if got := try(p.Listen, patience); got != "4 bytes, open" || p.RemoveToxic("t") != nil {
			t.Errorf("%s with no toxicity: %s", kind, got)
		}
	}
}

func TestAnHTTPToxicMakesTheProxyHTTP(t *testing.T) {
	t.Parallel()
	service := httptest.NewServer(http.NotFoundHandler())
	defer service.Close()
	api := startOurs(t, "")
	p := must(toxiproxy.NewClient(api).CreateProxy("a", "", service.Listener.Addr().String()))
	must(p.AddToxic("", "status", "", 1, toxiproxy.Attributes{"status": 503, "path": "/a"}))
	must(p.AddToxic("", "bottleneck", "", 0.5, toxiproxy.Attributes{"workers": 2, "service_time": "1ms"}))
	check := func(path string, want int) {
		t.Helper()
		if got, _ := call("http://"+p.Listen, "GET "+path, ""); got != want {
			t.Errorf("%s: %d, want %d", path, got, want)
		}
	}
	check("/a", 503)
	check("/b", 404)
	if _, body := call(api, "PATCH /proxies/a", `{"faults": {"status": 429, "path": "/b"}}`); !strings.Contains(body, `"protocol":"http","faults":"{status: 429, path: /b}"`) {
		t.Error(body)
	}
	if err := p.Save(); err != nil { // the client knows neither field, and must not clear them
		t.Fatal(err)
	}
	check("/b", 429)
	call(api, "POST /reset", "")
	check("/a", 404)
	check("/b", 404)
}

func TestBadInputLeavesProxiesUntouched(t *testing.T) {
	t.Parallel()
	api, upstream := startOurs(t, ""), startEcho(t)
	p := must(toxiproxy.NewClient(api).CreateProxy("a", "", upstream))
	front := must(toxiproxy.NewClient(api).CreateProxy("front", "", p.Listen))
	must(p.AddToxic("t", "latency", "", 1, toxiproxy.Attributes{"latency": 1}))
	conn := must(net.Dial("tcp", p.Listen))
	defer conn.Close()
	_, before := call(api, "GET /proxies", "")
	for _, c := range []struct {
		route, body string
		status      int
		want        string
	}{
		{"PATCH /proxies/a", `{"listen": `, 400, "bad request body"},
		{"PATCH /proxies/a", fmt.Sprintf(`{"listen": %q, "upstream": "127.0.0.1:1"}`, upstream), 500, "listen tcp"},
		{"PATCH /proxies/a", fmt.Sprintf(`{"upstream": %q}`, p.Listen), 400, "its own upstream"},
		{"PATCH /proxies/a", fmt.Sprintf(`{"upstream": %q}`, front.Listen), 400, "by way of proxy"},
		{"PATCH /proxies/a", `{"upstream": "nowhere"}`, 400, "not a host and port"},
		{"PATCH /proxies/a", `{"protocol": "udp"}`, 400, "use tcp or http"},
		{"PATCH /proxies/a", `{"faults": "status: 503"}`, 400, "protocol to http"},
		{"PATCH /proxies/a", `{"faults": "latncy: 1s"}`, 400, "did you mean"},
		{"POST /populate", fmt.Sprintf(`[{"name": "a", "listen": %q, "upstream": "127.0.0.1:1"}]`, upstream), 500, "listen tcp"},
		{"POST /proxies/a/toxics", `{"type": "lag"}`, 400, "invalid toxic type"},
		{"POST /proxies/a/toxics", `{"type": "status", "attributes": {"status": 5}}`, 400, "200 to 599"},
		{"POST /proxies/a/toxics", `{"type": "hang", "attributes": {"pth": "/"}}`, 400, "did you mean"},
		{"POST /proxies/a/toxics", `{"type": "refuse", "toxicity": 0.5}`, 400, "whole port"},
		{"PATCH /proxies/a/toxics/t", `{"attributes": {"jitter": 5, "latency": "1s"}}`, 400, "not a whole number"},
		{"POST /proxies", `{"name": "` + strings.Repeat("a", 1<<20) + `"}`, 413, "1MiB"},
	} {
		if status, body := call(api, c.route, c.body); status != c.status || !strings.Contains(body, c.want) {
			t.Errorf("%s %.80s: %d %s", c.route, c.body, status, body)
		}
		if _, after := call(api, "GET /proxies", ""); after != before || exchange(conn, "ping", 4, patience) != "4 bytes, open" {
			t.Fatalf("%s %.80s disturbed the proxy: %s", c.route, c.body, after)
		}
	}
}

func TestExtremeAttributesAreAccepted(t *testing.T) {
	t.Parallel()
	p := must(toxiproxy.NewClient(startOurs(t, "")).CreateProxy("a", "", startEcho(t)))
	for _, n := range []int64{-1 << 63, 1<<63 - 1} {
		all := toxiproxy.Attributes{}
		for _, key := range []string{"latency", "jitter", "rate", "delay", "timeout", "average_size", "size_variation", "bytes"} {
			all[key] = n
		}
		for _, kind := range []string{"latency", "bandwidth", "slow_close", "timeout", "reset_peer", "slicer", "limit_data"} {
			if _, err := p.AddToxic(fmt.Sprint(kind, n), kind, "", 1e-9, all); err != nil {
				t.Errorf("%s with %d: %v", kind, n, err)
			}
		}
	}
}

func TestGuards(t *testing.T) {
	t.Parallel()
	open, locked := startOurs(t, ""), startOurs(t, "made-up")
	for _, c := range []struct {
		url     string
		headers []string
		want    int
	}{
		{open, nil, 200},
		{open, []string{"Sec-Fetch-Mode", "cors"}, 200}, // Node's fetch sends this one
		{open, []string{"User-Agent", "Mozilla/5.0"}, 403},
		{open, []string{"Origin", "null"}, 403},
		{open, []string{"Sec-Fetch-Site", "cross-site"}, 403},
		{locked, nil, 401},
		{locked, []string{"Authorization", "Bearer other"}, 401},
		{locked, []string{"Authorization", "Bearer made-up"}, 200},
	} {
		for _, route := range []string{"GET /proxies", "GET /metrics"} {
			if got, _ := call(c.url, route, "", c.headers...); got != c.want {
				t.Errorf("%s with %v: %d, want %d", route, c.headers, got, c.want)
			}
		}
	}
	if _, err := toxiproxy.NewClient(strings.Replace(locked, "//", "//:made-up@", 1)).Proxies(); err != nil {
		t.Errorf("with the token in the client's URL: %v", err)
	}
}

func TestPopulatingAgainKeepsConnections(t *testing.T) {
	api, free := startOurs(t, ""), must(net.Listen("tcp", "127.0.0.1:0"))
	port := free.Addr().(*net.TCPAddr).Port
	free.Close()
	proxy := fmt.Sprintf(`{"name": "a", "listen": "localhost:%d", "upstream": %q}`, port, startEcho(t))
	call(api, "POST /populate", "["+proxy+"]")
	conn := must(net.Dial("tcp", free.Addr().String()))
	defer conn.Close()
	for route, body := range map[string]string{"POST /populate": "[" + proxy + "]", "PATCH /proxies/a": proxy} {
		status, _ := call(api, route, body)
		if got := exchange(conn, "ping", 4, patience); status > 201 || got != "4 bytes, open" {
			t.Errorf("%s: %d, then %s", route, status, got)
		}
	}
}
