package plan

import (
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Flags is a plan given on the command line. It is read as the plan that it
// stands for, so each flag means what its key does.
type Flags struct {
	URL     string
	Values  map[string]string // by the flag's name; see flagKeys
	Headers []string          // each "Name: value"
	Checks  []string
}

// flagKeys gives the place in a plan that each flag fills.
var flagKeys = []struct{ flag, section, key string }{
	{"timeout", "plan", "timeout"},
	{"rejections", "plan", "rejections"},
	{"max-rate", "plan", "max_rate"},
	{"max-in-flight", "plan", "max_in_flight"},
	{"protocol", "plan", "protocol"},
	{"connections", "plan", "connections"},
	{"proto", "plan", "proto"},
	{"proto-path", "plan", "proto_path"},
	{"keep-alive", "plan", "keep_alive"},
	{"connect-to", "plan", "connect_to"},
	{"unix-socket", "plan", "unix_socket"},
	{"ca-file", "tls", "ca_file"},
	{"cert-file", "tls", "cert_file"},
	{"key-file", "tls", "key_file"},
	{"server-name", "tls", "server_name"},
	{"insecure", "tls", "insecure"},
	{"method", "request", "method"},
	{"body", "request", "body"},
	{"body-file", "request", "body_file"},
	{"requests-file", "request", "requests_file"},
	{"rehost", "request", "rehost"},
	{"expect", "request", "expect"},
	{"stream", "request", "stream"},
	{"rate", "phase", "rate"},
	{"duration", "phase", "duration"},
	{"burst", "phase", "burst"},
	{"arrivals", "phase", "arrivals"},
}

// Plan reads the flags as a plan of one phase. Its error is [Problems].
func (flags Flags) Plan(name string) (*Plan, error) {
	r := flags.reader()
	root := flags.requestKeys(r)
	phase := flags.section(r, "phase")
	put(phase, "name", scalar(name))
	checks := &yaml.Node{Kind: yaml.SequenceNode}
	for _, check := range flags.Checks {
		checks.Content = append(checks.Content, r.flag("--assert", check))
	}
	put(phase, "assert", checks)
	put(root, "name", scalar(name))
	put(root, "phases", &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{phase}})
	r.readPlan(root)
	return r.result()
}

// Request reads the flags that say what to send, and where. Its error is [Problems].
func (flags Flags) Request() (*Request, error) {
	r := flags.reader()
	root := flags.requestKeys(r)
	f, sound := r.fields(root, "plan")
	r.readRequest(root, f, sound)
	r.plan.flags = &flags
	return &r.plan.Request, r.err()
}

func (flags Flags) reader() *reader {
	dir, _ := os.Getwd() // without it, paths stay relative and mean the same
	return newReader(Source{Dir: dir, files: map[string][]byte{}})
}

func (flags Flags) requestKeys(r *reader) *yaml.Node {
	root := &yaml.Node{Kind: yaml.MappingNode}
	if flags.URL != "" || flags.Values["requests-file"] == "" {
		put(root, "target", r.flag("URL", flags.URL))
	}
	root.Content = append(root.Content, flags.section(r, "plan").Content...)
	put(root, "tls", flags.section(r, "tls"))
	request := flags.section(r, "request")
	put(request, "headers", flags.headers(r))
	requests := &yaml.Node{Kind: yaml.MappingNode}
	put(requests, defaultRequest, request)
	put(root, "requests", requests)
	return root
}

func (flags Flags) section(r *reader, section string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	for _, k := range flagKeys {
		if text, given := flags.Values[k.flag]; given && k.section == section {
			put(n, k.key, r.flag("--"+k.flag, text))
		}
	}
	return n
}

func (flags Flags) headers(r *reader) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	for i, header := range flags.Headers {
		name, text, colon := strings.Cut(header, ":")
		key, value := r.flag("--header", strings.TrimSpace(name)), r.flag("--header", strings.TrimSpace(text))
		if !colon || strings.ContainsAny(key.Value, " =") {
			r.problem(key, "header number %d is not in the form 'Name: value'", i+1) // unquoted: it may be a token
			continue
		}
		earlier := slices.IndexFunc(slices.Collect(slices.Chunk(n.Content, 2)), func(pair []*yaml.Node) bool { return pair[0].Value == key.Value })
		if earlier < 0 {
			n.Content = append(n.Content, key, value)
		} else {
			values := &n.Content[2*earlier+1]
			*values = &yaml.Node{Kind: yaml.SequenceNode, Content: append(items(*values), value)}
		}
	}
	return n
}

// put adds a pair to a map, unless the value is an empty map or list.
func put(n *yaml.Node, key string, value *yaml.Node) {
	if value.Kind == yaml.ScalarNode || len(value.Content) > 0 {
		n.Content = append(n.Content, scalar(key), value)
	}
}
