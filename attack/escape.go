package attack

import (
	"encoding/json"
	"html"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// escape is where a value from a table lands. It is written so that the server reads it back unchanged.
type escape uint8

const (
	inText       escape = iota
	inHeader            // which has no escapes: [Data] refuses what would need one
	inURL               // or in a form
	inJSONString        // between quotes
	inJSON              // outside them
	inXML
)

func bodyEscape(contentType string) escape {
	media, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	switch media = strings.TrimSpace(media); {
	case strings.Contains(media, "json"):
		return inJSON
	case media == "application/x-www-form-urlencoded":
		return inURL
	case strings.HasSuffix(media, "xml"):
		return inXML
	}
	return inText
}

// findJSONStrings marks the blanks of a JSON body that stand between quotes.
func (t template) findJSONStrings() {
	var quoted, escaped bool
	for _, p := range t {
		for _, c := range p.text {
			if c == '"' && !escaped {
				quoted = !quoted
			}
			escaped = c == '\\' && !escaped
		}
		if quoted && p.then != nil && p.then.escape == inJSON {
			p.then.escape = inJSONString
		}
	}
}

func (e escape) appendTo(out []byte, value string) []byte {
	start := len(out)
	switch e {
	case inURL:
		// Only a form reads + as a space, and everything reads %20 as one.
		return append(out, strings.ReplaceAll(url.QueryEscape(value), "+", "%20")...)
	case inJSONString:
		out = gjson.AppendJSONString(out, value)
		return slices.Delete(out[:len(out)-1], start, start+1)
	case inJSON:
		if out = append(out, value...); json.Valid(out[start:]) {
			return out
		}
		return gjson.AppendJSONString(out[:start], value)
	case inXML:
		return append(out, strings.ReplaceAll(html.EscapeString(value), "\r", "&#13;")...) // a parser drops a bare CR
	}
	return append(out, value...)
}
