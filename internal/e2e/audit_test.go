package e2e

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/overload/overload/internal/audit"
	"github.com/overload/overload/internal/testserver"
	"github.com/overload/overload/plans"
)

func freeAddress(t *testing.T) string {
	t.Helper()
	address, err := plans.FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	return address
}

// inDir runs the binary in a folder, and gives all that it printed.
func inDir(t *testing.T, dir string, code int, args ...string) string {
	t.Helper()
	cmd := command(t, args...)
	cmd.Dir = dir
	output, _ := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != code {
		t.Fatalf("%v: exit code %d, want %d\n%s", args, got, code, output)
	}
	return string(output)
}

func TestAuditFromURLs(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	stock, unused := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})), httptest.NewServer(http.NotFoundHandler())
	defer stock.Close()
	defer unused.Close()
	address := freeAddress(t)
	env := fmt.Sprintf("# the shop\r\nexport STOCK_URL=\"%s/?key=hunter2\"\r\nMAIL_URL=%s\r\nSELF=http://%s\r\n", stock.URL, unused.URL, address)
	if err := os.WriteFile(filepath.Join(dir, ".env"), []byte(env), 0o600); err != nil {
		t.Fatal(err)
	}
	start := `sh -c 'exec "$0" lab --listen ` + address + ` --workers 4 --dependency "$STOCK_URL" --attempts 3 --response-timeout 200ms' ${overload}`
	screen := inDir(t, dir, 1, "audit", "http://"+address+"/call", "http://"+address+"/healthz", "--run", start, "--env-file", ".env", "--timeout", "2s",
		"--only", "retries,response_timeout", "--save", "gate", "--json", "a.json", "--history", "a.hist", "--html", "a.html", "--junit", "a.xml", "--markdown", "a.md")
	inDir(t, dir, 1, "report", "a.hist", "--json", "again.json")
	read := func(name string) []byte {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		return content
	}
	var result audit.Result
	if err := json.Unmarshal(read("a.json"), &result); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, f := range result.Findings {
		got = append(got, f.Title()+" "+string(f.Verdict))
	}
	if want := "retries STOCK_URL fail, response_timeout STOCK_URL pass, response_timeout MAIL_URL skipped, retries MAIL_URL skipped"; strings.Join(got, ", ") != want {
		t.Errorf("%v, want %s\n%s", got, want, screen)
	}
	if !bytes.Equal(read("a.json"), read("again.json")) {
		t.Error("the history gave another result")
	}
	document, _ := jsonschema.UnmarshalJSON(bytes.NewReader(read("a.json")))
	if err := jsonschema.NewCompiler().MustCompile(repoFile("schema/audit.schema.json")).Validate(document); err != nil {
		t.Error(err)
	}
	for _, name := range []string{"a.json", "a.hist", "a.html", "a.xml", "a.md", "gate/retries-STOCK_URL.yaml"} {
		if text := screen + string(read(name)); strings.Contains(text, "hunter2") || !bytes.Contains(read(name), []byte("retries")) {
			t.Errorf("%s shows a secret, or lacks the finding", name)
		}
	}
	inDir(t, dir, 1, "run", "gate/retries-STOCK_URL.yaml")
}

func TestAuditDemo(t *testing.T) {
	t.Parallel()
	if screen := inDir(t, t.TempDir(), 0, "demo", "audit"); !strings.Contains(screen, "order (calls it)") {
		t.Errorf("no grid:\n%s", screen)
	}
}

func TestAuditStopsBeforeAnyLoad(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	locked := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		status, _ := strconv.Atoi(r.URL.Path[1:])
		w.WriteHeader(status)
	}))
	defer locked.Close()
	dir := t.TempDir()
	for _, status := range []string{"401", "404"} {
		screen := inDir(t, dir, 4, "audit", locked.URL+"/"+status)
		if sent := requests.Swap(0); !strings.Contains(screen, "answered "+status) || !strings.Contains(screen, "Authorization: Bearer") || sent > 2 {
			t.Errorf("%d requests:\n%s", sent, screen)
		}
	}
	if screen := inDir(t, dir, 4, "audit", "http://"+freeAddress(t), "--run", "${overload} lab --wrokers 2"); !strings.Contains(screen, "wrokers") {
		t.Errorf("the service's last output is missing:\n%s", screen)
	}
}

// auditOfLab gives the arguments that audit a lab with a dependency. In its flags, $STOCK_URL is
// what the audit sets, and $DIRECT goes round the proxy.
func auditOfLab(t *testing.T, flags string, more ...string) []string {
	t.Helper()
	stock := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(stock.Close)
	address := freeAddress(t)
	start := `sh -c 'exec "$0" lab --listen ` + address + " " + strings.ReplaceAll(flags, "$DIRECT", stock.URL) + `' ${overload}`
	return append([]string{"audit", "http://" + address + "/call", "--run", start, "--dependency", "STOCK_URL=" + stock.URL, "--timeout", "1s", "--json", "a.json"}, more...)
}

// mustFind holds each finding in a.json against the start of "question verdict: message".
func mustFind(t *testing.T, dir string, want ...string) {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, "a.json"))
	var result audit.Result
	if err != nil || json.Unmarshal(content, &result) != nil || len(result.Findings) != len(want) {
		t.Fatalf("%v, want %d findings:\n%s", err, len(want), content)
	}
	for i, f := range result.Findings {
		if got := fmt.Sprintf("%s %s: %s", f.Question, f.Verdict, f.Message); !strings.HasPrefix(got, want[i]) {
			t.Errorf("%s, want %s", got, want[i])
		}
	}
}

func TestAuditOfAServiceThatGoesRoundTheProxy(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	inDir(t, dir, 3, auditOfLab(t, "--dependency $DIRECT", "--only", "retries")...)
	mustFind(t, dir, "retries inconclusive: the service seems to go round our proxy")
}

func TestAuditCutsCallsOnATCPDependency(t *testing.T) {
	t.Parallel()
	testserver.Require(t, testserver.Node("cut.js"))
	store := testserver.TCP(t, func(conn *net.TCPConn) { _, _ = io.Copy(conn, conn) })
	dir, address := t.TempDir(), freeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	inDir(t, dir, 1, "audit", "http://"+address, "--run", fmt.Sprintf("node %q %s", testserver.Script("cut.js"), port),
		"--dependency", "STORE_URL=echo://"+store, "--only", "survival", "--json", "a.json")
	mustFind(t, dir, "survival fail: the process died")
}

func TestAuditBreaksTheConnectionsOfAnHTTPDependency(t *testing.T) {
	t.Parallel()
	testserver.Require(t, testserver.Node("broken.js"))
	stock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "7") }))
	t.Cleanup(stock.Close)
	dir, address := t.TempDir(), freeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	inDir(t, dir, 1, "audit", "http://"+address, "--run", fmt.Sprintf("node %q %s", testserver.Script("broken.js"), port),
		"--dependency", "STOCK_URL="+stock.URL, "--only", "retries,survival", "--json", "a.json", "--save", "gate")
	mustFind(t, dir, "survival fail: the process died", "retries fail: with every call reset, one request made over four attempts")
	inDir(t, dir, 1, "run", "gate/retries-STOCK_URL.yaml")
}

// auditOfHandler audits a running service whose every request is that function, and returns the folder of its files.
func auditOfHandler(t *testing.T, exit int, handle func(call func() error) error, flags ...string) string {
	t.Helper()
	stock, proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "7") })), freeAddress(t)
	t.Cleanup(stock.Close)
	client := &http.Client{Transport: stock.Client().Transport, Timeout: 400 * time.Millisecond}
	call := func() error {
		reply, err := client.Get("http://" + proxy)
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		_, err = io.ReadAll(reply.Body)
		return err
	}
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if handle(call) != nil {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	t.Cleanup(shop.Close)
	dir := t.TempDir()
	plan := fmt.Sprintf("target: %s\ntimeout: 3s\nproxies:\n  stock: {listen: %q, upstream: %q, protocol: http}\n", shop.URL, proxy, stock.Listener.Addr())
	if err := os.WriteFile(filepath.Join(dir, "shop.yaml"), []byte(plan), 0o600); err != nil {
		t.Fatal(err)
	}
	inDir(t, dir, exit, append([]string{"audit", "shop.yaml", "--json", "a.json"}, flags...)...)
	return dir
}

// trying makes up to so many attempts, for as long as they end in such an error.
func trying(attempts int, again func(error) bool) func(func() error) error {
	return func(call func() error) error {
		err := call()
		for i := 1; i < attempts && err != nil && again(err); i++ {
			err = call()
		}
		return err
	}
}

// Go's client sends a call again if a kept connection breaks, which would make these two attempts three.
func TestAuditCountsNoBrokenIdleConnectionAsAnAttempt(t *testing.T) {
	t.Parallel()
	dir := auditOfHandler(t, 0, trying(2, func(error) bool { return true }), "--only", "retries")
	mustFind(t, dir, "retries pass: with every call reset, one request made 2 calls, and no more with every call answered 503, or cut short, or hung")
}

func TestAuditFindsRetriesOfACutBodyAlone(t *testing.T) {
	t.Parallel()
	dir := auditOfHandler(t, 1, trying(9, func(err error) bool { return errors.Is(err, io.ErrUnexpectedEOF) }), "--only", "retries")
	mustFind(t, dir, "retries fail: with every call cut short, one request made over four attempts")
}

func TestAuditFindsRetriesOfATimeoutAlone(t *testing.T) {
	t.Parallel()
	dir := auditOfHandler(t, 1, trying(9, os.IsTimeout), "--only", "retries,response_timeout")
	mustFind(t, dir, "response_timeout fail: with its calls hung, the request outlasted its callers", "retries fail: with every call hung, one request made over four attempts")
}

func TestAuditSaysThatALaterCallWasNotTested(t *testing.T) {
	t.Parallel()
	dir := auditOfHandler(t, 0, func(call func() error) error {
		if err := call(); err != nil {
			return err
		}
		return call()
	}, "--only", "response_timeout")
	if content, err := os.ReadFile(filepath.Join(dir, "a.json")); err != nil || !bytes.Contains(content, []byte("makes 2 calls, and any that waits for another")) {
		t.Errorf("%v:\n%s", err, content)
	}
}

func TestAuditOfAServiceTooFastToOverload(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	args := auditOfLab(t, "--workers 64 --dependency $STOCK_URL --attempts 6", "--only", "bounded,retries", "--max-rate", "40/s")
	if screen := inDir(t, dir, 1, args...); !strings.Contains(strings.Join(strings.Fields(screen), " "), "too fast to overload") {
		t.Errorf("no reason:\n%s", screen)
	}
	mustFind(t, dir, "retries fail", "bounded inconclusive")
}

func TestAnInterruptedAuditReportsWhatItFound(t *testing.T) {
	t.Parallel()
	cmd := command(t, auditOfLab(t, "--dependency $STOCK_URL --attempts 6", "--only", "retries,survival")...)
	progress, err := cmd.StderrPipe()
	if err = cmp.Or(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(progress); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), "(2/2) survival") {
			_ = cmd.Process.Signal(os.Interrupt) // the exit code tells
		}
	}
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 130 {
		t.Errorf("exit code %d", cmd.ProcessState.ExitCode())
	}
	mustFind(t, cmd.Dir, "retries fail", "survival inconclusive: the audit was interrupted")
}
