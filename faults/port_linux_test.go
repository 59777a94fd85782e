package faults

import (
	"net"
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

func TestARefusingProxyKeepsItsPort(t *testing.T) {
	p := &port{address: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}
	defer p.close()
	for _, d := range []door{doorShut, doorOpen, doorShut, doorSilent} {
		if err := p.set(d); err != nil {
			t.Fatal(err)
		}
		if other, err := net.ListenTCP("tcp", p.address); err == nil {
			other.Close()
			t.Errorf("with door %d, another listener took the port", d)
		}
	}
}
