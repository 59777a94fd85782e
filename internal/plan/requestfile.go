package plan

import (
	"cmp"
	"errors"
	"strings"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/overload/overload/internal/requestfile"
)

// fileTargets reads a requests file. The request's own headers go on each of its targets.
func (r *reader) fileTargets(f fields) []vegeta.Target {
	for _, key := range []string{"url", "method", "body", "body_file"} {
		if f[key] != nil {
			r.check(f[key], errors.New("the requests file gives this for each of its requests: drop one of the two"))
		}
	}
	header := r.header(f["headers"], true)
	path, ok := r.path(f["requests_file"])
	if !ok || r.badTarget {
		return nil
	}
	r.plan.Files = append(r.plan.Files, path)
	targets, err := requestfile.Read(path, r.target.template)
	if !r.check(f["requests_file"], err) {
		return nil
	}
	for i, target := range targets {
		r.secrets.addURL(target.URL)
		targets[i].Header = header.Clone()
		for name, values := range target.Header {
			for ours := range header {
				if strings.EqualFold(ours, name) {
					delete(targets[i].Header, ours)
				}
			}
			targets[i].Header[name] = values
			for _, text := range values {
				r.secrets.addHeader(name, text)
			}
		}
	}
	r.plan.Target = cmp.Or(r.plan.Target, showURL(origin(targets[0].URL)))
	return targets
}
