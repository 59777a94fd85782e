package plan

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/overload/overload/internal/suggest"
	"github.com/overload/overload/internal/units"
)

// The readers here take a nil node, for a key that is not there, and then report false as they do for a bad one.

// value reads a string that may hold anything: a request's URL, header or body.
func (r *reader) value(n *yaml.Node) (value, bool) {
	if n == nil {
		return value{}, false
	}
	if n.Kind != yaml.ScalarNode {
		hint := ""
		if n.Style&yaml.FlowStyle != 0 {
			hint = ": put it in quotes if it is text"
		}
		return value{}, r.check(n, fmt.Errorf("expected a single value, and found %s%s", describe(n), hint))
	}
	v, err := r.substitute(n.Value)
	return v, r.check(n, err)
}

// secret reads a string that may come from the environment, because no output shows it.
func (r *reader) secret(n *yaml.Node) (value, bool) {
	v, ok := r.value(n)
	return v, ok && r.check(n, v.constant())
}

func (v value) constant() error {
	if v.perRequest != "" {
		return fmt.Errorf("%s works only in the URL, headers and body of a request", v.perRequest)
	}
	return nil
}

// text reads a string that reports show, or whose effect they do.
func (r *reader) text(n *yaml.Node) (string, bool) {
	v, ok := r.secret(n)
	if ok && v.env != "" {
		return "", r.check(n, fmt.Errorf(`${env.%s} cannot be used here, because reports show this value and never the environment: use ${var.NAME} with --set NAME="$%[1]s"`, v.env))
	}
	return v.text, ok
}

// parsed reads a string and parses it. It gives otherwise for one that is absent or bad.
func parsed[T any](r *reader, n *yaml.Node, otherwise T, parse func(string) (T, error)) T {
	text, ok := r.text(n)
	if !ok {
		return otherwise
	}
	result, err := parse(strings.TrimSpace(text))
	if !r.check(n, err) {
		return otherwise
	}
	return result
}

func (r *reader) duration(n *yaml.Node, otherwise, limit time.Duration) time.Duration {
	return parsed(r, n, otherwise, durationIn(time.Millisecond, limit))
}

func durationIn(least, most time.Duration) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) {
		d, err := units.ParseDuration(text)
		if err == nil && (d < least || d > most) {
			err = fmt.Errorf("%q is out of range: use %s to %gh", text, least, most.Hours())
		}
		return d, err
	}
}

func (r *reader) count(n *yaml.Node, otherwise, limit int) int {
	return parsed(r, n, otherwise, func(text string) (int, error) {
		count, err := units.ParseCount(text)
		if err == nil && (count < 1 || count > limit) {
			err = fmt.Errorf("%q is out of range: use 1 to %s", text, units.Count(int64(limit)))
		}
		return count, err
	})
}

func (r *reader) boolean(n *yaml.Node, otherwise bool) bool {
	return parsed(r, n, otherwise, func(text string) (bool, error) {
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			return true, nil
		case "false", "no", "off":
			return false, nil
		}
		return false, fmt.Errorf("%.100q is neither true nor false", text)
	})
}

// choice reads one of a few words. The first is the default.
func (r *reader) choice(n *yaml.Node, words ...string) string {
	return parsed(r, n, words[0], func(text string) (string, error) {
		for _, word := range words {
			if strings.EqualFold(text, word) {
				return word, nil
			}
		}
		return "", suggest.Unknown("value", text, words)
	})
}

// check notes err, if there is one, under the node's key, and reports whether all was well.
func (r *reader) check(at *yaml.Node, err error) bool {
	switch key := r.keyOf[at]; {
	case err == nil:
	case errors.Is(err, errReported):
		r.raised++
	case key != "" && r.flags[at] == "":
		r.problem(at, "%.100s: %v", key, err)
	default:
		r.problem(at, "%v", err)
	}
	return err == nil
}
