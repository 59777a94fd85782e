package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/overload/overload/internal/testserver"
)

// recipe writes the plan of docs/recipes.md, changed by edit, into a folder with the files that it names.
func recipe(t *testing.T, edit func(string) string) string {
	t.Helper()
	page, err := os.ReadFile(repoFile("docs/recipes.md"))
	block := regexp.MustCompile("(?s)## An API with logins and PostgreSQL.*?```yaml\n(.*?)```").FindSubmatch(page)
	if block == nil {
		t.Fatalf("found no recipe (%v)", err)
	}
	dir := t.TempDir()
	for _, path := range []string{testserver.Script("shop.js"), testPlan("users.csv")} {
		if err := os.Symlink(path, filepath.Join(dir, filepath.Base(path))); err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(dir, "shop.yaml")
	if err := os.WriteFile(path, []byte(edit(string(block[1]))), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTheRecipeForPostgres(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("runs take real time")
	}
	testserver.Require(t, testserver.Node("shop.js"))
	if _, err := os.Stat(testserver.Script("node_modules/pg")); err != nil && os.Getenv("OVERLOAD_REQUIRE_SERVERS") == "" {
		t.Skipf("the driver is missing: run `npm ci` in %s", testserver.Script(""))
	}
	run := func(t *testing.T, want string, edit func(string) string) *report {
		database, plan := testserver.Start(t, testserver.Postgres()), recipe(t, edit)
		r := expectOf(t, want, func() *report {
			cmd := command(t, "run", plan, "--set", "database="+database.Addr)
			cmd.Env = append(os.Environ(), "PASSWORD=open sesame")
			return execute(t, cmd)
		})
		r.mustExitAs(t, want)
		return r
	}
	t.Run("as written", func(t *testing.T) {
		t.Parallel()
		r := run(t, "pass pass pass | pass fail pass", func(plan string) string { return plan })
		between(t, "ok in calm", float64(r.Runs[1].Phases[0].Outcomes["ok"].Count), 240, 250)
		between(t, "errors beside a dead database", float64(r.last(0).Outcomes["failed"].Count), 180, 200)
		between(t, "timeouts beside a slow one", float64(r.last(1).Outcomes["timeout"].Count), 100, 200)
		r.mustSay(t, "a renewal failed, so the old value stays in use")
	})
	t.Run("with no renewal", func(t *testing.T) {
		t.Parallel()
		r := run(t, "fail", func(plan string) string {
			calm, _, _ := strings.Cut(plan, "  - name: outage")
			return strings.Replace(calm, "    every: 1s\n", "", 1)
		})
		between(t, "requests with an expired token", float64(r.last(0).Outcomes["failed"].Causes["401"]), 40, 250)
	})
}
