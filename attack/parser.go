package attack

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"

	"github.com/valyala/fasthttp"

	"github.com/overload/overload/history"
)

const (
	bufferSize    = 4 << 10
	maxHeaderSize = 1 << 20
)

var grpcStatusKey = []byte(http.CanonicalHeaderKey(grpcStatus))

var errStarved = errors.New("the rest of the reply has not been read")

// parser reads one HTTP/1.1 reply. A connection borrows it only once the reply has begun.
type parser struct {
	space   [bufferSize]byte
	begun   []byte // the start of the reply, in space
	feed    feed
	reader  *bufio.Reader
	header  fasthttp.ResponseHeader
	trailer string // its grpc-status
	body    body
}

// feed gives the start of a reply and then the rest. It keeps the error that
// ended it, which tells a connection that broke from a reply that makes no sense.
type feed struct {
	start []byte
	rest  io.Reader
	err   error
}

func (f *feed) Read(p []byte) (n int, err error) {
	switch {
	case len(f.start) > 0:
		n = copy(p, f.start)
		f.start = f.start[n:]
	case f.err != nil:
		err = f.err
	case f.rest == nil:
		err = errStarved
	default:
		n, err = f.rest.Read(p)
	}
	if err != nil {
		f.err = err
	}
	return n, err
}

var parsers = sync.Pool{New: func() any {
	p := &parser{}
	p.reader = bufio.NewReaderSize(&p.feed, bufferSize)
	p.body.small = make([]byte, bufferSize/2)
	p.header.SetNoDefaultContentType(true)
	return p
}}

func newParser() *parser { return parsers.Get().(*parser) }

func (p *parser) release() {
	p.feed, p.body.kept, p.body.saw = feed{}, nil, nil
	parsers.Put(p)
}

// starved reports whether a parse with no rest needed one. It can then start over.
func (p *parser) starved() bool { return p.feed.err != nil && errors.Is(p.feed.err, errStarved) }

// parse reads the reply to m from p.begun and then from rest, which may be nil.
func (p *parser) parse(m *message, rest io.Reader, rejections *Rejections) (r result, reusable bool) {
	p.feed = feed{start: p.begun, rest: rest}
	p.reader.Reset(&p.feed)
	p.body.size, p.trailer = 0, ""
	in, other, err := p.readHeader(m.method)
	var h header = p
	status, closes := 0, false
	switch {
	case other.Response != nil:
		h, status, closes = other, other.StatusCode, other.Close
		p.body.begin(m, h)
		err = p.body.readAll(other.Body)
	case err == nil:
		status, closes = p.header.StatusCode(), p.header.ConnectionClose()
		p.body.begin(m, h)
		err = p.readBody(in, m.method, status)
	}
	switch {
	case err == nil:
		if p.body.saw != nil {
			p.body.saw(p.body.scanner.end())
		}
		r = m.classify(status, h, &p.body, rejections)
		reusable = !m.closes && !closes && status != http.StatusSwitchingProtocols &&
			p.feed.err == nil && in.Buffered()+p.reader.Buffered()+len(p.feed.start) == 0
	case p.starved():
	case p.feed.err != nil:
		r = failure(stageResponse, p.feed.err)
	default:
		r = result{outcome: history.Failed, cause: causeMalformed}
	}
	r.status, r.bytes = status, p.body.size
	return r, reusable
}

// readHeader passes over interim replies, and returns the reader that the body is in.
// The header is in p.header unless it is an unusual one.
func (p *parser) readHeader(method string) (*bufio.Reader, unusual, error) {
	for in := p.reader; ; {
		var bareLF bool
		var err error
		if in, bareLF, err = peekHead(in); err != nil {
			return nil, unusual{}, err
		}
		var other unusual
		var status int
		if !bareLF && p.header.Read(in) == nil { // which consumes nothing if it fails
			status = p.header.StatusCode()
		} else if other.Response, err = http.ReadResponse(in, &http.Request{Method: method}); err == nil { //nolint:bodyclose // it holds nothing of its own
			status = other.StatusCode
		}
		if err != nil || status/100 != 1 || status == http.StatusSwitchingProtocols {
			return in, other, err
		}
	}
}

func hasBody(method string, status int) bool {
	return method != http.MethodHead && status >= http.StatusOK && status != http.StatusNoContent && status != http.StatusNotModified
}

func (p *parser) readBody(in *bufio.Reader, method string, status int) error {
	const chunked = -1 // as fasthttp gives it
	switch length := p.header.ContentLength(); {
	case !hasBody(method, status):
		return nil
	case length >= 0:
		return p.body.read(in, int64(length))
	case length == chunked:
		if err := p.body.readAll(httputil.NewChunkedReader(in)); err != nil {
			return err
		}
		return p.readTrailer(in)
	}
	return p.body.readAll(in)
}

func (p *parser) readTrailer(in *bufio.Reader) error {
	for continued := false; ; {
		line, more, err := in.ReadLine()
		if err != nil || len(line) == 0 && !continued {
			return err
		}
		if name, value, _ := bytes.Cut(line, []byte(":")); !continued && bytes.EqualFold(name, []byte(grpcStatus)) {
			p.trailer = string(bytes.TrimSpace(value))
		}
		continued = more
	}
}

func (p *parser) grpcStatus() string {
	return cmp.Or(p.trailer, string(p.header.PeekCanonical(grpcStatusKey)))
}

func (p *parser) has(name, value string) bool {
	for _, got := range p.header.PeekAll(name) {
		// fasthttp gives an empty value for some well-known headers that are absent.
		if len(got) > 0 && (value == "" || strings.TrimSpace(string(got)) == value) {
			return true
		}
	}
	return false
}

func (p *parser) values(name string) (all []string) {
	for _, got := range p.header.PeekAll(name) {
		if len(got) > 0 {
			all = append(all, string(got))
		}
	}
	return all
}

func (p *parser) copy() http.Header {
	h := http.Header{}
	for name, value := range p.header.All() {
		h.Add(string(name), string(value))
	}
	return h
}

func (b *body) readAll(in io.Reader) error {
	if err := b.read(in, math.MaxInt64); err != io.EOF { //nolint:errorlint // a reader's own EOF is never wrapped
		return err
	}
	return nil
}
