// Package faults is a proxy that breaks on demand, and the syntax of its faults.
//
// [Parse] reads a [Set] of faults, [Listen] starts a [Proxy], and [Proxy.Apply]
// swaps one set for another without waiting on any connection. Whatever the
// faults and however they change, the bytes received are a prefix of the bytes sent.
package faults

import (
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/descriptors"
)

// Config describes a proxy.
type Config struct {
	Listen    string                 // host:port; empty is a free port on loopback
	Upstream  string                 // host:port, looked up for each connection
	HTTP      bool                   // read HTTP/1.x and HTTP/2, so that a call is a request; otherwise it is a connection
	Correlate string                 // the request header whose value is recorded as a call's id; needs HTTP
	Uncounted []string               // the paths of calls that meet faults but, with no id, are not recorded, such as health checks; needs HTTP
	Seed      uint64                 // decides shares and jitter
	Recorder  *history.ProxyRecorder // optional
	Faults    Set                    // in force from the first connection

	// UpstreamTLS, if it is set, is spoken to the upstream. Its ServerName, or else the upstream's host, also replaces each request's Host.
	UpstreamTLS *tls.Config
	// Authority, if it is set, signs the certificates with which the proxy serves TLS.
	Authority *Authority
	// Warn, if it is set, is told once of each mistake in the set-up that connections show, such as a certificate that is not trusted.
	Warn func(message string)
}

// Proxy passes connections on to one upstream. Its methods may be called from any goroutine.
type Proxy struct {
	config  Config
	regime  atomic.Pointer[regime]
	relay   *relay
	hangups *hangups
	clock   clock
	host    string // for requests to a TLS upstream

	// change is held to swap the regime, and shared to start a call, so that no call misses a change.
	change sync.RWMutex
	port   *port
	closed bool

	mu     sync.Mutex
	links  map[*link]struct{}
	warned map[mistake]bool
	chosen map[string]string // the protocol that a TLS upstream takes, by those offered

	callersSpeakFirst   atomic.Bool // one has been seen to
	upstreamSpeaksHTTP2 atomic.Bool // likewise

	held           atomic.Int64 // bytes that wait in pipes
	calls, faulted atomic.Uint64
	received, sent [2]atomic.Uint64
}

// Stats is what a proxy has seen since it began to listen.
type Stats struct {
	Connections    int // open now
	Calls, Faulted uint64
	FromCallers    uint64 // bytes, as are the rest
	ToUpstream     uint64
	FromUpstream   uint64
	ToCallers      uint64
}

// Listen starts a proxy.
func Listen(config Config) (*Proxy, error) {
	if err := config.Faults.Validate(config.HTTP); err != nil {
		return nil, err
	}
	if config.Correlate != "" && !config.HTTP {
		return nil, errors.New("correlate needs a proxy that reads requests: set the proxy's protocol to http")
	}
	if len(config.Uncounted) > 0 && !config.HTTP {
		return nil, errors.New("uncounted needs a proxy that reads requests: set the proxy's protocol to http")
	}
	address, err := checkAddresses(config.Listen, config.Upstream)
	if err != nil {
		return nil, err
	}
	descriptors.Reserve()
	anyPort := address.Port == 0
	p := &Proxy{config: config, links: map[*link]struct{}{}, warned: map[mistake]bool{}, chosen: map[string]string{}}
	p.nameUpstream()
	p.port = &port{address: address, accept: p.admit}
	p.regime.Store(new(regime).next(config.Faults, config.Seed))
	if p.relay, err = newRelay(); err == nil && config.Recorder != nil {
		p.hangups, err = newHangups()
	}
	if err == nil {
		p.change.Lock()
		err = p.port.set(p.regime.Load().door)
		p.change.Unlock()
	}
	if err != nil {
		_ = p.Close()
		return nil, err
	}
	if _, err := checkAddresses(p.Addr(), config.Upstream); err != nil && anyPort {
		// The free port was that of an upstream that is not running. Holding it makes the next one differ.
		defer p.Close()
		return Listen(config)
	}
	return p, nil
}

// Addr is the host:port that callers connect to. It stays the same under every fault.
func (p *Proxy) Addr() string {
	p.change.RLock()
	defer p.change.RUnlock()
	return p.port.address.String()
}

// Apply replaces the faults, on open connections too. After an error the old ones are still in force.
func (p *Proxy) Apply(set Set) error {
	if err := set.Validate(p.config.HTTP); err != nil {
		return err
	}
	p.change.Lock()
	defer p.change.Unlock()
	if p.closed {
		return fmt.Errorf("the proxy on %s: %w", p.port.address, net.ErrClosed)
	}
	old := p.regime.Load()
	next := old.next(set, p.config.Seed)
	if err := p.port.set(next.door); err != nil {
		return err
	}
	p.regime.Store(next)
	for _, l := range p.openLinks() {
		l.enter(next)
	}
	old.retire(next)
	return nil
}

// Close stops listening and closes every connection. Calls that hang caught stay on record as stuck.
func (p *Proxy) Close() error {
	p.change.Lock()
	defer p.change.Unlock()
	if p.closed {
		return nil
	}
	p.closed = true
	err := p.port.close()
	for _, l := range p.openLinks() {
		l.shut(endClose, true)
	}
	p.relay.close()
	p.hangups.close()
	p.clock.close()
	return err
}

// Stats gives the proxy's counters.
func (p *Proxy) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	return Stats{
		Connections: len(p.links), Calls: p.calls.Load(), Faulted: p.faulted.Load(),
		FromCallers: p.received[upstream].Load(), ToUpstream: p.sent[upstream].Load(),
		FromUpstream: p.received[downstream].Load(), ToCallers: p.sent[downstream].Load(),
	}
}

func (p *Proxy) admit(caller *net.TCPConn) {
	p.change.RLock()
	defer p.change.RUnlock()
	if p.closed {
		_ = caller.Close()
		return
	}
	l := newLink(p, caller)
	l.enter(p.regime.Load())
	if p.config.Authority == nil {
		l.start()
		return
	}
	go func() {
		if l.secureCaller() {
			p.change.RLock()
			defer p.change.RUnlock()
			l.start()
		}
	}()
}

// start begins to read the caller. Its caller holds the proxy's change lock.
func (l *link) start() {
	if l.proxy.config.HTTP {
		go newConversation(l).readRequests()
		return
	}
	l.begin(false, "", "")
	go l.joinStreams()
}

func (p *Proxy) openLinks() []*link {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.links))
}
