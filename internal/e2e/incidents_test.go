//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/overload/overload/internal/lab"
	"github.com/overload/overload/internal/testserver"
)

var firstTry = flag.Bool("first-try", false, "in TestIncidents, take an inconclusive verdict as final")

var buildIncidents = sync.OnceValues(func() (string, error) {
	path := filepath.Join(binDir, "incidents")
	if output, err := exec.Command("go", "build", "-o", path, testserver.Script("incidents/main.go")).CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return path, nil
})

// TestIncidents wants each bug to fail and its mended twin to pass. ci/incidents.sh runs it ten times.
func TestIncidents(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ plan, bug, want, says string }{
		{"permits", "permits", "fail", "capacity"}, {"permits", "none", "pass", ""},
		{"body", "body", "fail", "calls to stock"}, {"body", "none", "pass", ""},
		{"trials", "trials", "fail", "max_trials"}, {"trials", "none", "pass", ""},
		{"retry-after", "retry-after", "fail", "before they were allowed"}, {"retry-after", "none", "pass", ""},
		{"budget", "budget", "fail", "over the budget"}, {"budget", "none", "pass", ""},
		{"abandoned", "abandoned", "fail", "still called"}, {"abandoned", "none", "pass", ""},
		{"stop", "cut", "fail", "TERM cut"}, {"stop", "idle", "fail", "grace period"}, {"stop", "none", "pass", ""},
		{"blip", "blip", "fail", "worst 1s"}, {"blip", "none", "pass", ""},
		{"health", "health", "fail", "under the min"}, {"health", "none", "pass", ""},
	} {
		for _, language := range []string{"go", "node"} {
			t.Run(strings.Join([]string{language, c.plan, c.bug}, "-"), func(t *testing.T) {
				t.Parallel()
				cmd := func() *exec.Cmd {
					cmd := command(t, "run", testPlan("incidents/"+c.plan+".yaml"), "--set", "bug="+c.bug)
					cmd.Args = append(cmd.Args, "--set", "program="+incidents(t, language))
					return cmd
				}
				r := expectOf(t, c.want, func() *report {
					r := execute(t, cmd())
					if *firstTry && r.Verdict != c.want {
						t.Fatalf("got %s, want %s", r.Verdict, c.want)
					}
					return r
				})
				r.mustExitAs(t, c.want)
				r.mustSay(t, c.says)
			})
		}
	}
}

func incidents(t *testing.T, language string) string {
	if language == "node" {
		testserver.Require(t, testserver.Node("incidents.js"))
		return testserver.Script("incidents.js")
	}
	path, err := buildIncidents()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestProtects(t *testing.T) {
	t.Parallel()
	const sheltered, shared, idle = "pass pass pass", "fail fail fail", "inconclusive inconclusive inconclusive"
	roomy := lab.Config{Workers: 100, ServiceTime: 50 * ms}
	nginx := func(key string) func(*testing.T) string {
		return func(t *testing.T) string {
			return testserver.Start(t, testserver.Nginx(`
	map $uri:$http_x_priority $tenant { /work: $http_x_tenant; default ""; }
	limit_req_zone `+key+` zone=callers:1m rate=50r/s;
	server { listen ${addr}; location / { limit_req zone=callers burst=10 nodelay; proxy_pass http://`+serve(t, roomy)+`; } }`)).URL
		}
	}
	haproxy := func(rule string) func(*testing.T) string {
		return func(t *testing.T) string {
			return testserver.Start(t, testserver.HAProxy(`
listen service
	bind ${addr}
	timeout queue 500ms
	`+rule+`
	server upstream `+serve(t, roomy)+` maxconn 4`)).URL
		}
	}
	inLab := func(config lab.Config) func(*testing.T) string {
		config.Workers, config.ServiceTime, config.Queue = 4, 50*ms, 16
		return func(t *testing.T) string { return "http://" + serve(t, config) }
	}
	for name, c := range map[string]struct {
		start      func(*testing.T) string
		rate, want string
	}{
		"nginx by tenant":  {nginx("$tenant"), "150/s", sheltered},
		"nginx for all":    {nginx("$server_port"), "150/s", shared},
		"haproxy by class": {haproxy("http-request set-priority-class int(-1) if { path /healthz } || { hdr(x-priority) high } || { hdr(x-tenant) quiet }"), "150/s", sheltered},
		"haproxy for all":  {haproxy(""), "150/s", shared},
		"lab":              {inLab(lab.Config{Priority: "X-Priority", Tenant: "X-Tenant"}), "150/s", sheltered},
		"lab for all":      {inLab(lab.Config{QueueHealth: true}), "150/s", shared},
		"no overload":      {inLab(lab.Config{}), "10/s", idle},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expect(t, c.want, "run", testPlan("protects.yaml"), "--target", c.start(t), "--set", "rate="+c.rate)
		})
	}
}

func TestNginxDrainsOnlyAtQuit(t *testing.T) {
	t.Parallel()
	for signal, want := range map[string]string{"TERM": "fail pass", "QUIT": "pass pass"} {
		t.Run(signal, func(t *testing.T) {
			t.Parallel()
			free, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			dir, address := t.TempDir(), free.Addr().String()
			upstream := serve(t, lab.Config{Workers: 100, ServiceTime: 400 * ms})
			path, config := testserver.NginxWithWorker(t, "server { listen "+address+"; location / { proxy_pass http://"+upstream+"; } }", dir)
			if err := os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600); err != nil {
				t.Fatal(err)
			}
			free.Close()
			expect(t, want, "run", testPlan("nginx-stop.yaml"), "--set", "nginx="+path, "--set", "dir="+dir, "--set", "address="+address, "--set", "signal="+signal)
		})
	}
}

func TestAFrozenOrKilledDependencyComesBack(t *testing.T) {
	t.Parallel()
	r := expect(t, "pass pass pass pass", "run", testPlan("freeze.yaml"), "--html", "report.html")
	page, _ := os.ReadFile(filepath.Join(r.dir, "report.html"))
	for _, mark := range []string{"STOP stock", "stock continued", "KILL stock", "stock restarted"} {
		if !strings.Contains(string(page), mark) {
			t.Errorf("the page has no mark %q", mark)
		}
	}
}
