// Package gauge reads a number that a service publishes, from Prometheus text or from JSON.
package gauge

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"time"
)

const (
	patience = time.Second
	maxReply = 16 << 20
)

// ErrInfinite is a reading over any limit, which JSON cannot carry.
var ErrInfinite = errors.New("its value is +Inf")

// Config describes a gauge. It has either a Metric or a Field.
type Config struct {
	Name   string
	URL    string
	Header http.Header
	TLS    *tls.Config
	Metric Selector
	Field  string // a gjson path

	Network, Address string // where to connect in place of the URL's host, if they are set
}

// Gauge is a number behind a URL.
type Gauge struct {
	config Config
	client *http.Client
	last   float64
	fell   bool
}

// New returns a gauge that keeps its connection until Close.
func New(config Config) *Gauge {
	transport := &http.Transport{TLSClientConfig: config.TLS}
	if config.Address != "" {
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, config.Network, config.Address)
		}
	}
	return &Gauge{config: config, client: &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       patience,
	}}
}

// Close closes the gauge's connection.
func (g *Gauge) Close() { g.client.CloseIdleConnections() }

// Read gives the gauge's value now. Its errors go into histories, so they are a
// few fixed words, with no address and nothing that the service wrote.
func (g *Gauge) Read(ctx context.Context) (float64, error) {
	g.fell = false
	body, err := g.fetch(ctx)
	if err != nil {
		return 0, err
	}
	var value float64
	if g.config.Field != "" {
		value, err = field(body, g.config.Field)
	} else {
		value, err = g.config.Metric.sum(body)
	}
	switch {
	case err != nil:
		return 0, err
	case math.IsInf(value, 1):
		return 0, ErrInfinite
	case math.IsNaN(value) || math.IsInf(value, -1):
		return 0, errors.New("its value is not a finite number")
	}
	g.last, g.fell = value, value < g.last && g.config.Metric.counterIn(body)
	return value, nil
}

// Fell reports that the last reading was of a counter, and lower than the one before.
func (g *Gauge) Fell() bool { return g.fell }

func (g *Gauge) fetch(ctx context.Context) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, g.config.URL, nil)
	if err != nil {
		return nil, errors.New("its URL is malformed")
	}
	request.Header.Set("Accept", "text/plain; version=0.0.4")
	if g.config.Field != "" {
		request.Header.Set("Accept", "application/json")
	}
	for name, values := range g.config.Header {
		request.Header[http.CanonicalHeaderKey(name)] = values
	}
	request.Host = request.Header.Get("Host")
	response, err := g.client.Do(request)
	if err != nil {
		return nil, plain(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	switch {
	case err != nil:
		return nil, plain(err)
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("its URL answered %d", response.StatusCode)
	case len(body) > maxReply:
		return nil, fmt.Errorf("its reply is over %d MiB", maxReply>>20)
	}
	return bytes.TrimPrefix(body, []byte("\ufeff")), nil
}

func plain(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("its URL did not answer within %s", patience)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("its certificate is not trusted")
	}
	return errors.New("the connection to its URL failed")
}
