//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/overload/overload/ci/internal/bench"
	"github.com/overload/overload/internal/units"
)

// About ten: a slice that doubles, or the collector's timing, moves a cost by this much.
const mostGrowth = 13

// input is a kind of thing that can be many.
type input struct {
	what string
	size int // a tenth of the limit, where that is quick to reach
	args func(size int) []string
}

func (b *rig) plans() error {
	return b.tenfold([]input{
		{"phases", 100, func(n int) []string { return b.sendPlan(n, 1, 5) }},
		{"named requests", 100, func(n int) []string { return b.sendPlan(1, n, n) }},
		{"phases, with as many named requests and 5 sent in each,", 100, func(n int) []string { return b.sendPlan(n, n, 5) }},
	})
}

func (b *rig) requests() error {
	file := func(name string, text func(int) lines) func(int) []string {
		return func(n int) []string { return b.sendFile(b.write(name, text(n))) }
	}
	return b.tenfold([]input{
		{"entries of a HAR", 10_000, file("recording.har", b.harFile)},
		{"lines of a request file in JSON", 100_000, file("targets.json", b.jsonFile)},
		{"requests of a .http file", 100_000, file("requests.http", b.httpFile)},
		{"lines of a request file", 100_000, file("targets.txt", b.vegetaFile)},
	})
}

func (b *rig) data() error {
	rows := func(name string, text func(int) lines, setup string) func(int) []string {
		return func(n int) []string { return b.sendRows(b.write(name, text(n)), setup) }
	}
	return b.tenfold([]input{
		{"rows of CSV", 500_000, rows("users.csv", csvRows, "")},
		{"rows of JSON", 300_000, rows("users.jsonl", jsonRows, "")},
		{"rows with a login each", 2000, rows("users.csv", csvRows, "setup: {login: {url: /login, each: users, capture: {token: {header: Token}}}}")},
	})
}

func (b *rig) length() error {
	return b.tenfold([]input{{"seconds at 2,000/s", 3, func(n int) []string {
		return b.reported("attack", b.url, "--rate", "2000/s", "--duration", fmt.Sprint(n, "s"))
	}}})
}

// tenfold runs each input at its size, and at ten times that.
func (b *rig) tenfold(inputs []input) error {
	for _, input := range inputs {
		small, smallErr := b.measure(input.args(input.size))
		large, largeErr := b.measure(input.args(10 * input.size))
		if err := errors.Join(smallErr, largeErr); err != nil {
			return fmt.Errorf("%s: %w", input.what, err)
		}
		cpu, memory := large.CPU().Seconds()/small.CPU().Seconds(), float64(large.Memory)/float64(small.Memory)
		growth, text := max(cpu, memory), fmt.Sprintf("%.1fx the CPU and %.1fx the memory", cpu, memory)
		if small.json > 0 {
			json := float64(large.json) / float64(small.json)
			growth, text = max(growth, json), fmt.Sprintf("%s, and %.1fx the JSON (%s)", text, json, units.Bytes(large.json))
		}
		b.Target(growth <= mostGrowth, "%s %s take %s: against a tenth of them, %s (target: %dx or less)",
			units.Count(int64(10*input.size)), input.what, cost(large.Usage), text, mostGrowth)
	}
	return nil
}

type measured struct {
	bench.Usage
	json int64 // the size of that report, if it wrote one
}

func (b *rig) measure(args []string) (m measured, err error) {
	m.Usage, err = b.run(args...)
	if report, missing := os.Stat(b.Path("report.json")); missing == nil {
		m.json, err = report.Size(), errors.Join(err, os.Remove(b.Path("report.json")))
	}
	return m, err
}
