package faults

// mistake is something wrong with the set-up that only connections show. To the
// caller it is a failed call like any other, so nothing else would name it.
type mistake string

const (
	callerDistrusts mistake = "a caller left during the TLS handshake, so it probably does not trust the proxy's certificate: give it the authority's file " +
		"(${ca_file} in a plan) as SSL_CERT_FILE for Go and Python, NODE_EXTRA_CA_CERTS for Node, REQUESTS_CA_BUNDLE for Python's requests, " +
		"GRPC_DEFAULT_SSL_ROOTS_FILE_PATH for gRPC outside Go and Java, or in the store that -Djavax.net.ssl.trustStore names for Java"
	callerSpeaksTLS    mistake = "a caller spoke TLS, and the proxy reads plain HTTP: set its tls and upstream_tls, or set its protocol to tcp"
	callerLacksTLS     mistake = "a caller did not speak TLS, which the proxy serves: have it call https://, or drop the proxy's tls"
	upstreamDistrusted mistake = "the upstream's certificate is not trusted, or is for another name: give upstream_tls a ca_file or a server_name"
	upstreamLacksTLS   mistake = "the upstream does not speak TLS: drop the proxy's upstream_tls"
	upstreamRefusesTLS mistake = "the upstream refused the TLS handshake: it may need a cert_file or a server_name in upstream_tls"
	upstreamLacksHTTP2 mistake = "a caller spoke HTTP/2, and the upstream did not answer in it: if the upstream speaks TLS, set the proxy's upstream_tls"
)

func (p *Proxy) warn(m mistake) {
	p.mu.Lock()
	known := p.warned[m]
	p.warned[m] = true
	p.mu.Unlock()
	if !known && p.config.Warn != nil {
		p.config.Warn(string(m))
	}
}

// suspectDistrust is for a caller that has left without a word. Node checks a certificate only once the handshake is over.
func (l *link) suspectDistrust() {
	if p := l.proxy; p.config.Authority != nil && !p.trusted() && !l.hung.Load() {
		p.warn(callerDistrusts)
	}
}

// trusted tells whether any caller has got past the handshake. After that, one that leaves during it has only run out of time.
func (p *Proxy) trusted() bool { return p.received[upstream].Load() > 0 }
