package plan

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	vegeta "github.com/tsenart/vegeta/v12/lib"
	"go.yaml.in/yaml/v3"

	"github.com/overload/overload/internal/plan/secrets"
	"github.com/overload/overload/internal/requestfile"
	"github.com/overload/overload/internal/textfile"
)

// standardInput can be read only once, however many plans and variants name it.
var standardInput = sync.OnceValues(func() ([]byte, error) { return textfile.ReadAll(os.Stdin, requestfile.MaxSize) })

const standardInputName = "standard input"

// fileTargets reads a requests file. The request's own headers go on each of its targets.
func (r *reader) fileTargets(f fields) []vegeta.Target {
	for _, key := range []string{"url", "method", "body", "body_file"} {
		if f[key] != nil {
			r.check(f[key], errors.New("the requests file gives this for each of its requests: drop one of the two"))
		}
	}
	options := requestfile.Options{Target: r.target.template, Rehost: r.boolean(f["rehost"], false), Header: r.header(f["headers"], true)}
	options.Fill = func(text string) (string, error) {
		v, err := r.substitute(text)
		return v.template, err
	}
	path, ok := r.requestsPath(f["requests_file"])
	if !ok || r.badTarget {
		return nil
	}
	content, known := r.source.files[path]
	if !known {
		var err error
		if content, err = readRequests(path); err != nil {
			r.check(f["requests_file"], fmt.Errorf("%s: %w", path, err))
			return nil
		}
		r.source.files[path] = content // for each variant to get the same, even from a pipe
	}
	file, err := requestfile.Parse(path, content, options)
	if !r.check(f["requests_file"], err) {
		return nil
	}
	r.plan.Files = append(append(r.plan.Files, path), file.Bodies...)
	for _, target := range file.Targets {
		r.secrets.AddURL(target.URL)
		for name, values := range target.Header {
			if ours := options.Header[name]; len(ours) == 0 || len(values) == 0 || &ours[0] != &values[0] {
				for _, text := range values {
					r.secrets.AddHeader(name, text)
				}
			}
		}
	}
	if file.Note != "" && !known {
		fmt.Fprintln(cmp.Or[io.Writer](r.source.Notes, os.Stderr), r.secrets.Redact(file.Note))
	}
	r.plan.Target = cmp.Or(r.plan.Target, secrets.ShowURL(origin(file.Targets[0].URL)))
	return file.Targets
}

func (r *reader) requestsPath(n *yaml.Node) (string, bool) {
	if v, ok := r.secret(n); !ok || v.text == "-" {
		return standardInputName, ok
	}
	return r.path(n)
}

func readRequests(path string) ([]byte, error) {
	if path == standardInputName {
		return standardInput()
	}
	return textfile.Read(path, requestfile.MaxSize)
}
