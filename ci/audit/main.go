// Command audit measures how often `overload audit` is right. It audits a sound service, and one with each single
// fault, in Go and in Node. Run it from the repository's root, after `npm ci` in internal/testserver/testdata.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/internal/audit"
	"github.com/overload/overload/internal/service"
	"github.com/overload/overload/internal/testserver"
)

// caused has the other questions that a fault may fail, or leave with no answer.
var caused = map[string][]string{
	"bounded": {"fast_rejections", "goodput", "recovery"},
}

// Audits that began together would restart and overload their services together, so the first ones are spread over about the length of one.
const usualLength = 2 * time.Minute

var (
	runs      = flag.Int("runs", 10, "audits of each service")
	parallel  = flag.Int("parallel", 3, "audits at once")
	languages = flag.String("languages", "go,node", "the services to audit")
	faults    = flag.String("faults", "none,retries_at_once,retries_of_resets,retries_of_timeouts,survival_of_errors,survival_of_cuts,"+strings.Join(audit.Questions(), ","), "their faults")
	timeout   = flag.String("timeout", "5s", "the audit's --timeout")
	firstPort = flag.Int("port", 11000, "the first of the loopback ports to use")
	binary    = flag.String("overload", "", "the executable to try (default: build it)")
	keep      = flag.String("keep", "", "a folder for each audit's output and history")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "overload-audit")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	packages := []string{"./ci/audit/service"}
	if *binary == "" {
		*binary, packages = filepath.Join(dir, "overload"), append(packages, "./cmd/overload")
	}
	if output, err := exec.Command("go", append([]string{"build", "-o", dir}, packages...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	if *keep != "" {
		if err := os.MkdirAll(*keep, 0o777); err != nil {
			return err
		}
	}
	address := fmt.Sprint("127.0.0.1:", *firstPort)
	stock, err := service.Start(ctx, service.Config{
		Name: "stock", Args: []string{*binary, "lab", "--listen", address, "--workers", "500", "--service-time", "1ms"}, Ready: address, ReadyTimeout: time.Minute,
	})
	if err != nil {
		return err
	}
	defer stock.Stop()

	commands := map[string]string{"go": filepath.Join(dir, "service"), "node": "node " + testserver.Script("audited.js")}
	var all errgroup.Group
	all.SetLimit(*parallel)
	var made, right atomic.Int64
	port, start := *firstPort, time.Now()
	for range *runs {
		for fault := range strings.SplitSeq(*faults, ",") {
			for language := range strings.SplitSeq(*languages, ",") {
				port++
				t := trial{language, fault, commands[language], address, dir, port}
				all.Go(func() error {
					if place := t.port - *firstPort - 1; place < *parallel {
						select {
						case <-ctx.Done():
						case <-time.After(time.Until(start.Add(usualLength * time.Duration(place) / time.Duration(*parallel)))):
						}
					}
					began := time.Now()
					result, err := t.audit(ctx)
					if ctx.Err() == nil {
						verdict := t.judge(result, err)
						if made.Add(1); verdict == "right" {
							right.Add(1)
						}
						fmt.Printf("%-5s %-17s %4.0fs  %s\n", language, fault, time.Since(began).Seconds(), verdict)
					}
					return ctx.Err()
				})
			}
		}
	}
	err = all.Wait()
	if fmt.Printf("%d of %d audits were right\n", right.Load(), made.Load()); right.Load() < made.Load() {
		return errors.New("some were not")
	}
	return err
}

type trial struct {
	language, fault, command, stock, dir string
	port                                 int
}

func (t trial) audit(ctx context.Context) (result audit.Result, err error) {
	name := fmt.Sprintf("%s-%s-%d", t.language, t.fault, t.port)
	env, origin := filepath.Join(t.dir, name+".env"), fmt.Sprint("http://127.0.0.1:", t.port)
	if err := os.WriteFile(env, fmt.Appendf(nil, "PORT=%d\nFAULT=%s\nSTOCK_URL=http://%s/work\n", t.port, t.fault, t.stock), 0o666); err != nil {
		return result, err
	}
	cmd := exec.CommandContext(ctx, *binary, "audit", origin+"/orders", origin+"/list", "--run", t.command, "--env-file", env, "--timeout", *timeout, "--json", "-")
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that it stops its service
	var screen bytes.Buffer
	if cmd.Stderr = &screen; *keep != "" {
		cmd.Args = append(cmd.Args, "--history", filepath.Join(*keep, name+".json"))
		defer func() { err = errors.Join(err, os.WriteFile(filepath.Join(*keep, name+".txt"), screen.Bytes(), 0o666)) }()
	}
	output, _ := cmd.Output() // the exit code is the verdict
	if err := json.Unmarshal(output, &result); err != nil || len(result.Findings) != len(audit.Questions()) {
		return result, fmt.Errorf("no findings: %s", screen.Bytes())
	}
	return result, nil
}

// judge lists every finding that is not what the fault calls for.
func (t trial) judge(result audit.Result, err error) string {
	if err != nil {
		return err.Error()
	}
	var wrong []string
	for _, f := range result.Findings {
		want := assert.Pass
		if strings.HasPrefix(t.fault, f.Question) {
			want = assert.Fail
		}
		if f.Verdict != want && !slices.Contains(caused[t.fault], f.Question) {
			wrong = append(wrong, fmt.Sprintf("%s: %s, not %s (%s)", f.Question, f.Verdict, want, f.Message))
		}
	}
	if len(wrong) > 0 {
		return strings.Join(wrong, "; ")
	}
	return "right"
}
