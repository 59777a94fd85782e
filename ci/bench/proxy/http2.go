//go:build linux

package main

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"

	"github.com/overload/overload/internal/testserver"
)

var h2loadCounts = regexp.MustCompile(`(\d+) succeeded, (\d+) failed`)

// http2 has each proxy read every request, in HTTP/2 on both sides. Toxiproxy has no such mode.
func (b *rig) http2() error {
	fmt.Println("Small HTTP/2 requests, 16 at a time on each of 4 connections")
	// Each reply has a header of its own, so that compression does not reduce a reply to a few table numbers.
	nginx, err := testserver.Nginx(`server {
		listen ${addr} http2;
		keepalive_requests 100000000;
		location / { add_header X-Request-Id $request_id; return 200 hello; }
	}`).Start()
	if err != nil {
		return err
	}
	defer nginx.Stop()
	h2 := *b
	h2.upstream, h2.readsHTTP2 = nginx.Addr, true
	r, err := h2.turns([]string{ours, haproxy}, b.h2load)
	if err != nil {
		return err
	}
	table("requests per CPU-second", r.perCPUSecond, 1)
	table("requests per second", r.perSecond, 1)
	b.atLeast(0.5, r.perCPUSecond, haproxy, "HTTP/2 requests per CPU-second")
	return nil
}

func (b *rig) h2load(p *proxy, begin func()) (float64, error) {
	begin()
	out, err := exec.Command("h2load", "-c4", "-m16", fmt.Sprintf("-D%dms", b.duration.Milliseconds()), "http://"+p.addr+"/").CombinedOutput()
	counts := h2loadCounts.FindStringSubmatch(string(out))
	if counts == nil || counts[1] == "0" || counts[2] != "0" {
		return 0, errors.Join(fmt.Errorf("h2load did not get every reply:\n%s", out), err)
	}
	return strconv.ParseFloat(counts[1], 64)
}
