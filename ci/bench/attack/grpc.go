//go:build linux

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"

	"github.com/overload/overload/internal/units"
)

// grpcCommand makes this program a grpc-go server, or a plain loop of calls with generated code.
const grpcCommand = "as-grpc"

// grpc compares calls for each CPU-second. The peer's cheapest round counts, and we are sent at its rate.
func (b *bench) grpc() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	server := exec.Command(self, grpcCommand) // on the server's core, where this thread is
	server.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	out, err := server.StdoutPipe()
	if err = errors.Join(err, server.Start()); err != nil {
		return err
	}
	defer func() { _, _ = server.Process.Kill(), server.Wait() }()
	var address string
	if _, err := fmt.Fscan(out, &address); err != nil {
		return err
	}
	var peer trial
	for _, workers := range []int{16, 64, 256} {
		u, err := b.measure(self, grpcCommand, "-workers", fmt.Sprint(workers), "-duration", b.step.String(), address)
		t := trial{usage: u}
		if err == nil {
			_, err = fmt.Sscan(string(u.output), &t.ok, &t.rate)
		}
		if err != nil || t.ok == 0 {
			return errors.Join(errors.New("grpc-go made no call"), err)
		}
		note("grpc-go, %3d workers: %s, %s", workers, units.Rate(t.rate), t.cost())
		if peer.ok == 0 || t.perCPUSecond() > peer.perCPUSecond() {
			peer = t
		}
	}
	// A little under it, since an open loop at the server's limit would measure a backlog.
	rate := int(0.8 * peer.rate)
	ours, err := b.ours("grpc://"+address+healthpb.Health_Check_FullMethodName, rate, b.step, "--body", `{"service": ""}`)
	if err != nil {
		return err
	}
	ratio := ours.perCPUSecond() / peer.perCPUSecond()
	b.target(ratio >= 2 && ours.ok == ours.phase.Scheduled(), "for each CPU-second, %.2fx the calls of grpc-go (target: 2x, with every call ok)", ratio)
	note("overload at %s: %s, %s of %s ok", units.Rate(float64(rate)), ours.cost(), units.Count(ours.ok), units.Count(ours.phase.Scheduled()))
	return nil
}

func (t trial) perCPUSecond() float64 { return float64(t.ok) / (t.user + t.system).Seconds() }

func runGRPC(args []string) {
	flags := flag.NewFlagSet(grpcCommand, flag.ExitOnError)
	workers := flags.Int("workers", 1, "")
	duration := flags.Duration("duration", time.Second, "")
	_ = flags.Parse(args) // exits on an error
	run := serveGRPC
	if flags.NArg() > 0 {
		run = func() error { return callGRPC(flags.Arg(0), *workers, *duration) }
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
}

func serveGRPC() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	server := grpc.NewServer()
	healthpb.RegisterHealthServer(server, health.NewServer())
	reflection.Register(server)
	fmt.Println(listener.Addr())
	return server.Serve(listener)
}

func callGRPC(address string, workers int, duration time.Duration) error {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer conn.Close()
	client, start := healthpb.NewHealthClient(conn), time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), duration+5*time.Second) // so that its calls carry a deadline, as ours do
	defer cancel()
	var ok atomic.Int64
	var all sync.WaitGroup
	for range workers {
		all.Go(func() {
			for request := new(healthpb.HealthCheckRequest); time.Since(start) < duration; {
				if _, err := client.Check(ctx, request); err == nil {
					ok.Add(1)
				}
			}
		})
	}
	all.Wait()
	fmt.Println(ok.Load(), float64(ok.Load())/time.Since(start).Seconds())
	return nil
}
