package requestfile

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unsafe"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/internal/textfile"
	"github.com/overload/overload/internal/units"
)

var harStart = regexp.MustCompile(`^\s*\{\s*"log"\s*:`)

// har is the part of an HTTP Archive, version 1.2, that says what was sent.
type har struct {
	Pages   []struct{ ID, Title string }
	Entries []struct {
		Pageref string
		Request harRequest
	}
}

type harRequest struct {
	Method, URL      string
	Headers, Cookies []harPair
	PostData         struct {
		MimeType, Text, Encoding string
		Params                   []harPair
	}
}

type harPair struct{ Name, Value string }

// connectionHeaders belong to the connection that was recorded, and not to the request.
var connectionHeaders = []string{"host", "content-length", "transfer-encoding", "connection", "keep-alive", "proxy-connection", "proxy-authorization", "te", "upgrade"}

// readHAR keeps the requests to one server. The others in a recording are not the user's to load.
func (f *file) readHAR(text string) error {
	var archive struct{ Log har }
	if err := json.Unmarshal(unsafe.Slice(unsafe.StringData(text), len(text)), &archive); err != nil {
		offset := int64(len(text))
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			offset = syntax.Offset
		} else if kind, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			offset = kind.Offset
		}
		return f.errorf(1+strings.Count(text[:offset], "\n"), "this is not a whole HAR file: export it again")
	}
	page := archive.Log.firstPage()
	kept := server(f.origin)
	switch {
	case page == "":
		return nil
	case f.origin == "":
		return f.errorf(0, "a recording also has requests to third parties, so it needs a target, whose own are kept: its first page is on %s", page)
	case f.Rehost:
		kept = page
	}
	for i, entry := range archive.Log.Entries {
		if server(entry.Request.URL) != kept || entry.Request.upgrades() {
			continue
		}
		target, err := entry.Request.target()
		for name := range f.Header {
			dropHeader(target.Header, name) // the recording's login has probably run out
		}
		if err == nil {
			err = f.add(0, target)
		}
		if placed, ok := errors.AsType[*textfile.Error](err); ok {
			err = placed.Err
		}
		if err != nil {
			return f.errorf(0, "entry %d: %w", i+1, err)
		}
	}
	all := int64(len(archive.Log.Entries))
	if len(f.Targets) == 0 {
		return f.errorf(0, "none of its %s requests went to the target: set rehost (--rehost) to send those for %s there", units.Count(all), page)
	}
	if left := all - int64(len(f.Targets)); left > 0 {
		f.Note = fmt.Sprintf("%s: left out %s of %s entries, which are not HTTP requests to %s", f.path, units.Count(left), units.Count(all), kept)
	}
	return nil
}

// firstPage gives the server of the page that the recording began on, or "" if it has no HTTP request.
func (h har) firstPage() string {
	var first, ofPage string
	for _, entry := range h.Entries {
		at := server(entry.Request.URL)
		if first = cmp.Or(first, at); len(h.Pages) == 0 || at == "" {
			continue
		}
		if at == server(h.Pages[0].Title) { // where Chrome writes the page's URL
			return at
		}
		if entry.Pageref == h.Pages[0].ID {
			ofPage = cmp.Or(ofPage, at)
		}
	}
	return cmp.Or(ofPage, first)
}

// server gives the scheme, host and port of an HTTP URL in one spelling, or "" for any other URL.
func server(text string) string {
	origin, _ := cutOrigin(text)
	u, err := url.Parse(strings.ToLower(origin))
	if err != nil || !bareURL.MatchString(origin) {
		return ""
	}
	usual := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), usual)), ":"+usual)
}

// upgrades finds the start of a WebSocket, which Firefox records with an http URL.
func (r harRequest) upgrades() bool {
	return slices.ContainsFunc(r.Headers, func(h harPair) bool {
		return strings.EqualFold(h.Name, "Upgrade") && strings.EqualFold(h.Value, "websocket")
	})
}

// target gives the request as it was sent: a ${seq} in a recording is only text.
func (r harRequest) target() (vegeta.Target, error) {
	header := http.Header{}
	for _, h := range r.Headers {
		if !strings.HasPrefix(h.Name, ":") && !slices.Contains(connectionHeaders, strings.ToLower(h.Name)) {
			header[h.Name] = append(header[h.Name], attack.Literal(h.Value))
		}
	}
	for name, values := range header {
		if strings.EqualFold(name, "Cookie") { // HTTP/2 sends each cookie by itself
			header[name] = []string{strings.Join(values, "; ")}
		}
	}
	asText := func(text string) string { return text }
	if _, sent := headerValue(header, "Cookie"); !sent && len(r.Cookies) > 0 {
		header["Cookie"] = []string{attack.Literal(joinPairs(r.Cookies, "; ", asText))}
	}
	if _, sent := headerValue(header, "Content-Type"); !sent && r.PostData.MimeType != "" {
		header["Content-Type"] = []string{r.PostData.MimeType}
	}
	target := vegeta.Target{Method: cmp.Or(r.Method, http.MethodGet), URL: attack.Literal(r.URL), Header: header}
	body, err := r.body()
	if body != "" {
		target.Body = []byte(attack.Literal(body))
	}
	return target, err
}

func (r harRequest) body() (string, error) {
	switch data := r.PostData; {
	case data.Encoding == "base64":
		body, err := base64.StdEncoding.DecodeString(data.Text)
		return string(body), err
	case data.Text != "" || len(data.Params) == 0:
		return data.Text, nil
	case strings.Contains(data.MimeType, "x-www-form-urlencoded"):
		return joinPairs(data.Params, "&", url.QueryEscape), nil
	}
	return "", errors.New("its body was not recorded, only the names of its parts: remove the entry")
}

func joinPairs(pairs []harPair, between string, escape func(string) string) string {
	var parts []string
	for _, pair := range pairs {
		parts = append(parts, escape(pair.Name)+"="+escape(pair.Value))
	}
	return strings.Join(parts, between)
}
