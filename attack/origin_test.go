package attack

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/overload/overload/history"
)

func certificate(t *testing.T, name string) (tls.Certificate, *x509.CertPool) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := x509.ParseCertificate(der)
	if err != nil {
		t.Fatal(err)
	}
	pool := x509.NewCertPool()
	pool.AddCert(parsed)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, pool
}

// serveTLS answers 200 to what names svc.test, and returns a configuration that reaches it.
func serveTLS(t *testing.T, h2 bool, clients *x509.CertPool) Config {
	cert, pool := certificate(t, "svc.test")
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "svc.test" || r.TLS.ServerName != "svc.test" || h2 != (r.ProtoMajor == 2) {
			w.WriteHeader(http.StatusMisdirectedRequest)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.EnableHTTP2, server.TLS = h2, &tls.Config{Certificates: []tls.Certificate{cert}, ClientCAs: clients}
	if clients != nil {
		server.TLS.ClientAuth = tls.RequireAndVerifyClientCert
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	config := get("https://svc.test/")
	config.ConnectTo, config.TLS = server.Listener.Addr().String(), &tls.Config{RootCAs: pool}
	return config
}

func (r *rig) reaches(problem string) *rig {
	r.t.Helper()
	if err := r.Reach(r.t.Context()); (err == nil) != (problem == "") || err != nil && !strings.Contains(err.Error(), problem) {
		r.t.Errorf("Reach returned %v, want %q", err, problem)
	}
	return r
}

func TestTLS(t *testing.T) {
	config := serveTLS(t, false, nil)
	newRig(t, config).reaches("").oneByOne(5, 0).want(counts{"ok 200": 5})

	other := config
	other.Requests = get("https://other.test/").Requests
	newRig(t, other).reaches("not other.test").oneByOne(1, 0).want(counts{"failed TLS": 1})

	other = config
	other.Protocol = HTTP2
	newRig(t, other).reaches("does not speak HTTP/2").oneByOne(1, 0).want(counts{"failed HTTP/2": 1})

	config.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
	newRig(t, config).reaches("give the CA").oneByOne(1, 0).want(counts{"failed TLS": 1})
	config.TLS = &tls.Config{InsecureSkipVerify: true}
	newRig(t, config).oneByOne(1, 0).want(counts{"ok 200": 1})

	config = serveTLS(t, true, nil)
	config.Protocol = HTTP2
	newRig(t, config).reaches("").oneByOne(3, 0).want(counts{"ok 200": 3})
}

func TestClientCertificate(t *testing.T) {
	cert, pool := certificate(t, "client.test")
	config := serveTLS(t, false, pool)
	r := newRig(t, config).oneByOne(1, 0)
	// The server's alert races with the reset that our unread request causes.
	if r.done(); r.counts()["failed TLS"]+r.counts()["reset response"]+r.counts()["reset closed"] != 1 {
		t.Errorf("without a certificate: %v", r.counts())
	}
	config.TLS.Certificates = []tls.Certificate{cert}
	newRig(t, config).oneByOne(1, 0).want(counts{"ok 200": 1})
}

func TestTimeoutInHandshake(t *testing.T) {
	t.Parallel()
	url, _ := listen(t, func(c net.Conn) { _, _ = io.Copy(io.Discard, c) })
	for _, protocol := range []Protocol{HTTP1, HTTP2} {
		config := get(strings.Replace(url, "http", "https", 1))
		config.Timeout, config.Protocol = time.Second, protocol
		newRig(t, config).send(Load{Burst: 2}).want(counts{"timeout TLS": 2})
	}
}

func TestReachExplains(t *testing.T) {
	newRig(t, get(refusing(t))).reaches("start the service")
	url := serveHTTP(t, func(http.ResponseWriter, *http.Request) { t.Error("Reach sent a request") })
	newRig(t, get(url)).reaches("")
	newRig(t, get(strings.Replace(url, "http", "https", 1))).reaches("does not speak TLS")
}

func TestUnixSocket(t *testing.T) {
	dir, err := os.MkdirTemp("", "s") // t.TempDir can pass the limit on a socket's path
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	config := get("http://svc.test/")
	config.UnixSocket = filepath.Join(dir, "s")
	l, err := net.Listen("unix", config.UnixSocket)
	if err != nil {
		t.Fatal(err)
	}
	serveOn(t, l, okAfter(0))
	newRig(t, config).reaches("").oneByOne(3, 0).want(counts{"ok 200": 3})
	_ = l.Close()
	newRig(t, config).oneByOne(1, 0).want(counts{"refused connect": 1})
}

func TestIPv6(t *testing.T) {
	l, err := net.Listen("tcp6", "[::1]:0")
	if err != nil {
		t.Skip("no IPv6 loopback:", err)
	}
	serveOn(t, l, okAfter(0))
	newRig(t, get("http://"+l.Addr().String())).oneByOne(2, 0).want(counts{"ok 200": 2})
}

func TestNamesAreLookedUpOnceBeforeTheRun(t *testing.T) {
	url, _ := listen(t, okAfter(0))
	config := get(strings.Replace(url, "127.0.0.1", "svc.test", 1))
	config.NoKeepAlive = true
	r, lookups := &rig{t: t}, 0
	config.Observe = func(a Attempt) { r.attempts = append(r.attempts, a) }
	var err error
	r.Attacker, err = newAttacker(t.Context(), config, history.NewRecorder(&history.Run{}), func(context.Context, string) ([]string, error) {
		lookups++
		return []string{"::1", "127.0.0.1"}, nil // like localhost, where the server listens on IPv4 only
	})
	if err != nil || lookups != 1 {
		t.Fatalf("%d look-ups, %v", lookups, err)
	}
	if r.oneByOne(3, 0).want(counts{"ok 200": 3}); lookups != 1 {
		t.Errorf("%d look-ups", lookups)
	}
	newRig(t, get(strings.Replace(url, "127.0.0.1", "localhost", 1))).reaches("").oneByOne(1, 0).want(counts{"ok 200": 1})

	_, err = newAttacker(t.Context(), config, nil, func(context.Context, string) ([]string, error) {
		return nil, &net.DNSError{Err: "no such host"}
	})
	if err == nil || !strings.HasPrefix(err.Error(), "cannot look up svc.test: no such host") {
		t.Errorf("got %v", err)
	}
}
