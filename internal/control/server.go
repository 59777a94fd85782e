// Package control keeps a set of named proxies, and serves toxiproxy's control
// API for them. It only translates: every toxic becomes a fault of package faults.
package control

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/overload/overload/faults"
)

const maxProxies = 1000

// Spec describes a proxy.
type Spec struct {
	Name, Listen, Upstream string
	Disabled               bool
	HTTP                   bool
	Faults                 faults.Set // in force beside any toxics
	TLS                    bool       // it serves TLS, which needs the server's Authority
	UpstreamTLS            *tls.Config

	toxics []toxic
}

// Server holds the proxies. A change that fails leaves them as they were.
type Server struct {
	Authority *faults.Authority // for the proxies that serve TLS; set it before adding any

	log  *slog.Logger
	seed uint64

	mu      sync.Mutex
	proxies map[string]proxy
}

// proxy is a value: a change is made to a copy, which put then puts in force.
type proxy struct {
	Spec
	running *faults.Proxy // nil while disabled
}

// New returns a server with no proxies, which logs each change.
func New(log *slog.Logger, seed uint64) *Server {
	return &Server{log: log, seed: seed, proxies: map[string]proxy{}}
}

// Add starts a proxy.
func (s *Server) Add(spec Spec) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.add(spec)
}

// Close stops every proxy.
func (s *Server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range s.names() {
		s.remove(name)
	}
}

func (s *Server) names() []string { return slices.Sorted(maps.Keys(s.proxies)) }

func (s *Server) add(spec Spec) error {
	if _, exists := s.proxies[spec.Name]; exists {
		return &apiError{"proxy already exists", http.StatusConflict}
	}
	for _, t := range spec.toxics {
		s.warnOfIgnored(spec.Name, t)
	}
	return s.put(proxy{Spec: spec})
}

func (s *Server) remove(name string) {
	if running := s.proxies[name].running; running != nil {
		_ = running.Close()
	}
	delete(s.proxies, name)
	s.log.Info("proxy removed", "proxy", name)
}

func (p proxy) set() (faults.Set, error) {
	sets := []faults.Set{p.Faults}
	for _, t := range p.toxics {
		sets = append(sets, t.set)
	}
	set, err := faults.Join(sets...)
	if err == nil {
		err = set.Validate(p.HTTP)
	}
	return set, err
}

// put makes the proxy of that name what next describes. It restarts it only if it must, or if next.running is nil.
func (s *Server) put(next proxy) error {
	old, exists := s.proxies[next.Name]
	if !exists && len(s.proxies) == maxProxies {
		return fmt.Errorf("there are %d proxies already, which is the limit: delete some", maxProxies)
	}
	set, err := next.set()
	if err != nil {
		return err
	}
	if next.TLS && s.Authority == nil {
		return errors.New("tls needs a file for the certificate that callers must trust: start overload proxy with --ca-file")
	}
	event := "proxy changed"
	switch {
	case next.Disabled:
		next.running, event = nil, "proxy disabled"
	case next.running != nil && old.listensOn(next.Listen) && next.Upstream == old.Upstream && next.HTTP == old.HTTP &&
		next.TLS == old.TLS && next.UpstreamTLS == old.UpstreamTLS:
		next.Listen = old.Listen
		err = next.running.Apply(set)
	default:
		event = "proxy listening"
		err = s.restart(&next, old)
	}
	if err != nil {
		return err
	}
	if old.running != nil && old.running != next.running {
		_ = old.running.Close()
	}
	s.proxies[next.Name] = next
	if exists && next.HTTP && !old.HTTP {
		s.log.Warn("the proxy now carries only HTTP, until its protocol is set to tcp", "proxy", next.Name)
	}
	s.log.Info(event, "proxy", next.Name, "listen", next.Listen, "upstream", next.Upstream,
		"protocol", protocolName(next.HTTP), "faults", set.String())
	return nil
}

// listensOn tells whether an address is the proxy's, which it has as the system writes it: 127.0.0.1 for localhost.
func (p proxy) listensOn(address string) bool {
	if address == p.Listen {
		return true
	}
	ours, err := netip.ParseAddrPort(p.Listen)
	if err != nil || portOf(address) != portOf(p.Listen) {
		return false
	}
	asked, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return false
	}
	if asked.IP == nil || asked.IP.IsUnspecified() {
		return ours.Addr().IsUnspecified()
	}
	return asked.IP.Equal(ours.Addr().AsSlice())
}

// restart starts next while old still runs, so that bad input costs old nothing, unless they need the same port.
func (s *Server) restart(next *proxy, old proxy) error {
	if err := s.checkLoop(next.Spec); err != nil {
		return err
	}
	err := s.start(next)
	if failed := listenError(err); failed == nil || old.running == nil || portOf(next.Listen) != portOf(old.Listen) {
		return err
	}
	_ = old.running.Close()
	if err = s.start(next); err != nil {
		old.Disabled = s.start(&old) != nil
		s.proxies[old.Name] = old
	}
	return err
}

func (s *Server) start(p *proxy) error {
	set, err := p.set()
	if err != nil {
		return err
	}
	config := faults.Config{Listen: p.Listen, Upstream: p.Upstream, HTTP: p.HTTP, Seed: s.seed, Faults: set, UpstreamTLS: p.UpstreamTLS}
	log := s.log.With("proxy", p.Name)
	config.Warn = func(message string) { log.Warn(message) }
	if p.TLS {
		config.Authority = s.Authority
	}
	p.running, err = faults.Listen(config)
	if err == nil {
		p.Listen = p.running.Addr()
	}
	return err
}

// checkLoop finds a ring of two or more proxies, in which one connection would use up every descriptor.
func (s *Server) checkLoop(spec Spec) error {
	byAddress := map[string]Spec{}
	for _, p := range s.proxies {
		if p.running != nil && p.Name != spec.Name {
			byAddress[canonical(p.Listen)] = p.Spec
		}
	}
	for at, hops := spec, len(byAddress); hops > 0; hops-- {
		if at = byAddress[canonical(at.Upstream)]; at.Name == "" {
			break
		}
		if canonical(at.Upstream) == canonical(spec.Listen) {
			return fmt.Errorf("the proxy on %s would be its own upstream, by way of proxy %q", spec.Listen, at.Name)
		}
	}
	return nil
}

// canonical gives one spelling for the usual ways to name a port of this host.
func canonical(address string) string {
	host, port, _ := net.SplitHostPort(strings.ToLower(address))
	if slices.Contains([]string{"", "localhost", "0.0.0.0", "::"}, host) {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port)
}

func portOf(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

// listenError is the system's refusal of an address, as opposed to bad input.
func listenError(err error) *net.OpError {
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "listen" {
		return failed
	}
	return nil
}

// CannotListen tells whether an error of Add is the system's refusal of an address, as opposed to bad input.
func CannotListen(err error) bool { return listenError(err) != nil }

func protocolName(http bool) string {
	if http {
		return "http"
	}
	return "tcp"
}

// ParseProtocol tells whether the text names http, as opposed to tcp.
func ParseProtocol(text string) (http bool, err error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "", "tcp":
		return false, nil
	case "http":
		return true, nil
	}
	return false, fmt.Errorf("protocol %.100q is not allowed: use tcp or http", text)
}
