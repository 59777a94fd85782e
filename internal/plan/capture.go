package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
	"golang.org/x/net/http/httpguts"

	"github.com/overload/overload/attack"
)

// Capture names a value in the reply to a setup request.
type Capture struct {
	Name string

	from  string // field, header or cookie
	where string // its path or name
	line  int
}

type captureError struct {
	error
	line int
}

func (r *reader) capture(e entry) Capture {
	c := Capture{Name: e.name, line: e.key.Line}
	var f fields
	sound := true
	if e.value.Kind == yaml.MappingNode {
		f, sound = r.fields(e.value, "capture")
	}
	if len(f) != 1 && sound {
		r.problem(e.key, "say where the capture %s is, with one of {field: PATH}, {header: NAME} and {cookie: NAME}", e.name)
	}
	for from, n := range f {
		c.from, c.where = from, parsed(r, n, "", func(text string) (string, error) {
			if text == "" || from != "field" && !httpguts.ValidHeaderFieldName(text) {
				return "", fmt.Errorf("%.100q cannot name a %s", text, from)
			}
			if path, dollar := strings.CutPrefix(text, "$."); dollar {
				return "", fmt.Errorf("a path begins with its first key: write %.100s", path)
			}
			return text, nil
		})
	}
	return c
}

// Find gives the value, which is never empty. Its error quotes nothing of the reply.
func (c Capture) Find(reply attack.Reply) (string, error) {
	var value string
	var err error
	switch c.from {
	case "header":
		value = reply.Header.Get(c.where)
	case "cookie":
		// The last one counts, as in a browser: a login may clear a session and then set it.
		for _, cookie := range slices.Backward((&http.Response{Header: reply.Header}).Cookies()) {
			if cookie.Name == c.where {
				if value = cookie.Value; cookie.Quoted && value != "" {
					value = `"` + value + `"` // as a browser sends it back
				}
				break
			}
		}
	default:
		if body := withoutBOM(reply.Body); json.Valid(body) { // unlike gjson's test, this one limits nesting
			value = gjson.GetBytes(body, c.where).String()
		} else {
			err = errors.New("the reply is not JSON, so it has no field " + c.where)
		}
	}
	if value == "" && err == nil {
		err = fmt.Errorf("the reply has no %s %s, or an empty one", c.from, c.where)
	}
	if err != nil {
		return "", captureError{fmt.Errorf("capture %s: %w (its status was %s)", c.Name, err, reply.Cause), c.line}
	}
	return value, nil
}
