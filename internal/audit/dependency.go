package audit

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"golang.org/x/net/http2"

	"github.com/overload/overload/internal/envfile"
	"github.com/overload/overload/internal/textfile"
)

// dependency is a server that the service may call. Its proxy has its name.
type dependency struct {
	name     string
	upstream string
	variable string // that holds its address; "" if a plan has wired it
	scheme   string
	remote   bool
	named    bool // by the user, so it is known to be one

	http   bool // its proxy reads requests
	http2  bool // the service was seen to speak that to it
	polled bool // the service was seen to call it, or to reconnect, with no request to serve
	shared bool // its clients send all calls over one connection, and keep that when they give up on one

	skipped, doubt string   // why its questions do not apply, or cannot be answered
	callers        []string // the requests that call it, the one that does so most first
	fanOut         int      // the calls of that one
}

// A password may look like a host:port, and would then be shown and dialled.
var secretName = regexp.MustCompile(`(?i)pass|pwd|secret|token$|key$`)

func findAddress(name, value string) (envfile.Address, bool) {
	address, ok := envfile.Find(value)
	return address, ok && (address.Scheme != "" || isLocal(address.Host) || !secretName.MatchString(name))
}

func isLocal(host string) bool {
	ip := net.ParseIP(host)
	return strings.EqualFold(host, "localhost") || ip.IsLoopback() || ip.IsUnspecified()
}

// findDependencies takes every value with an address that is not the service's own.
func (s *Subject) findDependencies(start Start, own []string) error {
	env := map[string]string{}
	if start.EnvFile != "" {
		content, err := textfile.Read(start.EnvFile, envfile.MaxBytes)
		if err == nil {
			env, err = envfile.Parse(start.EnvFile, content)
		}
		if err != nil {
			return fmt.Errorf("--env-file %s: %w", start.EnvFile, err)
		}
	}
	named := map[string]bool{}
	for i, pair := range start.Dependencies {
		name, value, _ := strings.Cut(pair, "=")
		if address, ok := envfile.Find(value); !ok || address.Port == "" || name == "" || notInName.MatchString(name) {
			return fmt.Errorf("--dependency number %d is not a variable's name and an address with its port, as in STOCK_URL=http://127.0.0.1:9000", i+1)
		}
		env[name], named[name] = value, true
		s.giveVariable(name, value)
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		address, ok := findAddress(name, env[name])
		if !ok || slices.ContainsFunc(own, func(hostPort string) bool {
			host, port, _ := net.SplitHostPort(hostPort)
			return port == address.Port && (host == address.Host || isLocal(address.Host))
		}) {
			continue
		}
		d := &dependency{name: notInName.ReplaceAllString(name, "_"), variable: name, upstream: address.HostPort(), scheme: address.Scheme, remote: !isLocal(address.Host), named: named[name]}
		if address.Port == "" {
			if !strings.Contains(address.Host, ".") || strings.HasPrefix(address.Scheme, "sqlite") || address.Scheme == "file" {
				continue // a bucket or a file
			}
			d.skipped = "its URL has no port, so no proxy can stand in front of it: add the port"
		}
		s.dependencies = append(s.dependencies, d)
	}
	return nil
}

// giveVariable adds a value that was typed in to the service's environment.
func (s *Subject) giveVariable(name, value string) {
	s.edit(func(keys *yaml.Node) { set(section(startedIn(keys), "env"), name, verbatim(value)) })
	if strings.ContainsAny(value, "@?=") {
		set(get(startedIn(s.savedKeys), "env"), name, text("${env."+name+"}"))
		s.toSet = append(s.toSet, "# Credentials are not saved. Set this before a run: "+name)
	}
}

func startedIn(keys *yaml.Node) *yaml.Node { return get(get(keys, "services"), startedService) }

// wire puts a proxy in front of each dependency that came from a variable. It is the first to touch the network.
func (s *Subject) wire(ctx context.Context) {
	for _, d := range s.dependencies {
		if d.variable == "" && !d.http {
			// A plan's tcp proxy stays one. If the plan starts the server too, that cannot be greeted yet.
			_ = d.identify(ctx)
			d.http = false
		}
		if d.variable == "" || d.skipped != "" {
			continue
		}
		if err := d.identify(ctx); err != nil {
			// It may be an address that the service listens on, which a proxy would take from it.
			why := "nothing answered at its address before the service started, so its value was left as it is: start it first"
			if d.skipped = why; d.named {
				d.skipped, d.doubt = "", why
			}
			continue
		}
		s.edit(func(keys *yaml.Node) {
			set(section(startedIn(keys), "via"), d.variable, text(d.name))
			proxy := section(section(keys, "proxies"), d.name)
			set(proxy, "upstream", text(d.upstream))
			if d.http {
				set(proxy, "protocol", text("http"))
			}
			if d.scheme == "https" || d.scheme == "grpcs" {
				s.serveTLS(keys, proxy)
			}
		})
	}
}

// serveTLS has the service trust the proxy, through the variables that the common runtimes read.
func (s *Subject) serveTLS(keys, proxy *yaml.Node) {
	set(proxy, "tls", parse("true"))
	set(proxy, "upstream_tls", parse("true"))
	for _, name := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"} {
		set(section(startedIn(keys), "env"), name, text("${ca_file}"))
	}
}

// identify finds out that the dependency is there, and what it speaks. With no scheme to go by, it is greeted in
// HTTP/2, which a server of that, of HTTP/1 or of Redis each answers in its own way.
func (d *dependency) identify(ctx context.Context) error {
	const patience, settingsFrame = 2 * time.Second, byte(http2.FrameSettings)
	conn, err := (&net.Dialer{Timeout: patience}).DialContext(ctx, "tcp", d.upstream)
	if err != nil {
		return err
	}
	defer conn.Close()
	if d.scheme != "" {
		d.http, d.shared = slices.Contains([]string{"http", "https", "grpc", "grpcs"}, d.scheme), strings.HasPrefix(d.scheme, "redis")
		return nil
	}
	_ = conn.SetDeadline(time.Now().Add(patience / 2))
	_, _ = io.WriteString(conn, http2.ClientPreface+"\x00\x00\x00\x04\x00\x00\x00\x00\x00")
	reply := make([]byte, 5)
	_, _ = io.ReadFull(conn, reply) // silence is an answer too: some other protocol
	d.http = string(reply) == "HTTP/" || reply[0] == 0 && reply[3] == settingsFrame
	d.shared = bytes.HasPrefix(reply, []byte("-ERR")) || bytes.HasPrefix(reply, []byte("-NOAU"))
	return nil
}
