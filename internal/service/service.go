// Package service starts the programs that a plan tests, below our own priority,
// waits until they are ready, and stops them together with their children.
package service

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// Grace is how long a service has to stop by itself before it is killed.
const Grace = 2 * time.Second

// Config describes a service.
type Config struct {
	Name string
	Args []string // the program and its arguments
	Env  []string // NAME=value, on top of our own environment
	Dir  string

	Ready        string        // a URL that answers 2xx or 3xx, or a host:port that accepts; "" waits for nothing
	ReadyTimeout time.Duration // how long that may take
	TLS          *tls.Config   // for an https Ready

	Network, Address string // where to connect in place of the host of a Ready URL, if they are set
}

// Service is a running program and all that it started.
type Service struct {
	Name string

	tree   *tree
	group  *group
	output *tail
	done   chan struct{}
	status string // set before done is closed
	stop   sync.Once
	frozen []*process.Process // by STOP
}

// Start starts a service and waits until it is ready. If that fails, nothing is
// left running and the error ends with the service's last output.
func Start(ctx context.Context, config Config) (*Service, error) {
	if config.Ready != "" && checkReady(ctx, config) == nil {
		return nil, fmt.Errorf("service %s: something answers at its ready address before it has started, and would be tested in its place: stop that, or listen on ${port.%[1]s}", config.Name)
	}
	s, err := launch(config)
	if err != nil {
		return nil, fmt.Errorf("service %s did not start: %w", config.Name, err)
	}
	if err := s.await(ctx, config); err != nil {
		s.Stop()
		return nil, fmt.Errorf("service %s %w\n%s", config.Name, err, s.LastOutput())
	}
	return s, nil
}

func launch(config Config) (*Service, error) {
	// Starting would report a missing folder as a missing program.
	if info, err := os.Stat(config.Dir); config.Dir != "" && (err != nil || !info.IsDir()) {
		return nil, fmt.Errorf("there is no folder %s: check its dir", config.Dir)
	}
	// A pipe of our own, so that Wait does not wait for children that inherit it.
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	cmd := exec.Command(config.Args[0], config.Args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = config.Dir, writer, writer, groupAttributes()
	cmd.Env = append(cmd.Environ(), config.Env...)

	s := &Service{Name: config.Name, output: follow(reader), done: make(chan struct{})}
	started, known := make(chan error), make(chan struct{})
	defer close(known)
	go func() {
		// Linux sends the parent-death signal when the starting thread ends, so that thread is kept.
		// It shares the service's priority, so it does nothing else, and ends with this goroutine.
		runtime.LockOSThread()
		err := startLower(cmd)
		if started <- err; err != nil {
			return
		}
		<-known        // until it is waited for, its id cannot pass to a stranger
		_ = cmd.Wait() // the state says the same
		s.status = cmd.ProcessState.String()
		close(s.done)
	}()
	if err = <-started; errors.Is(err, exec.ErrNotFound) {
		return nil, fmt.Errorf("%w: install it, or write ./%s for a file beside the plan", err, config.Args[0])
	} else if err != nil {
		return nil, err
	}
	s.tree, s.group = newTree(cmd.Process.Pid), newGroup(cmd.Process)
	go lowerSessions(s.tree, s.done)
	return s, nil
}

// Done is closed once the service's own process has ended.
func (s *Service) Done() <-chan struct{} { return s.done }

// Status says how the service ended, such as "exit status 1". It waits for Done.
func (s *Service) Status() string {
	<-s.done
	return s.status
}

// LastOutput shows the last lines that the service wrote, under a heading.
func (s *Service) LastOutput() string { return s.output.excerpt() }

// Memory is the resident bytes of the service and its children.
func (s *Service) Memory() (uint64, error) {
	select {
	case <-s.done:
		return 0, errors.New("the service has exited")
	default:
		return s.tree.resident()
	}
}

// Stop asks the service and its children to end, and kills what is left after a short grace.
func (s *Service) Stop() { s.StopWithin(Grace) }

// StopWithin is Stop with a grace of the caller's, and reports whether the service had to be killed.
func (s *Service) StopWithin(grace time.Duration) (killed bool) {
	s.stop.Do(func() {
		// Children that left the process group can be found only while their parent lives.
		members := s.tree.refresh()
		s.Continue()
		s.group.terminate()
		select {
		case <-s.done:
		case <-time.After(grace):
			killed = true
		}
		s.group.kill()
		killAll(members)
		<-s.done
		// A child that is still dying keeps its port, which the next start may want.
		for end := time.Now().Add(Grace); slices.ContainsFunc(members, alive) && time.Now().Before(end); {
			time.Sleep(exitInterval)
		}
	})
	return killed
}
