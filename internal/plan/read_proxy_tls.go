package plan

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v3"

	"github.com/overload/overload/history"
)

// caFileKey keeps the path of ${ca_file} among the source's files, so that all variants have the same. No path spells it.
const caFileKey = "\x00ca_file"

// declareCAFile only chooses a path: reading a plan writes nothing.
func (r *reader) declareCAFile() {
	if r.source.files[caFileKey] == nil {
		r.source.files[caFileKey] = []byte(filepath.Join(os.TempDir(), "overload-ca-"+rand.Text()+".pem"))
	}
}

func (r *reader) caFile() (value, error) {
	path := r.source.files[caFileKey]
	if path == nil {
		return value{}, errors.New("${ca_file} is the certificate of the proxies that serve TLS, and there is none: give one `tls: true`")
	}
	return literal(string(path)), nil
}

func (r *reader) readProxyTLS(proxy *Proxy, f fields) {
	proxy.UpstreamTLS = r.readUpstreamTLS(f["upstream_tls"])
	if n := f["tls"]; n != nil && n.Kind == yaml.MappingNode {
		r.check(n, errors.New("on a proxy it is true or false, since the run makes the certificate: these keys go under upstream_tls"))
	} else if n != nil {
		proxy.TLS, proxy.CAFile = r.boolean(n, false), string(r.source.files[caFileKey])
	}
	if proxy.Name == history.Target && (proxy.TLS || proxy.UpstreamTLS != nil) {
		r.problem(proxy.node, "the proxy named target passes requests on as they were sent, so it takes neither tls nor upstream_tls: give it another name and an upstream, and send to ${proxy.NAME}")
	}
}

// readUpstreamTLS reads true, false, or a map as the plan's tls. It gives nil for no TLS.
func (r *reader) readUpstreamTLS(n *yaml.Node) *tls.Config {
	if n != nil && n.Kind == yaml.MappingNode {
		return r.readTLS(n)
	}
	if r.boolean(n, false) {
		return new(tls.Config)
	}
	return nil
}

// UpstreamTLS reads an upstream_tls that stands in a file other than a plan. Its error is [Problems].
func UpstreamTLS(dir string, n *yaml.Node) (*tls.Config, error) {
	r := newReader(Source{Dir: dir, files: map[string][]byte{}})
	config := r.readUpstreamTLS(n)
	for i := range r.problems {
		r.problems[i].Line = 0 // the caller names the place
	}
	return config, r.err()
}

// UpstreamTLS reads the flags --upstream-ca-file and so on, which stand for the keys of tls. Its error is [Problems].
func (flags Flags) UpstreamTLS() (*tls.Config, error) {
	r, n := flags.reader(), &yaml.Node{Kind: yaml.MappingNode}
	for _, k := range flagKeys {
		if text, given := flags.Values["upstream-"+k.flag]; given && k.section == "tls" {
			put(n, k.key, r.flag("--upstream-"+k.flag, text))
		}
	}
	config := r.readUpstreamTLS(n)
	return config, r.err()
}
