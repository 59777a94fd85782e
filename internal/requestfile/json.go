package requestfile

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/overload/overload/internal/suggest"
)

var keys = []string{"method", "url", "header", "body"}

// readJSON reads vegeta's JSON format. Its targeter drops some input without a word
// and knows no line numbers, so it is given one line at a time, once that is checked.
func (f *file) readJSON(text string) error {
	var tidy bytes.Buffer
	next := vegeta.NewJSONTargeter(&tidy, nil, nil)
	f.reserve(text)
	for l := range lines(text) {
		if l.text == "" || l.isComment() {
			continue
		}
		if err := checkObject(l.text); err != nil {
			return f.errorf(l.number, "%w", err)
		}
		tidy.WriteString(l.text)
		tidy.WriteByte('\n')
		var target vegeta.Target
		switch err := next(&target); {
		case errors.Is(err, vegeta.ErrNoMethod), errors.Is(err, vegeta.ErrNoURL):
			return f.errorf(l.number, `a request needs both "method" and "url"`)
		case err != nil: // its text quotes the line, which may hold a secret
			return f.errorf(l.number, `expected {"method": "POST", "url": "http://…", "header": {"Name": ["value"]}, "body": "BASE64"}`)
		}
		if err := f.add(l.number, target); err != nil {
			return err
		}
	}
	return nil
}

// checkObject finds what vegeta would pass over, or explain badly.
func checkObject(text string) error {
	object := gjson.Parse(text)
	if !gjson.Valid(text) || !object.IsObject() {
		return errors.New("expected one whole JSON object on each line, with no list around them and no comma after")
	}
	return eachOnce(object, func(key string, value gjson.Result) error {
		switch {
		case !slices.Contains(keys, key):
			return suggest.Unknown("key", key, keys)
		case value.Type == gjson.Null:
		case key == "header" && !value.IsObject():
			return errHeader
		case key == "header":
			return eachOnce(value, checkHeader)
		case key == "body":
			if _, err := base64.StdEncoding.DecodeString(value.Str); err != nil || value.Type != gjson.String {
				return errors.New(`"body" must be a string in base64`)
			}
		}
		return nil
	})
}

var errHeader = errors.New(`"header" gives each name a list of strings, as in {"Accept": ["text/plain"]}`)

func checkHeader(_ string, values gjson.Result) error {
	if values.Type == gjson.Null {
		return nil
	}
	if !values.IsArray() {
		return errHeader
	}
	for _, value := range values.ForEach {
		if value.Type != gjson.String {
			return errHeader
		}
	}
	return nil
}

// eachOnce refuses a key given twice, where the last would silently win.
func eachOnce(object gjson.Result, check func(key string, value gjson.Result) error) error {
	seen := map[string]bool{}
	for key, value := range object.ForEach {
		if seen[key.Str] {
			return fmt.Errorf("key %q is given twice", key.Str)
		}
		seen[key.Str] = true
		if err := check(key.Str, value); err != nil {
			return err
		}
	}
	return nil
}
