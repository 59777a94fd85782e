package e2e

import (
	"bufio"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/overload/overload/internal/testserver"
)

// loneProxy is a running `overload proxy`.
type loneProxy struct {
	addr, dir string
	log       *bufio.Scanner
}

func startProxy(t *testing.T, args ...string) *loneProxy {
	cmd := command(t, append([]string{"proxy", "--protocol", "http"}, args...)...)
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	stuck := time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() { _, _, _ = stuck.Stop(), cmd.Process.Kill(), cmd.Wait() })
	p := &loneProxy{dir: cmd.Dir, log: bufio.NewScanner(stderr)}
	p.addr = p.await(t, `listen=(\S+)`)[1]
	return p
}

func (p *loneProxy) await(t *testing.T, pattern string) []string {
	for wanted := regexp.MustCompile(pattern); p.log.Scan(); {
		if match := wanted.FindStringSubmatch(p.log.Text()); match != nil {
			return match
		}
	}
	t.Fatalf("the proxy never logged %s", pattern)
	return nil
}

func TestAnotherGRPCSeesTheSameThroughTheProxy(t *testing.T) {
	t.Parallel()
	server := testserver.Start(t, testserver.Node("grpc-peer.js"))
	see := func(address string) string {
		seen, err := exec.Command("node", testserver.Script("grpc-peer.js"), "--call="+address).CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%.2000s", err, seen)
		}
		return string(seen)
	}
	proxied, direct := see(startProxy(t, "--upstream", server.Addr).addr), see(server.Addr)
	if proxied != direct {
		t.Errorf("through the proxy:\n%s\nwithout it:\n%s", proxied, direct)
	}
	for _, want := range []string{"[10000000,true]", "key-bin", "sum-bin", "no such thing: é%", `chat "two"`, "the server saw it leave"} {
		if !strings.Contains(direct, want) {
			t.Errorf("no %s in\n%.2000s", want, direct)
		}
	}
}

// The trust settings are those of docs/faults.md.
func TestClientsReachATLSDependency(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("the commands are for sh, and Go reads SSL_CERT_FILE only on Linux and the BSDs")
	}
	dependency := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "reached ", r.Host) }))
	dependency.EnableHTTP2, dependency.TLS = true, &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	dependency.StartTLS()
	t.Cleanup(dependency.Close)
	theirs := filepath.Join(t.TempDir(), "theirs.pem")
	if err := os.WriteFile(theirs, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: dependency.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ program, call, trust, variable string }{
		{"go", `go run "$TESTDATA/fetch.go" "$URL"`, `export SSL_CERT_FILE=ca.pem`, "SSL_CERT_FILE"},
		{"node", `node -e 'fetch(process.env.URL).then(r => r.text()).then(console.log)'`, `export NODE_EXTRA_CA_CERTS=ca.pem`, "NODE_EXTRA_CA_CERTS"},
		{"python3", `python3 -c 'import os, urllib.request as u; print(u.urlopen(os.environ["URL"]).read())'`, `export SSL_CERT_FILE=ca.pem`, "SSL_CERT_FILE"},
		{"javac", `java "$TESTDATA/Fetch.java" "$URL"`, `keytool -importcert -noprompt -file ca.pem -keystore trust.p12 -storepass changeit
			export JAVA_TOOL_OPTIONS='-Djavax.net.ssl.trustStore=trust.p12 -Djavax.net.ssl.trustStorePassword=changeit'`, "javax.net.ssl.trustStore"},
	} {
		t.Run(c.program, func(t *testing.T) {
			t.Parallel()
			testserver.Require(t, testserver.Command(c.program))
			proxy := startProxy(t, "--upstream", dependency.Listener.Addr().String(), "--tls", "--ca-file", "ca.pem",
				"--upstream-ca-file", theirs, "--upstream-server-name", "example.com")
			run := func(script string) (string, error) {
				cmd := exec.Command("sh", "-ec", script)
				cmd.Dir, cmd.Env = proxy.dir, append(os.Environ(), "URL=https://"+proxy.addr, "TESTDATA="+testserver.Script(""))
				output, err := cmd.CombinedOutput()
				return string(output), err
			}
			if output, err := run(c.call); err == nil {
				t.Fatalf("with no trust it got %s", output)
			}
			proxy.await(t, "WARN.*does not trust.*"+c.variable)
			if output, err := run(c.trust + "\n" + c.call); err != nil || !strings.Contains(output, "reached example.com:") {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}
