//go:build linux

package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	toxiproxy "github.com/Shopify/toxiproxy/v2/client"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/overload/overload/ci/internal/bench"
	"github.com/overload/overload/internal/testserver"
)

const (
	ours    = "overload"
	theirs  = "toxiproxy"
	haproxy = "haproxy"
)

var all = []string{ours, theirs, haproxy}

// proxy is a running contender.
type proxy struct {
	addr    string
	process *process.Process
	control *toxiproxy.Proxy // nil for HAProxy
	stop    func()
}

// with runs measure on a fresh process of the named proxy.
func (b *rig) with(name string, measure func(*proxy) error) error {
	p := &proxy{stop: func() {}}
	defer func() { p.stop() }()
	var err error
	if name == haproxy {
		err = b.startHAProxy(p)
	} else {
		err = b.startWithAPI(p, name)
	}
	if err == nil {
		err = measure(p)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// startWithAPI starts either Go proxy already pinned, so that its runtime sees one core, and sets it up through the same client.
func (b *rig) startWithAPI(p *proxy, name string) error {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	api := free.Addr().String()
	free.Close()
	args := []string{b.Overload, "proxy", "--api", api}
	if host, port, _ := net.SplitHostPort(api); name == theirs {
		args = []string{b.toxiproxy, "-host", host, "-port", port}
	}
	cmd := exec.Command("taskset", append([]string{"-c", strconv.Itoa(b.core)}, args...)...)
	cmd.Env = append(os.Environ(), "LOG_LEVEL=fatal") // or toxiproxy would pay for a line for each connection
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return err
	}
	p.stop = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		if p.control, err = toxiproxy.NewClient(api).CreateProxy("bench", "127.0.0.1:0", b.upstream); err == nil {
			break
		} else if time.Now().After(deadline) {
			return err
		}
	}
	if b.readsHTTP2 { // toxiproxy's client cannot ask for a protocol, but this toxic brings http, which stays
		if _, err := p.control.AddToxic("http", "status", "", 1, toxiproxy.Attributes{"status": 503}); err != nil {
			return err
		}
		if err := p.control.RemoveToxic("http"); err != nil {
			return err
		}
	}
	p.addr = p.control.Listen
	p.process, err = process.NewProcess(int32(cmd.Process.Pid))
	return err
}

func (b *rig) startHAProxy(p *proxy) error {
	mode, proto := "tcp", ""
	if b.readsHTTP2 {
		mode, proto = "http", " proto h2"
	}
	server, err := testserver.HAProxy("listen bench\n\tmode " + mode + "\n\tbind ${addr}" + proto + "\n\tserver upstream " + b.upstream + proto).Start()
	if err != nil {
		return err
	}
	p.addr, p.stop = server.Addr, server.Stop
	children, err := (&process.Process{Pid: int32(os.Getpid())}).Children()
	for _, child := range children {
		if name, _ := child.Name(); name == haproxy {
			p.process = child
			return bench.Pin(int(child.Pid), b.core)
		}
	}
	return errors.Join(errors.New("its process was not found"), err)
}

func (p *proxy) cpuSeconds() (float64, error) {
	times, err := p.process.Times()
	if err != nil {
		return 0, err
	}
	return times.User + times.System, nil
}
