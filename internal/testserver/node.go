package testserver

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// NodeQueue runs a Node service that needs no library: workers, and a queue of
// that many slots past which it answers 503. With negative slots it has no limit.
func NodeQueue(workers, slots int, serviceTime time.Duration) Program {
	return node(Script("queue.js"), "--workers="+strconv.Itoa(workers), "--queue="+strconv.Itoa(slots),
		fmt.Sprint("--service-time=", serviceTime.Seconds()*1000))
}

// Node runs one of the scripts in testdata, with the libraries that `npm ci` installs there.
func Node(script string, args ...string) Program { return NodeAt(Script(script), args...) }

// NodeAt runs the script at an absolute path, with the libraries that `npm ci` installs beside it.
func NodeAt(path string, args ...string) Program {
	p := node(path, args...)
	dir, script := filepath.Split(path)
	if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil {
		p.missing = fmt.Errorf("the libraries of %s are %w: run `npm ci` in %s", script, ErrMissing, dir)
	}
	return p
}

func node(path string, args ...string) Program {
	return Program{name: "node", args: append([]string{path, "--listen=${addr}"}, args...)}
}

// Script is the path of a script in testdata, for a plan that starts it by itself.
// The working directory must be within the repository.
func Script(name string) string {
	const testdata = "internal/testserver/testdata"
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, testdata)); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return filepath.Join(dir, testdata, name)
}
