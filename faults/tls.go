package faults

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http2"
)

const (
	tlsHandshake = 0x16 // the first byte that a caller sends
	http1        = "http/1.1"

	askingTime = 5 * time.Second // for the upstream to say which protocol it takes
	maxChosen  = 100
)

// tlsSocket passes a half-close on in both layers, since some peers watch only one.
type tlsSocket struct{ *tls.Conn }

func (s tlsSocket) CloseWrite() error {
	return errors.Join(s.Conn.CloseWrite(), s.NetConn().(*net.TCPConn).CloseWrite())
}

// nameUpstream settles the name under which a TLS upstream is called.
func (p *Proxy) nameUpstream() {
	if p.config.UpstreamTLS == nil {
		return
	}
	host, port, _ := net.SplitHostPort(p.config.Upstream)
	config := p.config.UpstreamTLS.Clone()
	config.ServerName = cmp.Or(config.ServerName, host, "localhost")
	p.config.UpstreamTLS, p.host = config, strings.TrimSuffix(net.JoinHostPort(config.ServerName, port), ":443")
}

// secureUpstream gives nil for an upstream that speaks no TLS.
func (p *Proxy) secureUpstream(ctx context.Context, conn net.Conn, protocols []string) (*tls.Conn, error) {
	if p.config.UpstreamTLS == nil {
		return nil, nil
	}
	config := p.config.UpstreamTLS.Clone()
	config.NextProtos = protocols
	secured := tls.Client(conn, config)
	err := secured.HandshakeContext(ctx)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		p.warn(upstreamDistrusted)
	} else if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		p.warn(upstreamLacksTLS)
	}
	p.noteAlert(err)
	return secured, err
}

// noteAlert takes an error from the upstream. In TLS 1.3 it refuses a client only after the handshake, at the first read.
func (p *Proxy) noteAlert(err error) {
	if isAlert(err) {
		p.warn(upstreamRefusesTLS)
	}
}

func isAlert(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return ok && failed.Op == "remote error"
}

// secureCaller serves the handshake, and closes the link if that fails. No call has begun
// by then, or a caller that refuses the certificate would seem to have given up in time.
func (l *link) secureCaller() bool {
	p, offered := l.proxy, false
	secured := tls.Server(l.conns[upstream], &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		offered = true
		reached, _, _ := net.SplitHostPort(hello.Conn.LocalAddr().String())
		certificate, err := p.config.Authority.issue(hello.ServerName, reached)
		if err != nil {
			return nil, err
		}
		if protocol := p.chooseProtocol(l.ctx, hello.SupportedProtos); protocol != "" {
			l.protocols = []string{protocol}
		}
		return &tls.Config{Certificates: []tls.Certificate{*certificate}, NextProtos: l.protocols}, nil
	}})
	if err := secured.Handshake(); err != nil {
		if _, plain := errors.AsType[tls.RecordHeaderError](err); plain && !offered {
			p.warn(callerLacksTLS)
		} else if offered && !l.isClosed() && (isAlert(err) || !p.trusted()) {
			p.warn(callerDistrusts)
		}
		l.close(endClose)
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.secured[upstream] = secured
	return true
}

// chooseProtocol agrees with a caller on what the upstream would have, so that both connections speak the same.
func (p *Proxy) chooseProtocol(ctx context.Context, offered []string) string {
	if p.config.HTTP {
		offered = slices.DeleteFunc(slices.Clone(offered), func(name string) bool { return name != http1 && name != http2.NextProtoTLS })
	}
	if len(offered) > 1 && p.config.UpstreamTLS != nil {
		if chosen := p.askUpstream(ctx, offered); chosen != "" {
			return chosen
		}
	}
	switch {
	case len(offered) == 0:
		return ""
	case slices.Contains(offered, http1): // which an upstream that has not said is likeliest to speak
		return http1
	}
	return offered[len(offered)-1] // the last is the most usual: gRPC's C library puts grpc-exp before h2
}

// askUpstream costs one handshake for each list of protocols. It gives "" if the upstream does not say.
func (p *Proxy) askUpstream(ctx context.Context, offered []string) string {
	key := strings.Join(offered, " ")
	p.mu.Lock()
	chosen, known := p.chosen[key]
	p.mu.Unlock()
	if known {
		return chosen
	}
	ctx, cancel := context.WithTimeout(ctx, askingTime)
	defer cancel()
	_, secured, err := p.dial(ctx, offered...)
	if err != nil {
		return ""
	}
	defer secured.Close()
	chosen = secured.ConnectionState().NegotiatedProtocol
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.chosen) < maxChosen {
		p.chosen[key] = chosen
	}
	return chosen
}
