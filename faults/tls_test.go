package faults_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/overload/overload/faults"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/testserver"
)

// secureServer repeats how it was called. Its certificate is for example.com.
func secureServer(t *testing.T, http2 bool) (address string, trust *tls.Config) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		host, _, _ := net.SplitHostPort(r.Host)
		fmt.Fprint(w, r.Proto, " ", r.TLS.ServerName, " ", host, " ", len(body))
	}))
	server.EnableHTTP2, server.Config.ErrorLog = http2, log.New(io.Discard, "", 0)
	if http2 {
		server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	trust = &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "example.com"}
	trust.RootCAs.AddCert(server.Certificate())
	return server.Listener.Addr().String(), trust
}

func newAuthority(t *testing.T) (*faults.Authority, *tls.Config) {
	authority, err := faults.NewAuthority()
	if err != nil {
		t.Fatal(err)
	}
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AppendCertsFromPEM(authority.PEM())
	return authority, trust
}

func fetch(transport *http.Transport, url string) string {
	defer transport.CloseIdleConnections()
	reply, err := (&http.Client{Transport: transport, Timeout: patience}).Post(url, "", strings.NewReader(strings.Repeat("b", 100_000)))
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body)
	return reply.Proto + " " + string(body)
}

func TestTLSOnEitherSide(t *testing.T) {
	t.Parallel()
	authority, trust := newAuthority(t)
	for _, c := range []struct {
		http, serves, callerH2, serverH2 bool
		want                             string
	}{
		{true, false, false, true, "HTTP/1.1 HTTP/1.1 example.com example.com"},
		{true, false, true, true, "HTTP/2.0 HTTP/2.0 example.com example.com"},
		{true, true, false, true, "HTTP/1.1 HTTP/1.1 example.com example.com"},
		{true, true, true, true, "HTTP/2.0 HTTP/2.0 example.com example.com"},
		{true, true, true, false, "HTTP/1.1 HTTP/1.1 example.com example.com"},
		{false, false, false, true, "HTTP/1.1 HTTP/1.1 example.com 127.0.0.1"},
		{false, true, true, true, "HTTP/2.0 HTTP/2.0 example.com 127.0.0.1"},
		{false, true, true, false, "HTTP/1.1 HTTP/1.1 example.com 127.0.0.1"},
	} {
		config := faults.Config{HTTP: c.http, Warn: func(message string) { t.Errorf("%+v: %s", c, message) }}
		config.Upstream, config.UpstreamTLS = secureServer(t, c.serverH2)
		scheme, transport := "http://", &http.Transport{TLSClientConfig: trust.Clone(), ForceAttemptHTTP2: c.callerH2}
		if c.serves {
			scheme, config.Authority = "https://", authority
		} else if c.callerH2 {
			transport.Protocols = onlyH2C()
		}
		r := start(t, config, "none")
		for _, text := range []string{"none", "{latency: 1ms, stream: both}"} {
			r.apply(text)
			if got := fetch(transport, scheme+r.Addr()); got != c.want+" 100000" {
				t.Errorf("%+v under %s: got %s", c, text, got)
			}
		}
		eventually(t, "the connections go", func() bool { return r.Stats().Connections == 0 })
		if calls := r.finish().Calls; calls != 2 {
			t.Errorf("%+v: %d calls", c, calls)
		}
	}
}

func TestTLSBeforeAPlainUpstream(t *testing.T) {
	t.Parallel()
	authority, trust := newAuthority(t)
	r := start(t, faults.Config{Upstream: testserver.TCP(t, echo), Authority: authority}, "none")
	trust.ServerName = "stock.internal" // as in a container network
	conn := tls.Client(r.dial(), trust)
	send(t, conn, "ping")
	_ = conn.CloseWrite()
	if got, err := io.ReadAll(conn); string(got) != "ping" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	r.apply("hang")
	conn = tls.Client(r.dial(), trust)
	send(t, conn, "ping")
	wantSilence(t, "under hang", conn)
	conn.Close()
	r.await("it give up", func(t *history.Traffic) bool { return t.Abandoned.Count() == 1 })
}

func TestMistakesWithTLSAreNamed(t *testing.T) {
	t.Parallel()
	authority, _ := newAuthority(t)
	secure, _ := secureServer(t, true)
	plain := httptest.NewServer(nil)
	defer plain.Close()
	for want, c := range map[string]struct {
		config faults.Config
		scheme string
	}{
		"NODE_EXTRA_CA_CERTS":                {faults.Config{Upstream: secure, Authority: authority}, "https"},
		"have it call https://":              {faults.Config{Upstream: secure, Authority: authority}, "http"},
		"set its tls and upstream_tls":       {faults.Config{Upstream: secure, HTTP: true}, "https"},
		"give upstream_tls a ca_file":        {faults.Config{Upstream: secure, UpstreamTLS: new(tls.Config)}, "http"},
		"drop the proxy's upstream_tls":      {faults.Config{Upstream: plain.Listener.Addr().String(), UpstreamTLS: new(tls.Config)}, "http"},
		"the upstream did not answer in it:": {faults.Config{Upstream: secure, HTTP: true}, "h2c"},
	} {
		warnings := make(chan string, 10)
		c.config.Warn = func(message string) { warnings <- message }
		r, transport := start(t, c.config, "none"), &http.Transport{TLSClientConfig: &tls.Config{RootCAs: x509.NewCertPool()}}
		if c.scheme == "h2c" {
			c.scheme, transport.Protocols = "http", onlyH2C()
		}
		for range 2 {
			fetch(transport, c.scheme+"://"+r.Addr())
		}
		if got := <-warnings; !strings.Contains(got, want) || len(warnings) > 0 {
			t.Errorf("got %q and %d more, want %q", got, len(warnings), want)
		}
		if traffic := r.finish(); c.config.Authority != nil && traffic != nil && traffic.Calls > 0 || c.config.HTTP && c.scheme == "https" && traffic.TLS != 2 {
			t.Errorf("%s: recorded %+v", want, traffic)
		}
	}
}
