package plan

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/shlex"
	"go.yaml.in/yaml/v3"

	"github.com/overload/overload/internal/envfile"
	"github.com/overload/overload/internal/plan/secrets"
	"github.com/overload/overload/internal/service"
)

const defaultReadyTimeout = 30 * time.Second

func (r *reader) readServices(n *yaml.Node) {
	for _, e := range r.named(n, "service", maxNamed) {
		f, sound := r.fields(e.value, "service")
		if f["run"] == nil && sound {
			r.problem(e.key, "the service %s needs run: the command that starts it", e.name)
		}
		config := service.Config{
			Name:         e.name,
			Args:         r.command(f["run"]),
			Env:          r.serviceEnvironment(f),
			Dir:          r.source.Dir,
			Ready:        r.ready(f["ready"]),
			ReadyTimeout: r.duration(f["ready_timeout"], defaultReadyTimeout, maxTimeout),
			TLS:          r.sideTLS(),
		}
		if dir, ok := r.path(f["dir"]); ok {
			config.Dir = dir
		}
		r.plan.Services = append(r.plan.Services, config)
	}
}

// defaultReadiness comes last, when it is known which ports the plan uses.
func (r *reader) defaultReadiness() {
	for i, s := range r.plan.Services {
		if port, ok := r.ports[s.Name]; ok && s.Ready == "" {
			r.plan.Services[i].Ready = "localhost:" + strconv.Itoa(port)
		}
	}
}

// urlInWord finds one in a flag such as --db=URL too, and in the script of a shell.
var urlInWord = regexp.MustCompile(`://[^\s"']+`)

// command splits a string into words before filling them in, so that no value can add a word.
func (r *reader) command(n *yaml.Node) []string {
	if n == nil {
		return nil
	}
	var args []string
	if n.Kind == yaml.ScalarNode {
		words, err := splitWords(n.Value)
		if !r.check(n, err) {
			return nil
		}
		for _, word := range words {
			v, err := r.substitute(word)
			r.check(n, errors.Join(err, v.constant()))
			args = append(args, v.text)
		}
	} else {
		for _, item := range items(n) {
			v, _ := r.secret(item)
			args = append(args, v.text)
		}
	}
	for _, word := range args {
		for _, url := range urlInWord.FindAllString(word, -1) {
			r.secrets.AddURL(url) // the service's last output may repeat it
		}
	}
	if len(args) == 0 {
		r.check(n, errors.New("the command is empty"))
	}
	return args
}

// splitWords must split as it did in every release. shlex is frozen, which suits that:
// the parsers that follow a shell end a word at & or ;, and refuse a bare (.
func splitWords(command string) ([]string, error) {
	words, err := shlex.Split(command)
	if err != nil {
		return nil, errors.New("a quote is left open, or a backslash ends the command")
	}
	if len(words) > 0 {
		if name, _, assigns := strings.Cut(words[0], "="); assigns && validName.MatchString(name) {
			return nil, fmt.Errorf("no shell runs, so %s= sets nothing: put it under env", name)
		}
	}
	for _, word := range words {
		switch word {
		case "&&", "||", "|", "&", ">", ">>", "<", "2>&1":
			return nil, fmt.Errorf("no shell runs, so %s has no meaning: write [sh, -c, 'COMMAND'] for one, or a list to pass it on as it is", word)
		}
	}
	return words, nil
}

func (r *reader) environment(n *yaml.Node) []string {
	var env []string
	for _, e := range r.entries(n) {
		if name, _, assigns := strings.Cut(e.name, "="); assigns || name == "" {
			r.problem(e.key, "write an environment variable as `%s: VALUE`", name)
		}
		v, _ := r.secret(e.value)
		r.secrets.AddVariable(e.name, v.text)
		env = append(env, e.name+"="+v.text)
	}
	return env
}

func (r *reader) ready(n *yaml.Node) string {
	v, ok := r.secret(n)
	switch {
	case !ok:
	case strings.Contains(v.text, "://"):
		r.check(n, r.checkURL(v))
	case checkAddress(v) != nil:
		r.check(n, fmt.Errorf("%.100q is neither a URL nor a host:port", secrets.ShowURL(v.shown)))
	}
	return strings.TrimSpace(v.text)
}

func checkAddress(v value) error {
	if _, address, isURL := strings.Cut(secrets.ShowURL(v.shown), "://"); isURL {
		address, _, _ = strings.Cut(address, "/")
		return fmt.Errorf("expected a host:port, and found a URL: write %.100s, with its port", address)
	}
	_, port, err := net.SplitHostPort(strings.TrimSpace(v.text))
	if number, bad := strconv.ParseUint(port, 10, 16); err != nil || bad != nil || number == 0 {
		return fmt.Errorf("%.100q is not a host:port, such as 127.0.0.1:8080", secrets.ShowURL(v.shown))
	}
	return nil
}

// address reads a host:port.
func (r *reader) address(n *yaml.Node) string {
	v, ok := r.secret(n)
	if !ok || !r.check(n, checkAddress(v)) {
		return ""
	}
	return strings.TrimSpace(v.text)
}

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
		r.secrets.AddVariable(e.name, text)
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
		r.secrets.AddCredential(values[name])
		r.secrets.AddVariable(name, values[name])
		env = append(env, name+"="+values[name])
	}
	return env
}
