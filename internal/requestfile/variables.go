package requestfile

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/overload/overload/internal/suggest"
)

const maxNesting = 32 // of variables that use variables

var (
	definition = regexp.MustCompile(`^@([\pL\pN_.-]+)\s*=\s*(.*)$`)
	reference  = regexp.MustCompile(`\{\{\s*(\$[^{}]*?|[\pL_][\pL\pN_.$*\[\]-]*)\s*\}\}`)
)

// variables are the `@name = value` of an editor's file.
type variables map[string]string

// definition tells @name=value from a body whose file has = in its name by whether that file is there.
func (r *httpReader) definition(l line) (name, value string, ok bool) {
	if !strings.HasPrefix(l.text, "@") {
		return "", "", false
	}
	match := definition.FindStringSubmatch(l.text)
	if match == nil {
		return "", "", false
	}
	if _, err := r.bodyFile(l.number, l.text[1:]); err == nil {
		return "", "", false
	}
	return match[1], match[2], true
}

func (r *httpReader) define(l line) (err error) {
	name, value, _ := r.definition(l)
	if r.Fill != nil {
		if value, err = r.Fill(value); err != nil {
			return r.errorf(l.number, "%w", err)
		}
	}
	r.variables[name] = value
	return nil
}

// fill puts in the value of each {{name}}.
func (r *httpReader) fill(line int, text string) (string, error) { return r.fillNested(line, text, 0) }

func (r *httpReader) fillNested(line int, text string, depth int) (string, error) {
	if !r.editors || !strings.Contains(text, "{{") {
		return text, nil
	}
	var failed error
	filled := reference.ReplaceAllStringFunc(text, func(written string) string {
		name := strings.TrimSpace(written[2 : len(written)-2])
		value, known := r.variables[name]
		switch {
		case failed != nil:
		case name[0] == '$':
			failed = r.errorf(line, "{{%.100s}} is filled in only by an editor: define a variable as ${random}, ${seq} or ${env.NAME}, and use that", name)
		case !known:
			failed = r.unknownVariable(line, name)
		case depth == maxNesting:
			failed = r.errorf(line, "{{%.100s}} is defined by itself, or by over %d others in a row", name, maxNesting)
		default:
			// Each costs something, or empty ones that double at each step would never reach the limit.
			if value, failed = r.fillNested(line, value, depth+1); failed == nil {
				failed = r.grow(line, max(len(value), 32))
			}
		}
		return value
	})
	return filled, failed
}

func (r *httpReader) unknownVariable(line int, name string) error {
	if near, ok := suggest.Nearest(name, slices.Sorted(maps.Keys(r.variables))); ok {
		return r.errorf(line, "{{%.100s}} is not defined: did you mean {{%s}}?", name, near)
	}
	return r.errorf(line, "{{%.100s}} is not defined in this file: add a line such as @%.100[1]s = VALUE, where the value may be ${env.NAME}", name)
}
