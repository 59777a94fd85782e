package requestfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/overload/overload/internal/suggest"
)

var keys = []string{"method", "url", "header", "body"}

// readJSON reads vegeta's JSON format. Its targeter drops some input without a word
// and knows no line numbers, so it is given one line at a time, once that is checked.
func (f *file) readJSON(text string) error {
	var tidy bytes.Buffer
	next := vegeta.NewJSONTargeter(&tidy, nil, nil)
	for l := range lines(text) {
		if l.text == "" || l.isComment() {
			continue
		}
		if err := checkObject(l.text); err != nil {
			return f.errorf(l.number, "%w", err)
		}
		tidy.WriteString(l.text + "\n")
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
	var object map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &object) != nil {
		return errors.New("expected one whole JSON object on each line, with no list around them and no comma after")
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if !slices.Contains(keys, key) {
			return suggest.Unknown("key", key, keys)
		}
	}
	if err := checkRepeats([]byte(text)); err != nil {
		return err
	}
	if header := object["header"]; header != nil {
		if json.Unmarshal(header, new(map[string][]string)) != nil {
			return errors.New(`"header" gives each name a list of strings, as in {"Accept": ["text/plain"]}`)
		}
		if err := checkRepeats(header); err != nil {
			return err
		}
	}
	if body := object["body"]; body != nil && (strings.HasPrefix(string(body), "[") || json.Unmarshal(body, new([]byte)) != nil) {
		return errors.New(`"body" must be a string in base64`)
	}
	return nil
}

// checkRepeats refuses a key given twice in a valid object, where the last would silently win.
func checkRepeats(object []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(object))
	seen := map[json.Token]bool{}
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		var key json.Token
		if key, err = decoder.Token(); seen[key] {
			return fmt.Errorf("key %q is given twice", key)
		}
		seen[key] = true
		if err == nil {
			err = decoder.Decode(new(json.RawMessage))
		}
	}
	return err
}
