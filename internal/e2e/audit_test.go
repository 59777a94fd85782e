package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/overload/overload/internal/audit"
)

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
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := free.Addr().String()
	free.Close()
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
	locked := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer locked.Close()
	dir := t.TempDir()
	if screen := inDir(t, dir, 4, "audit", locked.URL); !strings.Contains(screen, "401") || !strings.Contains(screen, "To log in") || requests.Load() > 2 {
		t.Errorf("%d requests:\n%s", requests.Load(), screen)
	}
	locked.Close()
	if screen := inDir(t, dir, 4, "audit", locked.URL, "--run", "${overload} lab --wrokers 2"); !strings.Contains(screen, "wrokers") {
		t.Errorf("the service's last output is missing:\n%s", screen)
	}
}
