//go:build unix

package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/internal/testserver"
)

// trial is one run of a plan against a server started for it.
type trial struct {
	scenario
	condition condition
	seed      uint64

	servers []*testserver.Server // the last is the target
	results []result             // one for each claim
}

type result struct {
	Text    string // the check as it was written
	Verdict assert.Verdict
	Message string
}

// load is the multiple of the capacity that is sent.
func (t *trial) load() float64 { return 2 + 2*rand.New(rand.NewPCG(t.seed, 1)).Float64() }

// start starts the servers that the plan does not. The caller stops them, even after an error.
func (t *trial) start() error {
	if t.run != "" {
		return nil
	}
	back, err := t.back.Start()
	if err != nil {
		return err
	}
	t.servers = append(t.servers, back)
	if t.front == nil {
		return nil
	}
	front, err := t.front(back).Start()
	if err == nil {
		t.servers = append(t.servers, front)
	}
	return err
}

func (t *trial) stop() {
	for _, server := range slices.Backward(t.servers) {
		server.Stop()
	}
}

func (t *trial) plan(cpubound string) string {
	var plan strings.Builder
	if t.run != "" {
		fmt.Fprintf(&plan, "vars: {seed: %d, cpubound: %q}\nservices: {service: {run: %q}}\ntarget: http://127.0.0.1:${port.service}/\n", t.seed, cpubound, t.run)
	} else {
		fmt.Fprintf(&plan, "target: %s/\n", t.servers[len(t.servers)-1].URL)
	}
	fmt.Fprintf(&plan, `timeout: 1s
rejections: [%s]
phases:
- {name: calm, rate: %.0f/s, duration: 1500ms}
- name: surge
  rate: %.0f/s
  duration: 5s
  assert:
`, cmp.Or(t.rejections, "503"), 0.4*t.capacity, t.load()*t.capacity)
	for _, c := range t.claims {
		fmt.Fprintf(&plan, "  - %s\n", c.check)
	}
	return plan.String()
}

// send runs the plan, and leaves it in the study's folder with its history.
func (t *trial) send(ctx context.Context, s study) error {
	stem := filepath.Join(s.dir, t.stem())
	if err := os.WriteFile(stem+".yaml", []byte(t.plan(s.cpubound)), 0o600); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, s.overload, "run", stem+".yaml", "--json", "-", "--history", stem+historySuffix)
	return t.judge(cmd, t.condition == stopped)
}

// judge runs a command that prints a JSON report, and takes the results from it.
func (t *trial) judge(cmd *exec.Cmd, interrupt bool) error {
	var out, log bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &log
	if err := cmd.Start(); err != nil {
		return err
	}
	if interrupt {
		go stopAtRandom(cmd.Process, rand.New(rand.NewPCG(t.seed, 2)))
	}
	exit := cmd.Wait() // a fail is a result too
	var report struct {
		Runs []struct{ Phases []struct{ Checks []result } }
	}
	if json.Unmarshal(out.Bytes(), &report) != nil || len(report.Runs) != 1 || len(report.Runs[0].Phases) != 2 {
		return errors.Join(exit, fmt.Errorf("%s gave no report: %s", t.stem(), strings.TrimSpace(log.String())))
	}
	t.results = report.Runs[0].Phases[1].Checks
	if !slices.EqualFunc(t.results, t.claims, func(r result, c claim) bool { return r.Text == c.check }) {
		return fmt.Errorf("%s has other checks than its scenario has now: run it again, or leave it out with -scenarios", t.stem())
	}
	return nil
}

// stopAtRandom stops a process for 50–300ms, about every two seconds, until it has ended.
func stopAtRandom(p *os.Process, random *rand.Rand) {
	between := func(low, high int) { time.Sleep(time.Duration(low+random.IntN(high-low)) * time.Millisecond) }
	for {
		between(300, 3700)
		if p.Signal(syscall.SIGSTOP) != nil {
			return
		}
		between(50, 300)
		_ = p.Signal(syscall.SIGCONT) // it cannot have ended while stopped
	}
}
