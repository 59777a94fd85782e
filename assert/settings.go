package assert

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/overload/overload/internal/queueing"
	"github.com/overload/overload/internal/suggest"
	"github.com/overload/overload/internal/units"
)

// unset is the value of a number or duration that has no default and was not given.
const unset = -1

// settings hands a named check its values. It keeps the first problem, and
// learns the check's keys from what the check asks for, so a check asks for every
// key before it looks at any.
type settings struct {
	scope
	values map[string]string
	asked  []string
	needs  int64
	err    error
}

func (s *settings) read(name string) parsed {
	s.request, s.needs = s.name("request", "request", s.run.Requests), queueing.MinSamples
	c := named[name](s)
	return parsed{check: c, name: name, request: s.request, needs: s.needs}
}

// problem puts an unknown key first: it is often the misspelling of one that is missing.
func (s *settings) problem() error {
	for _, key := range slices.Sorted(maps.Keys(s.values)) {
		if !slices.Contains(s.asked, key) {
			return suggest.Unknown("setting", key, s.asked)
		}
	}
	return s.err
}

// require notes a problem unless the condition holds.
func (s *settings) require(condition bool, format string, args ...any) {
	if !condition && s.err == nil {
		s.err = fmt.Errorf(format, args...)
	}
}

func (s *settings) note(err error) { s.require(err == nil, "%w", err) }

func setting[T int | float64 | bool | string | time.Duration](s *settings, key string, fallback T, parse func(string) (T, error)) T {
	s.asked = append(s.asked, key)
	text, given := s.values[key]
	if !given {
		return fallback
	}
	value, err := parse(text)
	if err != nil {
		s.require(false, "%s: %w", key, err)
		return fallback
	}
	return value
}

func (s *settings) count(key string, fallback int) int {
	return setting(s, key, fallback, units.ParseCount)
}

func (s *settings) duration(key string, fallback time.Duration) time.Duration {
	d := setting(s, key, fallback, units.ParseDuration)
	s.require(d != 0, "%s must be more than 0s", key)
	return d
}

func (s *settings) flag(key string) bool {
	return setting(s, key, false, func(text string) (bool, error) {
		if !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false") {
			return false, fmt.Errorf("%q is neither true nor false", text)
		}
		return strings.EqualFold(text, "true"), nil
	})
}

func (s *settings) name(key, what string, known []string) string {
	return setting(s, key, "", func(text string) (string, error) { return text, checkName(what, text, known) })
}

func (s *settings) proxyName() string { return s.name("proxy", "proxy", s.proxyNames()) }

func (s *settings) gaugeName() string { return s.name("gauge", "gauge", s.run.Gauges) }

// baseline is the index of the earlier phase that the check compares with, or unset.
func (s *settings) baseline() int { return setting(s, "baseline", unset, s.earlierPhase) }

// leavesTime requires that a phase goes on for a while after a setting's time is up.
func (s *settings) leavesTime(key string, d time.Duration, in scope) {
	p := in.phase()
	s.require(d < p.Duration, "%s is %s, and phase %q has only %s of load: make the phase longer",
		key, units.Duration(d), p.Name, units.Duration(p.Duration))
}

func checkName(what, name string, known []string) error {
	if slices.Contains(known, name) {
		return nil
	}
	return suggest.Unknown(what, name, known)
}
