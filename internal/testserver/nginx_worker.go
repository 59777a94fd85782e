package testserver

import (
	"strings"
	"testing"
)

// NginxWithWorker gives the program and the configuration of [Nginx], for a plan that starts it by itself in
// that folder. It has a master and a worker, since a lone process stops at once at any signal.
func NginxWithWorker(t testing.TB, http, dir string) (path, config string) {
	t.Helper()
	p := Nginx(http)
	Require(t, p)
	path, _ = p.path()
	return path, strings.NewReplacer("master_process off;\n", "", "${dir}", dir).Replace(p.files["config"])
}
