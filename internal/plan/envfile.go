package plan

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/overload/overload/internal/envfile"
)

// serviceEnvironment is a service's env_file, then its env, then its via. The last value of a name counts.
func (r *reader) serviceEnvironment(f fields) []string {
	env := append(r.envFile(f["env_file"]), r.environment(f["env"])...)
	for _, e := range r.entries(f["via"]) {
		name, ok := r.text(e.value)
		if !ok {
			continue
		}
		proxy, err := r.proxyAddress(name)
		if !r.check(e.value, err) {
			continue
		}
		text := os.Getenv(e.name)
		for _, pair := range env {
			if own, is := strings.CutPrefix(pair, e.name+"="); is {
				text = own
			}
		}
		r.secrets.addVariable(e.name, text)
		if address, found := envfile.Find(text); found {
			env = append(env, e.name+"="+address.At(proxy.text))
		} else {
			r.problem(e.key, "%s holds no URL or host:port to point at the proxy: give it one in env_file or env, or export it", e.name)
		}
	}
	return env
}

func (r *reader) envFile(n *yaml.Node) (env []string) {
	if n == nil {
		return nil
	}
	content, ok := r.file(n)
	if !ok {
		return nil
	}
	values, err := envfile.Parse(n.Value, content)
	if err != nil {
		r.check(n, fmt.Errorf("%s: %w", n.Value, err))
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		r.secrets.addCredential(values[name])
		r.secrets.addVariable(name, values[name])
		env = append(env, name+"="+values[name])
	}
	return env
}
