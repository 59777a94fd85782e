// Package testserver runs real servers on loopback, for tests and studies: a
// verdict on a service of our own proves little.
package testserver

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

// ErrMissing says that a program, or a library that it needs, is not installed.
var ErrMissing = errors.New("not installed")

const (
	startTimeout = 30 * time.Second
	quitTimeout  = 10 * time.Second
	startTries   = 3 // another process may take a free port before the server binds it
)

// Program is a server that has not started. In its files and arguments, ${addr} is
// where it must listen, ${port} the port of that, and ${dir} a folder of its own.
type Program struct {
	name    string // or its path
	args    []string
	files   map[string]string // written under ${dir}
	missing error

	setup        []string       // a command that must succeed first
	unixSocket   bool           // ${addr} is a path
	unprivileged bool           // root runs it as nobody
	ready        string         // what it prints once it serves, if it accepts connections before that
	quit         syscall.Signal // for one with children: makes it end them, and then itself
	url          string         // if it is not http://${addr}
}

// Server is a running program.
type Server struct {
	Addr string // host:port, or the path of a Unix socket
	URL  string // http://host:port, or a database's connection string

	network string
	dir     string
	quit    syscall.Signal
	cmd     *exec.Cmd
	exited  chan struct{}
}

// Start runs a program until the test ends. See [Require] for one that is missing.
func Start(t testing.TB, p Program) *Server {
	t.Helper()
	Require(t, p)
	s, err := p.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Stop)
	return s
}

// Require skips the test if the program is missing, or fails it when OVERLOAD_REQUIRE_SERVERS=1.
func Require(t testing.TB, p Program) {
	t.Helper()
	switch err := p.Missing(); {
	case err == nil:
	case os.Getenv("OVERLOAD_REQUIRE_SERVERS") == "1":
		t.Fatal(err)
	default:
		t.Skip(err)
	}
}

// Missing says what the program needs that is not installed, or is nil.
func (p Program) Missing() error {
	_, err := p.path()
	return err
}

// Start returns once the server is ready. The caller stops it.
func (p Program) Start() (s *Server, err error) {
	path, err := p.path()
	if err != nil {
		return nil, err
	}
	for range startTries {
		if s, err = p.start(path); err == nil {
			return s, nil
		}
	}
	return nil, fmt.Errorf("start %s: %w", p.name, err)
}

func (p Program) path() (string, error) {
	// Debian leaves sbin out of an ordinary user's PATH.
	for _, name := range []string{p.name, "/usr/sbin/" + p.name} {
		if path, err := exec.LookPath(name); err == nil {
			return path, p.missing
		}
	}
	return "", fmt.Errorf("%s is %w", p.name, ErrMissing)
}

func (p Program) start(path string) (_ *Server, err error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{Addr: free.Addr().String(), network: "tcp", quit: cmp.Or(p.quit, syscall.SIGKILL), exited: make(chan struct{})}
	free.Close()
	if s.dir, err = os.MkdirTemp("", "overload-"+filepath.Base(p.name)); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Stop()
		}
	}()

	_, port, _ := net.SplitHostPort(s.Addr)
	if p.unixSocket {
		s.network, s.Addr = "unix", filepath.Join(s.dir, "socket")
	}
	fill := strings.NewReplacer("${addr}", s.Addr, "${port}", port, "${dir}", s.dir)
	s.URL = fill.Replace(cmp.Or(p.url, "http://${addr}"))
	for name, text := range p.files {
		file := filepath.Join(s.dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(fill.Replace(text)), 0o600)); err != nil {
			return nil, err
		}
	}
	attributes := dieWithParent(s.quit)
	if p.unprivileged {
		if err := dropRoot(attributes, s.dir); err != nil {
			return nil, err
		}
	}
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	command := func(path string, args []string) *exec.Cmd {
		cmd := exec.Command(path)
		for _, arg := range args {
			cmd.Args = append(cmd.Args, fill.Replace(arg))
		}
		cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = s.dir, log, log, attributes
		return cmd
	}
	if p.setup != nil {
		if err := command(p.setup[0], p.setup[1:]).Run(); err != nil {
			return nil, fmt.Errorf("%s: %w:\n%s", p.setup[0], err, s.Output())
		}
	}
	cmd := command(path, p.args)
	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the starting thread ends, so that thread is kept.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if started <- err; err == nil {
			_ = cmd.Wait()
			close(s.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	s.cmd = cmd
	return s, s.await(p.ready)
}

func (s *Server) await(ready string) error {
	timeout := time.After(startTimeout)
	for {
		select {
		case <-s.exited:
			return fmt.Errorf("%s:\n%s", s.cmd.ProcessState, s.Output())
		case <-timeout:
			return fmt.Errorf("not ready after %s:\n%s", startTimeout, s.Output())
		case <-time.After(10 * time.Millisecond):
		}
		if !strings.Contains(s.Output(), ready) {
			continue
		}
		if conn, err := net.Dial(s.network, s.Addr); err == nil {
			return conn.Close()
		}
	}
}

// Output is what the server has printed so far.
func (s *Server) Output() string {
	text, _ := os.ReadFile(filepath.Join(s.dir, "log"))
	return string(text)
}

// Stop ends the server with its children, waits for it, and removes its folder.
func (s *Server) Stop() {
	if s.cmd != nil {
		_ = s.cmd.Process.Signal(s.quit) // it may have ended already
		kill := time.AfterFunc(quitTimeout, func() { _ = s.cmd.Process.Kill() })
		<-s.exited
		kill.Stop()
	}
	_ = os.RemoveAll(s.dir)
}

// installed finds a program whose path in Debian holds its version, or else gives the name to look for in PATH.
func installed(pattern, name string) string {
	if paths, _ := filepath.Glob(pattern); len(paths) > 0 {
		return paths[len(paths)-1]
	}
	return name
}
