package requestfile

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

var (
	included   = regexp.MustCompile(`^<(@?)\s+([^<>]+)$`)
	headerLine = regexp.MustCompile(`^[\w-]+\s*:`)
)

func (r *httpReader) contentType() string {
	value, own := headerValue(r.open.Header, "Content-Type")
	if !own {
		value, _ = headerValue(r.Header, "Content-Type")
	}
	return strings.ToLower(value)
}

// isRemark tells a comment beside a body from the # of Markdown or the // of a script.
func (r *httpReader) isRemark(l line) bool {
	return l.isComment() && (!r.editors || !strings.HasPrefix(r.contentType(), "text/"))
}

// beginsBody tells whether a line that follows a request's blank line is its body.
func (r *httpReader) beginsBody(l line) bool {
	_, typed := headerValue(r.open.Header, "Content-Type")
	posts := slices.Contains([]string{"POST", "PUT", "PATCH"}, strings.ToUpper(r.open.Method))
	switch {
	case l.text == "" || r.isRemark(l) || l.text[0] == '@' || surelyRequest.MatchString(l.text):
		return false
	case bareURL.MatchString(l.text) || l.text[0] == '/':
		return r.editors && posts && strings.HasPrefix(r.contentType(), "text/")
	case strings.HasPrefix(l.text, "{{"):
		return typed || posts
	case headerLine.MatchString(l.text): // more likely a header after a stray blank line
		return r.editors && typed && !strings.Contains(r.contentType(), "json")
	case strings.ContainsAny(l.text[:1], "{[<"):
		return r.editors || typed || posts
	}
	return typed || r.editors && posts
}

func (r *httpReader) continueBody(l line) error {
	_, _, defines := r.definition(l)
	switch {
	case strings.HasPrefix(r.contentType(), "multipart/"): // whose parts may be requests
	case r.editors && surelyRequest.MatchString(l.text):
		return r.errorf(l.number, "this looks like a request, and stands in the body of the one on line %d: write ### above it, or put that body in a file", r.open.line)
	case surelyRequest.MatchString(l.text), defines && r.afterBlank, !r.editors && (bareURL.MatchString(l.text) || strings.HasPrefix(l.text, "/") && !l.isComment()):
		if err := r.finish(); err != nil {
			return err
		}
		return r.read(l)
	}
	r.open.inline = append(r.open.inline, l)
	return nil
}

// inlineBody joins the lines of the open request's body. Their ends depend on its type, and not on how the file was saved.
func (r *httpReader) inlineBody() ([]byte, error) {
	written := r.open.inline
	for last := len(written) - 1; written[last].text == "" || r.isRemark(written[last]); last-- {
		written = written[:last]
	}
	form, multipart := strings.Contains(r.contentType(), "x-www-form-urlencoded"), strings.HasPrefix(r.contentType(), "multipart/")
	var parts [][]byte
	for i, l := range written {
		switch {
		case form || len(written) == 1:
			l.whole = l.text
		case i == len(written)-1 || strings.Contains(r.contentType(), "json"):
			l.whole = strings.TrimRight(l.whole, " \t")
		}
		part, err := r.bodyLine(l)
		if err != nil || len(written) == 1 {
			return part, err
		}
		if err := r.grow(l.number, max(len(part)-len(l.whole), 0)); err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	switch {
	case form:
		return bytes.Join(parts, nil), nil
	case multipart:
		return bytes.Join(append(parts, nil), []byte("\r\n")), nil
	}
	return bytes.Join(parts, []byte("\n")), nil
}

// bodyLine gives a line with its variables filled in, or the file that it names: as it is after <, and filled in after <@.
func (r *httpReader) bodyLine(l line) ([]byte, error) {
	match := included.FindStringSubmatch(l.text)
	if match == nil {
		text, err := r.fill(l.number, l.whole)
		return []byte(text), err
	}
	name, err := r.fill(l.number, match[2])
	if err != nil {
		return nil, err
	}
	body, err := r.bodyFile(l.number, name)
	if err != nil || match[1] == "" {
		return body, err
	}
	text, err := r.fill(l.number, string(body))
	if err == nil {
		err = r.grow(l.number, len(body))
	}
	return []byte(text), err
}
