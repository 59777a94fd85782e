//go:build linux

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/overload/overload/internal/units"
)

const (
	exitUsage   = 2
	slowRefusal = 3 * time.Second // of CPU
)

// limits goes just past each limit that the docs state. The refusal must name it.
func (b *rig) limits() error {
	huge := func(name string, size int64) string {
		b.unwritten = cmp.Or(b.unwritten, os.Truncate(b.write(name), size))
		return b.Path(name)
	}
	plan := func(text ...lines) []string { return []string{"run", b.write("plan.yaml", text...)} }
	for _, input := range []struct {
		what, limit string
		args        func() []string
	}{
		{"1,001 phases", "1000", func() []string { return b.sendPlan(1001, 1, 5) }},
		{"1,001 named requests", "1000", func() []string { return b.sendPlan(1, 1001, 5) }},
		{"a plan of 2MB", "1 MiB", func() []string { return plan(lines{each: "# comment %09d\n", n: 100_000}) }},
		{"aliases that come to a billion values", "200000", func() []string { return plan(nestedAliases(9)) }},
		{"a run of 8,761h", "8760h", func() []string { return []string{"attack", b.url, "--rate", "1/s", "--duration", "8761h"} }},
		{"1,000,001 lines of requests", "1,000,000", func() []string { return b.sendFile(b.write("targets.txt", b.vegetaFile(1_000_001))) }},
		{"a request file or HAR of 10GiB", "256MiB", func() []string { return b.sendFile(huge("recording.har", 10<<30)) }},
		{"a data file of 10GiB", "256MiB", func() []string { return b.sendRows(huge("users.csv", 10<<30), "") }},
		{"10,000,001 rows", "10,000,000", func() []string {
			return b.sendRows(b.write("users.csv", lines{head: "id\n", each: "%d\n", n: 10_000_001}), "")
		}},
		{"1,001 columns", "1,000", func() []string {
			return b.sendRows(b.write("users.csv", lines{head: "id", each: ",c%d", n: 1000}, lines{head: "\n7", each: ",%d", n: 1000}), "")
		}},
		{"100,001 rows with a login each", "100,000", func() []string {
			return b.sendRows(b.write("users.csv", csvRows(100_001)), "setup: {login: {url: /login, each: users}}")
		}},
		{"a history of 10GiB", "512 MiB", func() []string { return []string{"report", huge("run.history", 10<<30)} }},
	} {
		u, _ := b.run(input.args()...) // its exit code is what we ask about
		if b.unwritten != nil {
			return b.unwritten
		}
		refused := u.Exit == exitUsage && bytes.Contains(u.Output, []byte(input.limit))
		b.Target(refused && u.CPU() < slowRefusal, "%s: exit code %d after %s (target: %d, naming %s, in under %s)",
			input.what, u.Exit, cost(u), exitUsage, input.limit, units.Duration(slowRefusal))
		if !refused {
			fmt.Printf("%.500s\n", u.Output)
		}
	}
	return nil
}

// nestedAliases has ten of each level in the next.
func nestedAliases(levels int) lines {
	text := "vars:\n  v0: &v0 x\n"
	for i := range levels {
		text += fmt.Sprintf("  v%d: &v%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*v%d, ", i), 10))
	}
	return lines{head: text}
}
