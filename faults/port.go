package faults

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"syscall"
	"time"
)

// door is what a connect meets.
type door uint8

const (
	doorOpen door = iota
	doorShut
	doorSilent
)

// port is the proxy's address, listening or not.
type port struct {
	address  *net.TCPAddr
	accept   func(*net.TCPConn)
	door     door
	listener *net.TCPListener
	reserved io.Closer // keeps the number from other programs while nothing listens

	everSilent bool // a connection may have inherited silence from the listener
}

func (p *port) set(d door) (err error) {
	switch {
	case d == doorShut && p.listener != nil:
		stopListening(p.listener)
		p.listener = nil
		p.reserved, _ = reserve(p.address) // connects are refused either way
	case d == doorShut && p.door != doorShut:
		p.reserved, err = reserve(p.address)
	case d != doorShut && p.listener == nil:
		err = p.listen(d == doorSilent)
	case d != p.door:
		err = silence(p.listener, d == doorSilent)
	}
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%w: stop what is using the port, or listen on another", err)
	}
	if err == nil {
		p.door, p.everSilent = d, p.everSilent || d == doorSilent
	}
	return err
}

func (p *port) listen(silent bool) error {
	var config net.ListenConfig
	config.SetMultipathTCP(false) // which lacks the options that silence needs
	if silent {
		config.Control = func(_, _ string, raw syscall.RawConn) error { return silenceRaw(raw, true) }
	}
	_ = p.close()
	listener, err := config.Listen(context.Background(), "tcp", p.address.String())
	if err != nil {
		return err
	}
	p.listener, p.address = listener.(*net.TCPListener), listener.Addr().(*net.TCPAddr)
	go p.serve(p.listener)
	return nil
}

func (p *port) serve(listener *net.TCPListener) {
	for {
		conn, err := listener.AcceptTCP()
		switch {
		case err == nil:
			p.accept(conn)
		case errors.Is(err, net.ErrClosed):
			return
		default: // out of descriptors, most likely: callers wait in the backlog
			time.Sleep(10 * time.Millisecond)
		}
	}
}

func (p *port) close() (err error) {
	if p.listener != nil {
		stopListening(p.listener)
	}
	if p.reserved != nil {
		err = p.reserved.Close()
	}
	p.listener, p.reserved = nil, nil
	return err
}

func silence(conn syscall.Conn, on bool) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	return silenceRaw(raw, on)
}

// A connect on loopback that is going to be answered is answered long before this.
const silenceTrial = 50 * time.Millisecond

var kernelIgnoresSilence = sync.OnceValue(func() bool { return answersAnyway(silenceRaw) })

// answersAnyway tries a way of silencing on a listener of our own.
func answersAnyway(silence func(raw syscall.RawConn, on bool) error) bool {
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error { return silence(raw, true) }}
	config.SetMultipathTCP(false)
	listener, err := config.Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return false // a refusal is reported when the fault is applied
	}
	defer listener.Close()
	for range 2 { // one try may have been spent waiting for the processor
		if conn, err := net.DialTimeout("tcp", listener.Addr().String(), silenceTrial); err == nil {
			_ = conn.Close()
			return true
		}
	}
	return false
}
