package plan

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	vegeta "github.com/tsenart/vegeta/v12/lib"
	"go.yaml.in/yaml/v3"
	"golang.org/x/net/http/httpguts"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/internal/plan/secrets"
)

const (
	defaultRequest = "default"
	maxWeight      = 1_000_000
)

// readRequest reads the keys of a plan that say what to send, and where.
func (r *reader) readRequest(root *yaml.Node, f fields, sound bool) {
	r.readConnection(f)
	r.readData(f["data"])
	r.readProto(f)
	if v, ok := r.value(f["target"]); ok && r.check(f["target"], r.checkLoadURL(v.trimmed())) {
		r.target = v.trimmed()
		r.plan.Target = secrets.ShowURL(r.target.shown)
	} else {
		r.badTarget = f["target"] != nil || !sound
	}
	if f["requests"] != nil && f["requests_file"] != nil {
		r.check(f["requests_file"], errors.New("a plan takes it in place of requests: to mix the two, give it to one of the requests"))
	}
	r.readSetup(f["setup"])
	filed := f["requests_file"] != nil
	for _, e := range r.named(f["requests"], "request", maxRequests) {
		request, sound := r.fields(e.value, "request")
		if request["requests_file"] != nil {
			filed, request["rehost"] = true, cmp.Or(request["rehost"], f["rehost"])
		} else if sound {
			r.checkNoRehost(request["rehost"])
		}
		r.addRequest(e.name, e.key, request, sound)
	}
	if len(r.plan.Config.Requests) == 0 {
		r.addRequest(defaultRequest, root, fields{"requests_file": f["requests_file"], "rehost": f["rehost"]}, sound)
	}
	r.connectSetup()
	if !filed && r.raised == 0 {
		r.checkNoRehost(f["rehost"])
	}
	if r.raised == 0 {
		r.check(root, r.plan.Config.Validate())
		r.checkTargetIsUsed(f["target"])
		r.checkProtocolKeys(f)
	}
}

func (r *reader) checkNoRehost(n *yaml.Node) {
	if r.boolean(n, false) {
		r.check(n, errors.New("it moves the URLs of a requests file to the target, and there is no such file: write a url as a path to send it there"))
	}
}

// checkTargetIsUsed keeps a report from naming one server with the verdict of another.
func (r *reader) checkTargetIsUsed(n *yaml.Node) {
	if n == nil {
		return
	}
	server := func(url string) string { return secrets.ShowURL(origin(url)) }
	ours := server(r.target.template)
	for _, request := range r.plan.Config.Requests {
		if slices.ContainsFunc(request.Targets, func(t vegeta.Target) bool { return strings.EqualFold(server(t.URL), ours) }) {
			return
		}
	}
	r.check(n, errors.New("no request goes there, as each has a whole URL of its own: write those as paths, such as /orders, or give no target"))
}

func (r *reader) addRequest(name string, at *yaml.Node, f fields, sound bool) {
	r.plan.Config.Requests = append(r.plan.Config.Requests, r.request(name, at, f, sound))
}

func (r *reader) request(name string, at *yaml.Node, f fields, sound bool) attack.Request {
	before := r.raised
	request := attack.Request{
		Name:     name,
		Weight:   r.count(f["weight"], 1, maxWeight),
		Expect:   r.match(f["expect"]),
		Degraded: r.match(f["degraded"]),
		Rejected: r.match(f["rejected"]),
		Retry:    r.retry(f["retry"]),
		Timeout:  r.duration(f["timeout"], 0, maxTimeout),
	}
	if n := f["stream"]; n != nil {
		request.Stream = attack.Stream(r.choice(n, string(attack.SSE), string(attack.Lines)))
	}
	if n := f["keep_alive"]; n != nil {
		request.KeepAlive = new(r.keepAlive(n))
	}
	if f["requests_file"] != nil {
		request.Targets = r.fileTargets(f)
	} else if target, ok := r.oneTarget(at, f, sound); ok {
		request.Targets = []vegeta.Target{target}
	}
	if r.raised == before && request.Targets != nil {
		r.checkCodes(f["expect"], request.Expect, request)
		r.checkCodes(f["degraded"], request.Degraded, request)
		r.checkCodes(f["rejected"], request.Rejected, request)
		r.check(at, r.placeRow(r.plan.Config.Proto.Check(request, r.plan.Config.Data)))
	}
	return request
}

func (r *reader) oneTarget(at *yaml.Node, f fields, sound bool) (vegeta.Target, bool) {
	target := vegeta.Target{Header: r.header(f["headers"], true), Body: r.body(f)}
	method := http.MethodGet
	if f["body"] != nil || f["body_file"] != nil {
		method = http.MethodPost
	}
	target.Method = parsed(r, f["method"], method, parseMethod)

	v, ok := r.target, r.target.text != ""
	switch {
	case f["url"] != nil:
		v, ok = r.requestURL(f["url"])
	case !ok && !r.badTarget && sound:
		r.problem(at, "there is no URL to send to: add `target: URL`, or pass --target URL")
	}
	if ok {
		r.plan.Target = cmp.Or(r.plan.Target, secrets.ShowURL(v.shown))
	}
	target.URL = v.template
	return target, ok
}

func (r *reader) requestURL(n *yaml.Node) (value, bool) {
	v, ok := r.value(n)
	v = r.resolve(v)
	switch first, _, _ := strings.Cut(secrets.ShowURL(v.text), "/"); {
	case !ok || r.badTarget && first == "":
		return v, false
	case v.perRequest != "" && strings.HasPrefix(v.text, v.perRequest):
		return v, r.check(n, fmt.Errorf("%s is escaped, so it cannot give the host or a slash: put it in a path, as in /orders/%[1]s", v.perRequest))
	case r.target.text != "" && first != "" && !strings.ContainsAny(first, ".:"):
		return v, r.check(n, fmt.Errorf("a path on the target begins with a slash: write /%.200s", secrets.ShowURL(v.shown)))
	}
	return v, r.check(n, r.checkLoadURL(v))
}

func parseMethod(text string) (string, error) {
	if !httpguts.ValidHeaderFieldName(text) {
		return "", fmt.Errorf("%.100q is not a method, such as GET or POST", text)
	}
	return strings.ToUpper(text), nil
}

func (r *reader) body(f fields) []byte {
	if f["body"] != nil && f["body_file"] != nil {
		r.check(f["body_file"], errors.New("a request has one body: give it as text or as a file, not both"))
	}
	if v, ok := r.value(f["body"]); ok {
		return []byte(v.template)
	}
	data, _ := r.file(f["body_file"])
	return data
}

// header reads a map of names to a value or a list of them. Names keep their letter case.
func (r *reader) header(n *yaml.Node, perRequest bool) http.Header {
	header := http.Header{}
	for _, e := range r.entries(n) {
		if name, _, colon := strings.Cut(e.name, ":"); colon {
			r.problem(e.key, "put a space after %.100q", name+":")
		} else if !httpguts.ValidHeaderFieldName(name) {
			r.problem(e.key, "%.100q is not a header's name, such as Content-Type", name)
		} else if isNull(e.value) {
			r.problem(e.key, `the header %.100s has no value: write "" for an empty one`, name)
		}
		for _, item := range items(e.value) {
			v, ok := r.value(item)
			if v = v.trimmed(); !perRequest {
				ok, v.template = ok && r.check(item, v.constant()), v.text
			}
			if ok && !httpguts.ValidHeaderFieldValue(v.text) {
				r.check(item, errors.New("a header's value cannot hold a line break or another control character"))
			}
			r.secrets.AddHeader(e.name, v.text)
			header[e.name] = append(header[e.name], v.template)
		}
	}
	return header
}
