// Command soak sends load for half an hour through two proxies whose faults keep
// changing: a plan's, and an `overload proxy` that is driven through its API.
//
//	go run ./ci/soak [-minutes 30]
//
// It exits 1 if either process has a tenth more memory, or one more descriptor, in its last
// five minutes than in the five that followed its first. It needs nginx, and Linux.
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/overload/overload/internal/testserver"
)

func main() {
	minutes := flag.Int("minutes", 30, "the length of the run, from 3 to 80")
	rate := flag.Int("rate", 300, "requests a second")
	overload := flag.String("overload", "", "the `binary` to run (default: build it)")
	flag.Parse()
	log.SetFlags(0)
	if *minutes < 3 || *minutes > 80 {
		log.Fatal("-minutes must be from 3 to 80")
	}
	if err := soak(*overload, *minutes, *rate); err != nil {
		log.Fatal(err)
	}
}

func soak(overload string, minutes, rate int) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "overload-soak")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if overload == "" {
		overload = filepath.Join(dir, "overload")
		if out, err := exec.Command("go", "build", "-o", overload, "github.com/overload/overload/cmd/overload").CombinedOutput(); err != nil {
			return fmt.Errorf("build: %w\n%s", err, out)
		}
	}
	nginx, err := testserver.Nginx(`server { listen ${addr} backlog=4096; location / { return 200 "$request_id"; } }`).Start()
	if err != nil {
		return err
	}
	defer nginx.Stop()

	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	api := free.Addr().String()
	free.Close()
	proxy := exec.CommandContext(ctx, overload, "proxy", "--api", api)
	if err := proxy.Start(); err != nil {
		return err
	}
	defer func() { _, _ = proxy.Process.Kill(), proxy.Wait() }()
	control, err := createProxy(api, nginx.Addr)
	if err != nil {
		return err
	}

	path := filepath.Join(dir, "soak.yaml")
	if err := os.WriteFile(path, plan(control.Listen, minutes, rate), 0o600); err != nil {
		return err
	}
	var output bytes.Buffer
	run := exec.CommandContext(ctx, overload, "run", path)
	run.Stdout, run.Stderr = &output, &output
	if err := run.Start(); err != nil {
		return err
	}
	watched := []*subject{{name: "run", pid: run.Process.Pid}, {name: "proxy", pid: proxy.Process.Pid}}
	err = watch(watched, minutes, func(tick int) error { return changeToxic(control, tick) })
	if err != nil {
		stop()
	}
	if exit := run.Wait(); exit != nil || err != nil {
		return fmt.Errorf("%w\n%s", errors.Join(err, exit), output.Bytes()[max(output.Len()-2000, 0):])
	}
	fmt.Println("The plan passed: requests still succeed at its end.")
	return errors.Join(watched[0].judge(), watched[1].judge())
}

// In each phase, every toxic is put on and taken off.
const ticksInMinute = 2 * len(toxics) * len(planFaults)

// watch samples at every tick, and prints a line for each minute.
func watch(subjects []*subject, minutes int, each func(tick int) error) error {
	ticker := time.NewTicker(time.Minute / time.Duration(ticksInMinute))
	defer ticker.Stop()
	for tick := 1; tick <= minutes*ticksInMinute; tick++ {
		<-ticker.C
		err := each(tick)
		for _, s := range subjects {
			err = errors.Join(err, s.sample())
		}
		if err != nil {
			return err
		}
		if minute := tick / ticksInMinute; tick%ticksInMinute == 0 {
			fmt.Printf("minute %2d", minute)
			for _, s := range subjects {
				fmt.Printf("   %s: %s", s.name, s.during(minute-1, minute))
			}
			fmt.Println()
		}
	}
	return nil
}
