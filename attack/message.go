package attack

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	vegeta "github.com/tsenart/vegeta/v12/lib"
	"golang.org/x/net/http/httpguts"
)

// A body up to this size is copied behind its head, to go out in one write.
const smallBody = 8 << 10

// message is one target, made ready to send.
type message struct {
	request *request
	origin  *origin
	method  string
	url     template // for observers
	path    template
	host    template
	fields  []field // all but Host and Content-Length
	body    template
	closes  bool     // it asks the server to close the connection
	reads   bool     // from [Data]
	tables  []*table // that it takes a row of

	framed  bool    // its reply is gRPC's, however it was written
	rpc     *method // of a grpc:// URL, once it is known
	streams bool    // the events of its reply are timed

	head  template // in HTTP/1.1, up to where Content-Length goes
	whole []byte   // all of it in HTTP/1.1, if it is small and has no blanks
}

type field struct {
	name  string
	value template
}

// newMessage finds all that can be wrong with a target. An HTTP/1.1 message still needs [message.prepare].
func newMessage(r *request, target vegeta.Target, c Config, origins map[originKey]*origin) (*message, error) {
	where, err := locate(target.URL)
	if err != nil {
		return nil, err
	}
	if origins[where.originKey] == nil {
		origins[where.originKey] = &origin{originKey: where.originKey}
	}
	m := &message{
		request: r,
		origin:  origins[where.originKey],
		method:  cmp.Or(target.Method, http.MethodGet),
		host:    plain(where.authority),
	}
	if !httpguts.ValidHeaderFieldName(m.method) {
		return nil, fmt.Errorf("%q is not a method, such as GET or POST", m.method)
	}
	if m.path, err = m.parse([]byte(where.path), inURL); err != nil {
		return nil, err
	}
	m.url = join(plain(where.scheme+"://"), m.host, m.path.withoutSecrets())
	if err := m.addHeader(target.Header, c); err != nil {
		return nil, err
	}
	if m.streams = r.Stream != ""; m.streams && m.asksForCompression() {
		return nil, errors.New("the events of a compressed stream cannot be timed: remove the header Accept-Encoding")
	}
	if where.grpc() {
		if err := m.asCall(cmp.Or(r.Timeout, c.Timeout, DefaultTimeout)); err != nil {
			return nil, err
		}
	}
	if err := m.addBody(target.Body); err != nil {
		return nil, err
	}
	m.addDefault("User-Agent", plain("overload"))
	if where.user != nil {
		password, _ := where.user.Password()
		m.addDefault("Authorization", plain("Basic "+base64.StdEncoding.EncodeToString([]byte(where.user.Username()+":"+password))))
	}
	for _, name := range c.Correlate {
		m.addDefault(name, template{{then: idBlank}, {}})
	}
	if r.ownConn {
		m.closes = true
		m.addDefault("Connection", plain("close"))
	}
	switch {
	case !where.multiplexed(c):
		return m, nil
	case r.ownConn:
		return nil, errSharedConnections
	}
	m.prepareHTTP2()
	if !where.grpc() || !c.Proto.given() {
		return m, nil
	}
	rpc, err := findMethod(m.methodName(), c.Proto.Files...)
	if err != nil {
		return nil, err
	}
	return m, m.bind(rpc)
}

func (m *message) asksForCompression() bool {
	at := m.fieldIndex("Accept-Encoding")
	return at >= 0 && len(codings([]string{string(m.fields[at].value[0].text)})) > 0
}

// framing reports whether a header decides where a message goes or ends.
func framing(name string) bool {
	return slices.ContainsFunc([]string{"host", "content-length", "transfer-encoding", "connection"}, func(own string) bool { return strings.EqualFold(own, name) })
}

// addHeader keeps the letter case of names, and keeps values out of its errors.
func (m *message) addHeader(header http.Header, c Config) error {
	hosts := 0
	for _, name := range slices.Sorted(maps.Keys(header)) {
		if !httpguts.ValidHeaderFieldName(name) {
			return fmt.Errorf("%q is not a header name, such as Content-Type", name)
		}
		is := func(other string) bool { return strings.EqualFold(name, other) }
		for _, text := range header[name] {
			text = strings.Trim(text, " \t")
			value, err := m.headerValue(name, text)
			switch {
			case err != nil:
				return err
			case is("Transfer-Encoding"):
				return errors.New("a body goes out with its length: remove the header Transfer-Encoding")
			case m.origin.multiplexed(c) && (is("Connection") || is("Upgrade")):
				return fmt.Errorf("HTTP/2 has no header %s: remove it", name)
			case is("Host"):
				if hosts++; hosts > 1 || !httpguts.ValidHostHeader(anyMark.ReplaceAllString(text, "0")) {
					return errors.New("header Host must be given once, as a host with or without a port")
				}
				m.host = value
			case is("Content-Length"), slices.ContainsFunc(c.Correlate, is): // ours to write
			default:
				m.closes = m.closes || is("Connection") && httpguts.HeaderValuesContainsToken([]string{text}, "close")
				m.fields = append(m.fields, field{name, value})
			}
		}
	}
	return nil
}

// headerValue reads a long value once, however many targets have it.
func (m *message) headerValue(name, text string) (template, error) {
	shared := m.request.targets.values
	if value, ok := shared[text]; ok {
		return value, nil
	}
	value, err := m.parse([]byte(text), inHeader)
	if err == nil && !httpguts.ValidHeaderFieldValue(text) {
		err = fmt.Errorf("header %s contains a line break or another control character", name)
	}
	if err == nil && len(value) == 1 && len(text) > longValue && len(shared) < maxRemembered {
		shared[text] = value
	}
	return value, err
}

// addBody comes after addHeader: the Content-Type says how values are escaped.
func (m *message) addBody(text []byte) (err error) {
	how := inText
	if at := m.fieldIndex("Content-Type"); at >= 0 {
		how = bodyEscape(string(m.fields[at].value[0].text))
	}
	if m.origin.grpc() {
		how = inJSON
	}
	if m.body, err = m.parse(text, how); how == inJSON && len(m.body) > 1 {
		m.body.findJSONStrings()
	}
	return err
}

func (m *message) fieldIndex(name string) int {
	return slices.IndexFunc(m.fields, func(f field) bool { return strings.EqualFold(f.name, name) })
}

func (m *message) addDefault(name string, value template) {
	if m.fieldIndex(name) < 0 {
		m.fields = append(m.fields, field{name, value})
	}
}

// prepareHTTP2 has names in lower case, and leaves out those that concern an HTTP/1.1 connection.
func (m *message) prepareHTTP2() {
	for i, f := range m.fields {
		m.fields[i].name = strings.ToLower(f.name)
	}
	m.fields = slices.DeleteFunc(m.fields, func(f field) bool { return f.name == "keep-alive" || f.name == "proxy-connection" })
	at := m.fieldIndex("Content-Type")
	m.framed = at >= 0 && isGRPC(m.fields[at].value)
}

func (m *message) statesLength(size int) bool {
	return size > 0 || m.method == http.MethodPost || m.method == http.MethodPut || m.method == http.MethodPatch
}

// prepare does once what need not be done for each request.
func (m *message) prepare() {
	parts := []template{plain(m.method + " "), m.path, plain(" HTTP/1.1\r\nHost: "), m.host}
	for _, f := range m.fields {
		parts = append(parts, plain("\r\n"+f.name+": "), f.value)
	}
	m.head = join(append(parts, plain("\r\n"))...)
	_, fixedHead := m.head.fixed()
	if body, fixed := m.body.fixed(); fixed && fixedHead && len(body) <= smallBody {
		m.whole, _ = m.appendTo(nil, values{})
	}
}

// appendTo writes the message in HTTP/1.1. A large body comes back apart, so that it is never copied.
func (m *message) appendTo(out []byte, v values) (start, rest []byte) {
	m.lockData()
	defer m.unlockData()
	out = m.head.appendTo(out, v)
	head := len(out)
	if body, fixed := m.body.fixed(); fixed && len(body) > smallBody {
		rest = body
	} else {
		out = m.body.appendTo(out, v)
	}
	// The length goes in last, so that the body is filled in only once.
	end := make([]byte, 0, 48)
	if size := len(out) - head + len(rest); m.statesLength(size) {
		end = append(strconv.AppendInt(append(end, "Content-Length: "...), int64(size), 10), "\r\n"...)
	}
	return slices.Insert(out, head, append(end, "\r\n"...)...), rest
}

// lockData keeps the values that the message reads as they are, until unlockData.
func (m *message) lockData() {
	if m.reads {
		m.request.data.mu.RLock()
	}
}

func (m *message) unlockData() {
	if m.reads {
		m.request.data.mu.RUnlock()
	}
}
