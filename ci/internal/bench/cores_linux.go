package bench

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

// Cores gives a core for what is measured, and another for all else. It prints what machine this is.
func Cores() (measured, other int, err error) {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return 0, 0, err
	}
	var ids []int
	for id := 0; len(ids) < allowed.Count(); id++ {
		if allowed.IsSet(id) {
			ids = append(ids, id)
		}
	}
	if len(ids) < 2 {
		return 0, 0, errors.New("it needs two cores")
	}
	fmt.Printf("%s, %d cores, %s\n", Find("/proc/cpuinfo", regexp.MustCompile(`model name\s*: (.*)`)), len(ids), runtime.Version())
	return ids[len(ids)-1], ids[0], nil
}

// Pin moves every thread of a process to a core, and so what it starts.
func Pin(pid, core int) error {
	if out, err := exec.Command("taskset", "-a", "-p", "-c", strconv.Itoa(core), strconv.Itoa(pid)).CombinedOutput(); err != nil {
		return fmt.Errorf("taskset: %w\n%s", err, out)
	}
	return nil
}
