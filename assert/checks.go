package assert

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/suggest"
)

// check is a named check or a threshold, with its settings read.
type check interface{ judge(scope) Result }

// named lists the named checks, each with the function that reads its settings.
var named = map[string]func(*settings) check{
	"breaker":           readBreaker,
	"concurrency_limit": readConcurrencyLimit,
	"drains":            readDrains,
	"drops_abandoned":   readDropsAbandoned,
	"gives_up":          readGivesUp,
	"p99_near":          readP99Near,
	"protects":          readProtects,
	"queue_bounded":     readQueueBounded,
	"recovers":          readRecovers,
	"rejections_fast":   readRejectionsFast,
	"retries":           readRetries,
}

const maxCheckLength = 2000

// parsed is a check, and what is known of any.
type parsed struct {
	check
	name        string
	request     string
	needs       int64 // requests, before it can pass
	aboutUnsent bool  // so it can be judged when much was unsent
}

// Names lists the named checks.
func Names() []string { return slices.Sorted(maps.Keys(named)) }

// Settings lists the settings that a named check takes.
func Settings(name string) []string {
	if named[name] == nil {
		return nil
	}
	s := &settings{scope: scope{run: &history.Run{Phases: []*history.Phase{{}}}}}
	s.read(name)
	return s.asked
}

// parse reads a check for one phase. The check has its name even with an error.
func parse(text string, at scope) (parsed, error) {
	text = strings.TrimSpace(text)
	if len(text) > maxCheckLength {
		return parsed{name: "check"}, fmt.Errorf("a check of %d characters is over the limit of %d", len(text), maxCheckLength)
	}
	head, _, _ := strings.Cut(strings.TrimLeft(text, "{ "), ":")
	name := strings.ToLower(strings.Trim(head, `"' `))
	if named[name] == nil {
		first, _, _ := strings.Cut(name, " ")
		switch {
		case named[first] != nil:
			return parsed{name: first}, fmt.Errorf("%s takes its settings after a colon, as %s: {key: value}", first, first)
		case strings.ContainsAny(name, "<>=.≤≥"):
			return parseThreshold(text, at)
		}
		return parsed{name: text}, suggest.Unknown("check", strings.TrimSpace(head), Names())
	}
	s := &settings{scope: at}
	if err := s.load(text, name); err != nil {
		return parsed{name: name}, fmt.Errorf("%s: %w", name, err)
	}
	c := s.read(name)
	if err := s.problem(); err != nil {
		return c, fmt.Errorf("%s: %w", name, err)
	}
	return c, nil
}

// load takes the values out of "name" or "name: {key: value, ...}".
func (s *settings) load(text, name string) error {
	errShape := fmt.Errorf("write its settings as %s: {key: value}, with the keys %s", name, strings.Join(Settings(name), ", "))
	var doc yaml.Node
	if yaml.Unmarshal([]byte(text), &doc) != nil || len(doc.Content) != 1 {
		return errShape
	}
	top := doc.Content[0]
	switch {
	case top.Kind == yaml.ScalarNode && strings.EqualFold(top.Value, name):
		return nil
	case top.Kind != yaml.MappingNode:
		return errShape
	case len(top.Content) != 2:
		return errors.New("one entry holds one check: indent its settings, or start the next check with a dash")
	case top.Content[1].Tag == "!!null":
		return nil
	case top.Content[1].Kind != yaml.MappingNode:
		return errShape
	}
	s.values = map[string]string{}
	for pair := range slices.Chunk(top.Content[1].Content, 2) {
		key, value := strings.ToLower(pair[0].Value), pair[1]
		if _, twice := s.values[key]; twice {
			return fmt.Errorf("%s is given twice", key)
		}
		if strings.Contains(key, ":") {
			return fmt.Errorf("%q needs a space after its colon", key)
		}
		if value.Kind != yaml.ScalarNode || value.Tag == "!!null" {
			return fmt.Errorf("%s needs one plain value", key)
		}
		s.values[key] = value.Value
	}
	return nil
}
