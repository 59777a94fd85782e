package faults

import (
	"syscall"
	"testing"
)

func TestSilenceIsTriedFirst(t *testing.T) {
	if answersAnyway(silenceRaw) {
		t.Error("this kernel's silence was not believed")
	}
	tried := kernelIgnoresSilence
	defer func() { kernelIgnoresSilence = tried }()
	kernelIgnoresSilence = func() bool { return answersAnyway(func(syscall.RawConn, bool) error { return nil }) }
	if set, _ := Parse("blackhole"); set.Validate(false) == nil {
		t.Error("a black hole that would do nothing was accepted")
	}
}
