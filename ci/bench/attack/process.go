//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

type cores struct{ load, server int }

func chooseCores() (cores, error) {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return cores{}, err
	}
	var ids []int
	for id := 0; len(ids) < allowed.Count(); id++ {
		if allowed.IsSet(id) {
			ids = append(ids, id)
		}
	}
	if len(ids) < 2 {
		return cores{}, errors.New("it needs two cores")
	}
	return cores{load: ids[len(ids)-1], server: ids[0]}, nil
}

// pin moves the calling thread to a core.
func pin(core int) error {
	var set unix.CPUSet
	set.Set(core)
	return unix.SchedSetaffinity(0, &set)
}

// usage is what a finished process printed and cost.
type usage struct {
	output       []byte
	user, system time.Duration
	memory       int64 // the most that was resident
}

func (u usage) cpu() time.Duration { return u.user + u.system }

// measure runs a command on the load's core. The usage holds even if it exits with an error.
func (b *bench) measure(name string, args ...string) (usage, error) {
	var output bytes.Buffer
	cmd := exec.Command(name, args...)
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := errors.Join(pin(b.cores.load), cmd.Start(), pin(b.cores.server)); err != nil {
		return usage{}, err
	}
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()
	var u usage
	for {
		select {
		case <-time.After(50 * time.Millisecond):
			// The peak that wait reports would include our own memory, from before the exec.
			kB, _ := strconv.ParseInt(find(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid), `VmHWM:\s*(\d+)`), 10, 64)
			u.memory = max(u.memory, kB<<10)
		case err := <-exited:
			u.output, u.user, u.system = output.Bytes(), cmd.ProcessState.UserTime(), cmd.ProcessState.SystemTime()
			if err != nil {
				err = fmt.Errorf("%s: %w\n%s", name, err, u.output)
			}
			return u, err
		}
	}
}

func processor() string { return find("/proc/cpuinfo", `model name\s*: (.*)`) }

// find gives the first group of a pattern in a file, or "".
func find(path, pattern string) string {
	text, _ := os.ReadFile(path)
	if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}
