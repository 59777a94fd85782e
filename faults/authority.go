package faults

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"slices"
	"strings"
	"sync"
	"time"
)

// AuthorityName is the common name in the certificate of every [Authority].
const AuthorityName = "overload's authority for one run"

const (
	validity  = 397 * 24 * time.Hour // the most that every client accepts
	clockSkew = time.Hour
	maxIssued = 100 // kept for the next caller
)

// Authority signs the certificates of proxies that serve TLS. Its key is only ever in
// memory, so trusting it lasts no longer than the process. Many proxies may share one.
type Authority struct {
	root tls.Certificate

	mu     sync.Mutex
	issued map[string]*tls.Certificate // by their names
}

// NewAuthority makes an authority with a key of its own.
func NewAuthority() (*Authority, error) {
	root, err := sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: AuthorityName}, KeyUsage: x509.KeyUsageCertSign,
		IsCA: true, MaxPathLenZero: true,
	}, nil)
	if err != nil {
		return nil, err
	}
	return &Authority{root: *root, issued: map[string]*tls.Certificate{}}, nil
}

// PEM is the certificate that callers must trust.
func (a *Authority) PEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.root.Leaf.Raw})
}

// issue gives a certificate for loopback, and for some more names or addresses.
func (a *Authority) issue(names ...string) (*tls.Certificate, error) {
	names = append(names, "localhost", "127.0.0.1", "::1")
	slices.Sort(names)
	key := strings.Join(names, " ")
	a.mu.Lock()
	defer a.mu.Unlock()
	if known := a.issued[key]; known != nil {
		return known, nil
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "overload proxy"}, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, name := range slices.Compact(names) {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else if name != "" {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	certificate, err := sign(template, &a.root)
	if len(a.issued) == maxIssued {
		clear(a.issued)
	}
	a.issued[key] = certificate
	return certificate, err
}

// sign makes a key and its certificate, which with no parent signs itself.
func sign(template *x509.Certificate, parent *tls.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.BasicConstraintsValid, template.NotBefore = true, time.Now().Add(-clockSkew)
	template.NotAfter = template.NotBefore.Add(validity)
	if parent == nil {
		parent = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent.Leaf, key.Public(), parent.PrivateKey)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}
