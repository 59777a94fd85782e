package requestfile

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	vegeta "github.com/tsenart/vegeta/v12/lib"
	"golang.org/x/net/http/httpguts"
)

const maxLine = 64 << 10 // outside a body

var (
	requestLine = regexp.MustCompile(`^[A-Za-z]+[\s\x{a0}]+[^\s:]`) // up to the first character of its URL
	version     = regexp.MustCompile(`\s+(?i:HTTP)/\d(?:\.\d)?$`)
	bareURL     = regexp.MustCompile(`^(?i:https?)://`)
	// Where a body may stand, words such as "query orders {" must not be taken for a request.
	surelyRequest = regexp.MustCompile(`^(?:(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)[\s\x{a0}]+\S+|[A-Za-z]+[\s\x{a0}]+(?:/|(?i:https?)://)\S*)(?:\s+(?i:HTTP)/\S+)?$`)
	// A URL without its scheme would pass for a header.
	hostAndPort = regexp.MustCompile(`^(?:localhost|[\w-]+\.[\w.-]+):\d+(?:[/?]|$)|^[\w-]+:\d+/`)
	// What an editor does with the reply: a script, a file to write, an earlier reply to compare.
	replyHandler = regexp.MustCompile(`^(?:> *\{%|> +\S+\.js$|>>!? +\S+$|<> +\S+$)`)
)

// httpReader reads vegeta's http format, bare URLs, and the .http files of editors.
// They are one grammar, in which a file for vegeta means what it does to vegeta.
type httpReader struct {
	*file
	variables variables
	editors   bool // it is an editor's file: {{name}} is filled in, and a body runs to the next ###

	open       *block // nil between requests
	afterBlank bool
	inScript   bool
}

// block is one request as it is written.
type block struct {
	vegeta.Target
	line    int
	hasBody bool   // from a file, or ended by a reply's handler
	parted  bool   // a ### has followed its head
	inline  []line // of a body written in place
}

func (f *file) readHTTP(text string) error {
	r := httpReader{file: f, variables: variables{}}
	r.editors = slices.Contains([]string{".http", ".rest"}, strings.ToLower(filepath.Ext(f.path)))
	f.reserve(text)
	for l := range lines(text) {
		name, _, defines := r.definition(l)
		if _, known := r.variables[name]; defines && !known { // a variable may be used above its definition
			if err := r.define(l); err != nil {
				return err
			}
		}
		r.editors = r.editors || defines || strings.HasPrefix(l.text, "###")
	}
	for l := range lines(text) {
		if err := r.read(l); err != nil {
			return err
		}
		r.afterBlank = l.text == "" || r.afterBlank && l.isComment()
	}
	return r.finish()
}

func (r *httpReader) read(l line) error {
	b := r.open
	_, _, defines := r.definition(l)
	switch {
	case strings.HasPrefix(l.text, "###") && (b == nil || b.inline != nil || r.afterBlank || b.hasBody):
		r.inScript = false
		return r.finish()
	case strings.HasPrefix(l.text, "###"): // to vegeta a comment, after which headers may go on
		b.parted = true
	case r.inScript:
		r.inScript = !strings.Contains(l.text, "%}")
	case b != nil && r.editors && replyHandler.MatchString(l.text):
		b.hasBody, r.inScript = true, strings.Contains(l.text, "{%") && !strings.Contains(l.text, "%}")
	case b != nil && !b.hasBody && b.inline != nil:
		return r.continueBody(l)
	case b != nil && !b.hasBody && r.afterBlank && !b.parted && !defines && r.beginsBody(l):
		b.inline = []line{l}
	case l.text == "" || l.isComment():
	case len(l.text) > maxLine:
		return r.errorf(l.number, "the line is over 64KiB, the limit for a URL or a header")
	case defines:
		if err := r.finish(); err != nil {
			return err
		}
		return r.define(l)
	default:
		return r.readHead(l)
	}
	return nil
}

// readHead reads a request's line, a header, or the name of a body's file.
func (r *httpReader) readHead(l line) error {
	b := r.open
	name, value, isHeader := strings.Cut(l.text, ":")
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	isHeader = isHeader && httpguts.ValidHeaderFieldName(name)
	inURL := b != nil && !r.afterBlank && !b.parted && !b.hasBody && b.Header == nil
	switch {
	case inURL && (l.text[0] == '?' || l.text[0] == '&' || l.text[0] == '/' && r.editors && l.whole[0] != '/'):
		b.URL += version.ReplaceAllString(l.text, "")
	case isHeader && strings.HasPrefix(l.text, name+"://"), l.text[0] == '/', strings.HasPrefix(l.text, "{{"):
		return r.begin(l, http.MethodGet, l.text)
	case !isHeader && requestLine.MatchString(l.text):
		end := strings.IndexFunc(l.text, unicode.IsSpace)
		return r.begin(l, l.text[:end], strings.TrimSpace(l.text[end:]))
	case b == nil:
		return r.errorf(l.number, "expected a request, such as GET http://127.0.0.1:8080/; a comment starts with #")
	case l.text[0] == '@' && b.hasBody:
		return r.errorf(l.number, "the request on line %d has a body already", b.line)
	case l.text[0] == '@':
		var err error
		b.Body, err = r.bodyFile(l.number, strings.TrimSpace(l.text[1:]))
		b.hasBody = true
		return err
	case !isHeader:
		return r.errorf(l.number, "expected a request (GET URL), a header (Name: value) or a body, which is @FILE or follows a Content-Type and a blank line")
	case r.afterBlank:
		return r.errorf(l.number, "a blank line ended the request on line %d: remove it if this is a header, or put a body in a file and write @FILE", b.line)
	case !strings.HasPrefix(l.text[len(name):], ": ") && hostAndPort.MatchString(l.text):
		return r.errorf(l.number, "a URL begins with http:// or https://, and a header has a space after its colon")
	default:
		return r.addHeader(l, name, value)
	}
	return nil
}

func (r *httpReader) begin(l line, method, url string) error {
	if err := r.finish(); err != nil {
		return err
	}
	if strings.ContainsAny(url, " \t") {
		url = version.ReplaceAllString(url, "")
	}
	r.open = &block{Target: vegeta.Target{Method: method, URL: url}, line: l.number}
	return nil
}

func (r *httpReader) addHeader(l line, name, value string) error {
	value, err := r.fill(l.number, value)
	if err != nil {
		return err
	}
	if value == "" && !r.editors || !httpguts.ValidHeaderFieldValue(value) {
		return r.errorf(l.number, "header %s needs a value, with no control characters", name)
	}
	// Editors encode a name and a password that are written out.
	if login, basic := strings.CutPrefix(value, "Basic "); basic && r.editors && strings.EqualFold(name, "Authorization") && strings.ContainsAny(strings.TrimSpace(login), ": ") {
		if login = strings.TrimSpace(login); !strings.Contains(login, ":") {
			login = strings.Replace(login, " ", ":", 1)
		}
		value = "Basic " + base64.StdEncoding.EncodeToString([]byte(login))
	}
	if r.open.Header == nil {
		r.open.Header = http.Header{}
	}
	r.open.Header[name] = append(r.open.Header[name], value)
	return nil
}

// finish adds the open request, if there is one.
func (r *httpReader) finish() (err error) {
	b := r.open
	if b == nil {
		return nil
	}
	if b.inline != nil {
		b.Body, err = r.inlineBody()
	}
	r.open = nil
	url, unfilled := r.fill(b.line, b.URL)
	if err = cmp.Or(unfilled, err); err != nil {
		return err
	}
	if origin, _ := cutOrigin(url); origin == "" && !strings.HasPrefix(url, "/") {
		return r.errorf(b.line, "expected a method and a valid URL, such as GET http://127.0.0.1:8080/a%%20b")
	}
	b.URL = url
	return r.add(b.line, b.Target)
}
