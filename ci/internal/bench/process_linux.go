package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"syscall"
	"time"

	"github.com/overload/overload/internal/units"
)

// A process past either cap is killed, so that a cost that has run away does not take the machine.
const (
	memoryCap = 2_000_000_000
	timeCap   = 5 * time.Minute
)

// Process is a command that is being measured.
type Process struct {
	*exec.Cmd
	output bytes.Buffer
	began  time.Time
}

// Usage is what a finished process printed and cost.
type Usage struct {
	Output       []byte
	Exit         int // -1 if a signal ended it
	User, System time.Duration
	Memory       int64 // the most that was resident
}

// CPU is the time in user code and in the kernel.
func (u Usage) CPU() time.Duration { return u.User + u.System }

// Start starts a command, which ends if we do.
func Start(name string, args ...string) (*Process, error) {
	p := &Process{Cmd: exec.Command(name, args...), began: time.Now()}
	p.Stdout, p.Stderr = &p.output, &p.output
	p.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return p, p.Start()
}

// Run starts a command and waits for it. See [Process.Finish].
func Run(name string, args ...string) (Usage, error) {
	p, err := Start(name, args...)
	if err != nil {
		return Usage{}, err
	}
	return p.Finish()
}

var peakMemory = regexp.MustCompile(`VmHWM:\s*(\d+)`)

// Finish waits for the process. The usage holds even if it exits with an error.
func (p *Process) Finish() (Usage, error) {
	exited := make(chan error)
	go func() { exited <- p.Wait() }()
	var u Usage
	var capped error
	for {
		select {
		case <-time.After(20 * time.Millisecond):
			// The peak that wait reports would include our own memory, from before the exec.
			kB, _ := strconv.ParseInt(Find(fmt.Sprintf("/proc/%d/status", p.Process.Pid), peakMemory), 10, 64)
			if u.Memory = max(u.Memory, kB<<10); u.Memory > memoryCap || time.Since(p.began) > timeCap {
				capped = fmt.Errorf("it passed the cap of %s or %v", units.Bytes(memoryCap), timeCap)
				_ = p.Process.Kill()
			}
		case err := <-exited:
			u.Output, u.Exit, u.User, u.System = p.output.Bytes(), p.ProcessState.ExitCode(), p.ProcessState.UserTime(), p.ProcessState.SystemTime()
			if capped != nil {
				err = capped
			}
			if err != nil {
				err = fmt.Errorf("%s: %w\n%s", p.Path, err, u.Output[max(len(u.Output)-2000, 0):])
			}
			return u, err
		}
	}
}

// Find gives the first group of a pattern in a file, or "".
func Find(path string, pattern *regexp.Regexp) string {
	text, _ := os.ReadFile(path)
	if match := pattern.FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}
