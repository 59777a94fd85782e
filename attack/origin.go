package attack

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

const (
	lookupTimeout = 10 * time.Second
	reachTimeout  = 4 * time.Second // for each origin
)

type originKey struct{ scheme, host, port string }

// origin is one server, and our connections to it.
type origin struct {
	originKey
	network   string
	addresses []string
	answered  atomic.Pointer[string] // the first of them that took a connection
	tls       *tls.Config            // nil for http
	transport
}

func (k originKey) grpc() bool { return k.scheme == "grpc" || k.scheme == "grpcs" }

func (k originKey) httpScheme() string {
	if k.scheme == "https" || k.scheme == "grpcs" {
		return "https"
	}
	return "http"
}

func (k originKey) multiplexed(c Config) bool { return c.Protocol == HTTP2 || k.grpc() }

type lookupFunc func(ctx context.Context, host string) ([]string, error)

func resolve(ctx context.Context, origins map[originKey]*origin, c Config, lookup lookupFunc) error {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	known := map[string][]string{}
	for _, o := range sorted(origins) {
		if o.httpScheme() == "https" {
			o.tls = tlsConfig(c, o.originKey)
		}
		if c.UnixSocket != "" {
			o.network, o.addresses = "unix", []string{c.UnixSocket}
			continue
		}
		host, port := o.host, o.port
		if c.ConnectTo != "" {
			host, port, _ = net.SplitHostPort(c.ConnectTo) // validated
		}
		if known[host] == nil {
			found, err := lookup(ctx, host)
			if err != nil {
				if dns, ok := errors.AsType[*net.DNSError](err); ok && !errors.Is(err, context.Canceled) {
					err = errors.New(dns.Err)
				}
				return fmt.Errorf("cannot look up %s: %w; check the name, or give an address to connect to", host, err)
			}
			known[host] = found
		}
		o.network = "tcp"
		for _, ip := range known[host] {
			o.addresses = append(o.addresses, net.JoinHostPort(ip, port))
		}
	}
	return nil
}

func sorted(origins map[originKey]*origin) []*origin {
	return slices.SortedFunc(maps.Values(origins), func(a, b *origin) int {
		return cmp.Or(cmp.Compare(a.host, b.host), cmp.Compare(a.port, b.port), cmp.Compare(a.scheme, b.scheme))
	})
}

func tlsConfig(c Config, o originKey) *tls.Config {
	config := &tls.Config{}
	if c.TLS != nil {
		config = c.TLS.Clone()
	}
	config.ServerName = cmp.Or(config.ServerName, o.host)
	config.NextProtos = []string{"http/1.1"}
	if o.multiplexed(c) {
		config.NextProtos = []string{"h2", "http/1.1"} // with h2 alone, some servers fail the handshake without saying why
	}
	return config
}

// connect tries each address until one has answered, and from then on keeps to
// it: a refusal later in the run is a result, and no reason to look elsewhere.
// The time is that of the one connect that succeeded.
func (a *Attacker) connect(ctx context.Context, o *origin) (net.Conn, time.Duration, error) {
	if address := o.answered.Load(); address != nil {
		return a.timedDial(ctx, o.network, *address)
	}
	return a.connectFrom(ctx, o, 0)
}

// connectFrom tries the addresses in turn, beginning at that index.
func (a *Attacker) connectFrom(ctx context.Context, o *origin, start int) (net.Conn, time.Duration, error) {
	var first error
	for i := range o.addresses {
		address := &o.addresses[(start+i)%len(o.addresses)]
		share, cancel := ctx, context.CancelFunc(func() {})
		if deadline, ok := ctx.Deadline(); ok {
			share, cancel = context.WithTimeout(ctx, time.Until(deadline)/time.Duration(len(o.addresses)-i))
		}
		socket, took, err := a.timedDial(share, o.network, *address)
		cancel()
		if err == nil {
			o.answered.CompareAndSwap(nil, address)
			return socket, took, nil
		}
		// A refusal says more than an address family that this machine lacks.
		if first == nil || errors.Is(err, errRefused) {
			first = err
		}
	}
	return nil, 0, first
}

// timedDial gives no time for a connect that failed.
func (a *Attacker) timedDial(ctx context.Context, network, address string) (net.Conn, time.Duration, error) {
	began := time.Now()
	socket, err := a.dial(ctx, network, address)
	if err != nil {
		return nil, 0, err
	}
	return socket, time.Since(began), nil
}

// secure returns the socket itself for an http origin. It closes the socket on failure.
func (o *origin) secure(ctx context.Context, socket net.Conn) (net.Conn, error) {
	if o.tls == nil {
		return socket, nil
	}
	secured := tls.Client(socket, o.tls)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = socket.Close()
		return nil, err
	}
	return secured, nil
}

// Reach checks that every server takes a connection, and completes any TLS and
// HTTP/2 handshake. It sends no request, and gives up within seconds.
func (a *Attacker) Reach(ctx context.Context) error {
	for _, o := range sorted(a.origins) {
		if err := a.reach(ctx, o); err != nil {
			return err
		}
	}
	return nil
}

func (a *Attacker) reach(ctx context.Context, o *origin) error {
	err := a.handshake(ctx, o)
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	where := net.JoinHostPort(o.host, o.port)
	if via := cmp.Or(a.config.ConnectTo, a.config.UnixSocket); via != "" {
		where += " at " + via
	}
	return fmt.Errorf("cannot reach %s: %w", where, explain(err, o.scheme))
}

func (a *Attacker) handshake(ctx context.Context, o *origin) error {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	socket, _, err := a.connect(ctx, o)
	if err != nil {
		return err
	}
	defer socket.Close()
	stream, err := o.secure(ctx, socket)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("it connects, but gave no TLS handshake within %v; if it speaks no TLS, use %s://", reachTimeout, strings.TrimSuffix(o.scheme, "s"))
	}
	if err != nil {
		return err
	}
	return o.greet(ctx, stream)
}
