package attack

import (
	"bufio"
	"bytes"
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

var errStarved = errors.New("the rest of the reply has not been read")

// parser reads one HTTP/1.1 reply. A connection borrows it only once the reply has begun.
type parser struct {
	space  [bufferSize]byte
	begun  []byte // the start of the reply, in space
	feed   feed
	reader *bufio.Reader
	header fasthttp.ResponseHeader
	body   body
	last   parsed
}

// parsed is a reply that came in one read, and what was made of it.
type parsed struct {
	to       *message
	bytes    []byte
	result   result
	reusable bool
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
	p.header.SetNoDefaultContentType(true)
	return p
}}

func newParser() *parser { return parsers.Get().(*parser) }

func (p *parser) release() {
	p.feed, p.body.kept = feed{}, nil
	parsers.Put(p)
}

// parseWhole reads a reply from p.begun alone. If that is not all of it, parse can start over.
//
// The replies that come fastest, such as rejections, are mostly the same bytes as the one before, and so mean the same.
func (p *parser) parseWhole(m *message, rejections *Rejections) (r result, reusable, whole bool) {
	if p.last.to != m || !bytes.Equal(p.last.bytes, p.begun) {
		if r, reusable = p.parse(m, nil, rejections); p.starved() {
			return r, false, false
		}
		p.last = parsed{m, append(p.last.bytes[:0], p.begun...), r, reusable}
	}
	return p.last.result, p.last.reusable, true
}

func (p *parser) starved() bool { return p.feed.err != nil && errors.Is(p.feed.err, errStarved) }

// parse reads the reply to m from p.begun and then from rest, which may be nil.
func (p *parser) parse(m *message, rest io.Reader, rejections *Rejections) (r result, reusable bool) {
	p.feed = feed{start: p.begun, rest: rest}
	p.reader.Reset(&p.feed)
	p.body.size = 0
	in, err := p.readHeader()
	status := 0
	if err == nil {
		status = p.header.StatusCode()
		p.body.begin(m.request, p)
		err = p.readBody(in, m.method, status)
	}
	switch {
	case err == nil:
		r = m.request.classify(status, p, &p.body, rejections)
		reusable = !m.closes && !p.header.ConnectionClose() && status != http.StatusSwitchingProtocols &&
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
func (p *parser) readHeader() (*bufio.Reader, error) {
	for in := p.reader; ; {
		err := p.header.Read(in)
		if err != nil {
			if in.Buffered() < in.Size() || in.Size() >= maxHeaderSize {
				return nil, err
			}
			in = bufio.NewReaderSize(in, 4*in.Size()) // nothing was consumed, so the larger one starts over
			continue
		}
		if status := p.header.StatusCode(); status/100 != 1 || status == http.StatusSwitchingProtocols {
			return in, nil
		}
	}
}

func (p *parser) readBody(in *bufio.Reader, method string, status int) error {
	const chunked = -1 // as fasthttp gives it
	switch length := p.header.ContentLength(); {
	case method == http.MethodHead, status < http.StatusOK, status == http.StatusNoContent, status == http.StatusNotModified:
		return nil
	case length >= 0:
		return p.body.read(in, int64(length))
	case length == chunked:
		if err := p.body.readAll(httputil.NewChunkedReader(in)); err != nil {
			return err
		}
		return skipTrailer(in)
	}
	return p.body.readAll(in)
}

func skipTrailer(in *bufio.Reader) error {
	for continued := false; ; {
		line, more, err := in.ReadLine()
		if err != nil || len(line) == 0 && !continued {
			return err
		}
		continued = more
	}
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
