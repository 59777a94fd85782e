//go:build !linux

package timer

import (
	"errors"
	"time"
)

// precise does not exist here: the runtime's timers serve.
type precise struct{}

func newPrecise() *precise             { return nil }
func (*precise) sleep(time.Time) error { return errors.ErrUnsupported }
func (*precise) close()                {}

// Doze does nothing here.
func Doze(time.Duration) (dozed bool) { return false }
