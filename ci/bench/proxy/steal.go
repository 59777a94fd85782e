//go:build linux

package main

import (
	"fmt"
	"os"
	"time"
)

const (
	tick       = 10 * time.Millisecond // the unit of /proc/stat
	mostStolen = 0.005                 // of one core
	retakes    = 30                    // in all, which bounds the length of the benchmark
)

// undisturbed takes a turn again, whatever it measured, if a virtual machine's host withheld
// the cores meanwhile. Once the retakes are used up, a turn stands.
func (b *rig) undisturbed(turn func() error) error {
	for ; ; b.retaken++ {
		begun := time.Now()
		before, err := stolen()
		if err != nil {
			return err
		}
		if err := turn(); err != nil {
			return err
		}
		after, err := stolen()
		if err != nil || b.retaken == retakes || (after-before).Seconds() <= mostStolen*time.Since(begun).Seconds() {
			return err
		}
	}
}

// stolen is how long the cores have waited for the host, in all.
func stolen() (time.Duration, error) {
	stat, err := os.ReadFile("/proc/stat")
	if err != nil {
		return 0, err
	}
	var other, steal time.Duration
	_, err = fmt.Sscanf(string(stat), "cpu %d %d %d %d %d %d %d %d", &other, &other, &other, &other, &other, &other, &other, &steal)
	return steal * tick, err
}
