package main

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

func runProxyCommand(ctx context.Context, stderr io.Writer, args ...string) int {
	app := &cli.App{
		Commands: []*cli.Command{proxyCommand()}, ErrWriter: stderr,
		DisableSliceFlagSeparator: true, ExitErrHandler: func(*cli.Context, error) {},
	}
	return conclude(ctx, stderr, app.RunContext(ctx, append([]string{"overload", "proxy"}, args...)))
}

func TestProxyFromFlagsFileAndAPI(t *testing.T) {
	service := httptest.NewServer(http.NotFoundHandler())
	defer service.Close()
	upstream := service.Listener.Addr().String()
	config := filepath.Join(t.TempDir(), "proxies.json")
	if err := os.WriteFile(config, []byte(`[{"name": "plain", "upstream": "`+upstream+`"}]`), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	logged, stderr := io.Pipe()
	exited := make(chan int)
	go func() {
		code := runProxyCommand(ctx, stderr, "--config", config, "--api", ":0", "--api-token", "made-up",
			"--listen", "0", "--upstream", upstream, "--protocol", "http", "--fault", "{status: 503, share: 100%}", "--fault", "latency: 1ms")
		stderr.Close()
		exited <- code
	}()
	var addresses []string
	onLoopback := regexp.MustCompile(`(?:listen|api)=(127\.0\.0\.1:\d+)`)
	for lines := bufio.NewScanner(logged); len(addresses) < 3; {
		if !lines.Scan() || strings.Contains(lines.Text(), "made-up") {
			t.Fatalf("after %v, the log gave %q", addresses, lines.Text())
		}
		if match := onLoopback.FindStringSubmatch(lines.Text()); match != nil {
			addresses = append(addresses, match[1])
		}
	}
	rest := make(chan []byte, 1)
	go func() {
		text, _ := io.ReadAll(logged)
		rest <- text
	}()
	for _, step := range []struct {
		url  string
		want int
	}{
		{addresses[0], 404}, {addresses[1], 503}, {addresses[2] + "/reset", 401}, {":made-up@" + addresses[2] + "/reset", 204}, {addresses[1], 404},
	} {
		reply, err := http.Post("http://"+step.url, "", nil)
		if err != nil {
			t.Fatal(err)
		}
		if reply.Body.Close(); reply.StatusCode != step.want {
			t.Errorf("%s: %d, want %d", step.url, reply.StatusCode, step.want)
		}
	}
	interrupt()
	if code, log := <-exited, string(<-rest); code != exitPass || !strings.Contains(log, "protocol=http faults=none") || !strings.Contains(log, "proxy removed") {
		t.Errorf("exit %d after\n%s", code, log)
	}
}

func TestProxyBadInput(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	mine := filepath.Join(t.TempDir(), "mine.pem")
	if err := os.WriteFile(mine, []byte("a user's own"), 0o600); err != nil {
		t.Fatal(err)
	}
	fill := strings.NewReplacer("BUSY", listener.Addr().String(), "MINE", mine)
	for _, c := range []struct {
		args string // parted by commas
		code int
		want string
	}{
		{"--seed,1", exitUsage, "no proxy to run"},
		{"--fault,hang", exitUsage, "--fault needs --upstream"},
		{"--upstream,BUSY,--fault,latency:,1s", exitUsage, "quote a fault"},
		{"--upstream,BUSY,--fault,latncy: 1s", exitUsage, `did you mean "latency"`},
		{"--upstream,BUSY,--fault,status: 503", exitUsage, "protocol to http"},
		{"--upstream,BUSY,--protocol,udp", exitUsage, "use tcp or http"},
		{"--upstream,http://BUSY", exitUsage, "not a host and port"},
		{"--upstream,BUSY,--listen,BUSY", exitUsage, "its own upstream"},
		{"--upstream,127.0.0.1:1,--listen,BUSY", exitCouldNotRun, "listen tcp"},
		{"--upstream-tls,--api,0", exitUsage, "--upstream-tls needs --upstream"},
		{"--upstream,BUSY,--tls", exitUsage, "give --ca-file"},
		{"--upstream,BUSY,--ca-file,MINE", exitUsage, "use --upstream-ca-file"},
		{"--upstream,BUSY,--tls,--ca-file,MINE", exitUsage, "would replace"},
		{"--upstream,BUSY,--upstream-ca-file,MINE", exitUsage, "--upstream-ca-file: the file holds no certificate"},
		{"--upstream,BUSY,--protocol,http,--fault,status: UNAVAILIBLE", exitUsage, `did you mean "UNAVAILABLE"`},
		{"--config,no-such-file", exitUsage, "no-such-file"},
		{"--api,99999", exitUsage, "not an address"},
		{"--api,0,--api-token,", exitUsage, "token is empty"},
		{"--api,BUSY", exitCouldNotRun, "another address"},
	} {
		var stderr strings.Builder
		code := runProxyCommand(t.Context(), &stderr, strings.Split(fill.Replace(c.args), ",")...)
		if code != c.code || !strings.Contains(stderr.String(), c.want) {
			t.Errorf("%s: exit %d, %s", c.args, code, &stderr)
		}
	}
}

func TestProxyWarnsOfAnExposedAPI(t *testing.T) {
	if got := exposureWarning(net.IPv6loopback, ""); got != "" {
		t.Errorf("on loopback: %s", got)
	}
	if got := exposureWarning(net.IPv4zero, ""); !strings.Contains(got, "anyone who reaches it") || !strings.Contains(got, "--api-token") {
		t.Errorf("on every interface: %s", got)
	}
}
