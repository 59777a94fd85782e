package plan

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"google.golang.org/grpc/codes"

	"github.com/overload/overload/attack"
)

const maxInFlight = 10_000_000

// readConnection reads how requests travel, and what counts as push-back.
func (r *reader) readConnection(f fields) {
	config := &r.plan.Config
	config.Timeout = r.duration(f["timeout"], attack.DefaultTimeout, maxTimeout)
	config.MaxInFlight = r.count(f["max_in_flight"], attack.DefaultMaxInFlight, maxInFlight)
	config.Rejections = r.rejections(f["rejections"])
	config.Protocol = attack.Protocol(r.choice(f["protocol"], string(attack.HTTP1), string(attack.HTTP2)))
	config.Connections = r.count(f["connections"], 0, attack.MaxConnections)
	config.NoKeepAlive = !r.keepAlive(f["keep_alive"])
	config.ConnectTo = r.address(f["connect_to"])
	config.UnixSocket, _ = r.path(f["unix_socket"])
	config.TLS = r.readTLS(f["tls"])
	if config.ConnectTo != "" && config.UnixSocket != "" {
		r.check(f["unix_socket"], errors.New("connections go to a Unix socket or to another address, not to both"))
	}
}

func (r *reader) keepAlive(n *yaml.Node) bool {
	on := r.boolean(n, true)
	if !on && r.plan.Config.Protocol == attack.HTTP2 {
		r.check(n, errors.New("http2 shares its connections, so it needs keep-alive"))
	}
	return on
}

// eachWord reads a list, or one string with commas in it.
func (r *reader) eachWord(n *yaml.Node, read func(word string) error) {
	for _, item := range items(n) {
		text, ok := r.text(item)
		if !ok {
			continue
		}
		for word := range strings.SplitSeq(text, ",") {
			r.check(item, read(strings.ToLower(strings.TrimSpace(word))))
		}
	}
}

func (r *reader) rejections(n *yaml.Node) *attack.Rejections {
	if n == nil {
		return nil
	}
	rejections := new(attack.Rejections)
	r.eachWord(n, func(word string) error {
		switch word {
		case "refused":
			rejections.Refused = true
		case "reset":
			rejections.Reset = true
		default:
			if addStatus(word, &rejections.Statuses, &rejections.Codes) != nil {
				return fmt.Errorf("%.100q is not a rejection: use a status such as 503, or refused or reset, or a gRPC code such as UNAVAILABLE", word)
			}
			if slices.Contains(rejections.Codes, codes.OK) {
				return errors.New("OK is the code of a call that succeeded, so it is no rejection")
			}
		}
		return nil
	})
	return rejections
}

// addStatus reads a word into one of the lists: a status of HTTP, or a gRPC code by its name.
func addStatus(word string, statuses *[]int, named *[]codes.Code) error {
	if code, err := attack.ParseCode(word); err == nil {
		*named = append(*named, code)
		return nil
	}
	parsed, err := parseStatuses(word)
	*statuses = append(*statuses, parsed...)
	return err
}

// parseStatuses reads a status, or a class such as 2xx.
func parseStatuses(word string) ([]int, error) {
	digits, count := word, 1
	if class, ok := strings.CutSuffix(word, "xx"); ok {
		digits, count = class+"00", 100
	}
	first, err := strconv.Atoi(digits)
	if err != nil || first < 100 || first > 999 {
		return nil, fmt.Errorf("%.100q is not a status, such as 200 or 2xx, or a gRPC code such as NOT_FOUND", word)
	}
	statuses := make([]int, count)
	for i := range statuses {
		statuses[i] = first + i
	}
	return statuses, nil
}

func (r *reader) readTLS(n *yaml.Node) *tls.Config {
	if n == nil {
		return nil
	}
	f, _ := r.fields(n, "tls")
	serverName, _ := r.secret(f["server_name"])
	config := &tls.Config{ServerName: serverName.text, InsecureSkipVerify: r.boolean(f["insecure"], false)}
	if pem, ok := r.file(f["ca_file"]); ok {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(withoutBOM(pem)) {
			r.check(f["ca_file"], errors.New("the file holds no certificate in PEM form, which begins -----BEGIN CERTIFICATE-----"))
		}
	}
	if f["key_file"] != nil && f["cert_file"] == nil {
		r.check(f["key_file"], errors.New("a key needs its certificate too"))
	}
	cert, ok := r.file(f["cert_file"])
	key := cert // one file may hold both
	if ok && f["key_file"] != nil {
		key, ok = r.file(f["key_file"])
	}
	if ok {
		pair, err := tls.X509KeyPair(withoutBOM(cert), withoutBOM(key))
		if err != nil {
			r.check(f["cert_file"], fmt.Errorf("not a certificate in PEM form with its key: %w", err))
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config
}

func withoutBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\ufeff")) }

// sideTLS is for gauges and readiness, which trust what the target does but may have other names.
func (r *reader) sideTLS() *tls.Config {
	config := r.plan.Config.TLS.Clone()
	if config != nil {
		config.ServerName = ""
	}
	return config
}
