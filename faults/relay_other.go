//go:build !linux

package faults

import (
	"errors"
	"syscall"
	"time"
)

// relay parks nothing here: each stream keeps its goroutine and its buffer.
type relay struct{}

func newRelay() (*relay, error) { return nil, nil }
func (*relay) forget(*pipe)     {}
func (*relay) close()           {}

func (*relay) read(*pipe, []byte) (int, time.Duration, error) { return 0, 0, errors.ErrUnsupported }

// hangups does nothing here: a close is seen when its stream is read.
type hangups struct{}

func newHangups() (*hangups, error) { return nil, nil }
func (*hangups) sweep()             {}
func (*hangups) watch(*link)        {}
func (*hangups) forget(*link)       {}
func (*hangups) close()             {}

func descriptor(syscall.Conn) int { return -1 }
