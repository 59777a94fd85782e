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
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/reflection"

	"github.com/overload/overload/ci/internal/bench"
)

// grpcCommand makes this program a grpc-go server, or a plain loop of calls with generated code.
const grpcCommand = "as-grpc"

func (b *rig) grpc() error {
	server := exec.Command(bench.Self, grpcCommand) // on the server's core, where this thread is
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
	_, err = b.race(race{
		peer: "grpc-go", settings: []string{"-workers=16", "-workers=64", "-workers=256"}, least: 2,
		run: func(workers string) (trial, error) {
			return b.peer(ownFigures, bench.Self, grpcCommand, workers, "-duration", b.step.String(), address)
		},
		url: "grpc://" + address + healthpb.Health_Check_FullMethodName, flags: []string{"--body", `{"service": ""}`},
	})
	return err
}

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
	var calls atomic.Int64
	server := grpc.NewServer(grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
		if err := grpc.SetHeader(ctx, metadata.Pairs("x-request-id", fmt.Sprintf("%032x", calls.Add(1)))); err != nil {
			return nil, err
		}
		return handle(ctx, request)
	}))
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
