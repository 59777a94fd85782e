package testserver

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shirou/gopsutil/v4/process"
)

func TestPostgresAnswersAndLeavesNothing(t *testing.T) {
	t.Parallel()
	program := Postgres("max_connections=17")
	s := Start(t, program)
	psql := filepath.Join(filepath.Dir(program.name), "psql")
	out, err := exec.Command(psql, "-XAt", "-c", "show max_connections", s.URL).CombinedOutput()
	if err != nil || strings.TrimSpace(string(out)) != "17" {
		t.Errorf("got %q, %v", out, err)
	}
	wantNothingLeft(t, s)
}

// wantNothingLeft stops a server that has children.
func wantNothingLeft(t *testing.T, s *Server) {
	t.Helper()
	children, err := (&process.Process{Pid: int32(s.cmd.Process.Pid)}).Children()
	if len(children) == 0 {
		t.Fatalf("it has no children: %v", err)
	}
	s.Stop()
	for _, child := range children {
		if running, _ := child.IsRunning(); running {
			t.Errorf("process %d is left", child.Pid)
		}
	}
	if _, err := os.Stat(s.dir); err == nil {
		t.Errorf("%s is left", s.dir)
	}
}
