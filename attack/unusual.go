package attack

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"net/http"
	"slices"
)

var errNotHTTP = errors.New("the reply is not HTTP")

// peekHead waits for a whole header, and consumes nothing. It returns the reader that now holds it, which may be a larger one,
// and whether a line ends without a CR.
func peekHead(in *bufio.Reader) (_ *bufio.Reader, bareLF bool, _ error) {
	const version = "HTTP/"
	for searched := 0; ; {
		if in.Buffered() == in.Size() && searched > 0 {
			if in.Size() >= maxHeaderSize {
				return nil, false, bufio.ErrBufferFull
			}
			in = bufio.NewReaderSize(in, 4*in.Size())
		}
		if _, err := in.Peek(searched + 1); err != nil {
			return nil, false, err
		}
		have, _ := in.Peek(in.Buffered())
		text := bytes.TrimLeft(have, "\r\n")
		if n := min(len(text), len(version)); string(text[:n]) != version[:n] {
			return nil, false, errNotHTTP
		}
		for at := max(searched-len("\n\r"), len(have)-len(text)); ; {
			i := bytes.IndexByte(have[at:], '\n')
			if i < 0 {
				break
			}
			at += i + 1
			bareLF = bareLF || have[at-2] != '\r'
			switch rest := have[at:]; {
			case len(rest) > 0 && rest[0] == '\n':
				return in, true, nil
			case len(rest) > 1 && rest[0] == '\r' && rest[1] == '\n':
				return in, bareLF, nil
			}
		}
		searched = len(have)
	}
}

// unusual is a reply that fasthttp refuses and net/http takes, as most clients do.
type unusual struct{ *http.Response }

func (u unusual) has(name, value string) bool {
	return slices.ContainsFunc(u.values(name), func(got string) bool { return got != "" && (value == "" || got == value) })
}

func (u unusual) values(name string) []string { return u.Header.Values(name) }

func (u unusual) copy() http.Header { return u.Header }

func (u unusual) grpcStatus() string {
	return cmp.Or(u.Trailer.Get(grpcStatus), u.Header.Get(grpcStatus))
}
