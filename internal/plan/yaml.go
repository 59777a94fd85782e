package plan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parse gives a plan's YAML as a tree with no aliases in it.
func parse(file string, data []byte) (*yaml.Node, error) {
	fail := func(line int, format string, args ...any) (*yaml.Node, error) {
		return nil, Problems{{file, line, fmt.Sprintf(format, args...)}}
	}
	if len(data) > maxPlanBytes {
		return fail(0, "over %d MiB, the limit for a plan: move bodies to body_file and requests to requests_file", maxPlanBytes>>20)
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return fail(0, "the file is empty: a plan needs target and phases")
		case errors.Is(err, io.EOF):
			if line, err := new(expansion).resolve(root, 1); err != nil {
				return fail(line, "%v", err)
			}
			return root, nil
		case err != nil:
			line, message := explainSyntax(err, data)
			return fail(line, "not valid YAML: %s", message)
		case isNull(document.Content[0]):
		case root != nil:
			return fail(document.Line, "a second document begins here: a file holds one plan, and `overload run` takes several files")
		default:
			root = document.Content[0]
		}
	}
}

var (
	syntaxError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	// A ${…} after an opening { or [, with no quote since the start of its value.
	bareInFlow = regexp.MustCompile(`^[^#]*?(?:^|[^$])[{\[](?:.*[:,])?[^"':,]*\$\{`)
	// In the indentation, or after the first key.
	noBreakSpace = regexp.MustCompile(`^[ -]*(?:[\w-]+:)?\x{a0}`)
)

// explainSyntax adds the likely cause to the library's error. It never quotes the line, which may hold a credential.
func explainSyntax(err error, data []byte) (line int, message string) {
	match := syntaxError.FindStringSubmatch(err.Error())
	if match == nil {
		return 0, err.Error()
	}
	line, _ = strconv.Atoi(match[1])
	message = match[2]
	lines := strings.Split(string(data), "\n")
	// Pasted from a page, it looks like a space and turns its line into one word.
	if at := slices.IndexFunc(lines[:min(line+1, len(lines))], noBreakSpace.MatchString); at >= 0 {
		return at + 1, "the line has a no-break space (U+00A0): type a plain space in its place"
	}
	// The library names the line where the enclosing value began, which may be earlier.
	for i := max(line-1, 0); i < min(line+10, len(lines)); i++ {
		switch text := lines[i]; {
		case strings.Contains(message, "expected ',' or") && bareInFlow.MatchString(text):
			return i + 1, `a value with ${…} needs quotes inside {…} or […], as in {rate: "${var.rate}"}`
		case i <= line && strings.HasPrefix(strings.TrimLeft(text, " "), "\t"):
			return i + 1, "the line is indented with a tab: use spaces"
		case i <= line && strings.HasPrefix(text, "```"):
			return i + 1, "the line is a Markdown fence: remove it"
		}
	}
	switch {
	case strings.Contains(message, "mapping values are not allowed"):
		message += `: check the indentation, and put quotes around a value that holds ": "`
	case strings.Contains(message, "UTF-8"), strings.Contains(message, "control characters"):
		message += ": save the file as UTF-8 text"
	case strings.Contains(message, "did not find expected key"), strings.Contains(message, "expected '-' indicator"):
		message += ": check the indentation from here on"
	}
	return line, message
}

// expansion measures a tree as if its aliases were written out, which also stops at one that contains itself.
type expansion struct{ values, bytes int }

// resolve puts what each alias stands for in its place.
func (e *expansion) resolve(n *yaml.Node, depth int) (line int, err error) {
	e.values++
	e.bytes += len(n.Value)
	switch {
	case depth > maxDepth:
		return n.Line, fmt.Errorf("nested more than %d deep, the limit for a plan", maxDepth)
	case e.values > maxValues || e.bytes > maxTextBytes:
		return n.Line, fmt.Errorf("over %d values or %d MiB with its aliases written out, the limit for a plan", maxValues, maxTextBytes>>20)
	}
	for i, child := range n.Content {
		if child.Kind == yaml.AliasNode {
			n.Content[i] = child.Alias
		}
		if line, err := e.resolve(n.Content[i], depth+1); err != nil {
			return line, err
		}
	}
	return 0, nil
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }
