package attack

import (
	"bytes"
	"io"
	"sync"
)

const largeBuffer = 64 << 10

var largeBuffers = sync.Pool{New: func() any { return new([largeBuffer]byte) }}

// body counts and searches a reply's body as it passes, and keeps it only if it is needed whole.
type body struct {
	size    int64
	needles [matches][]byte
	found   [matches]bool
	codings []string // that must be undone before a search
	keeps   bool
	kept    []byte
	tail    []byte // the last bytes, in which a match may have begun
	scanner scanner

	// Of HTTP/1.1, which is read and not handed over in frames.
	small []byte
	saw   func(events int) // nil unless they are timed
}

// begin is called once the header is in.
func (b *body) begin(m *message, h header) {
	r := m.request
	if b.scanner = (scanner{kind: r.Stream}); m.framed {
		b.scanner.kind = grpcMessages
	}
	b.size, b.needles, b.found, b.tail, b.codings, b.kept = 0, r.needles, [matches]bool{}, b.tail[:0], nil, nil
	if r.keepsReply || r.searchesBody() || r.Stream != "" {
		b.codings = codings(h.values("Content-Encoding"))
	}
	b.keeps = r.keepsReply || len(b.codings) > 0
	if len(b.codings) > 0 && !m.framed {
		b.scanner.kind = "" // its events cannot be seen as they come
	}
}

// end searches a body that was kept, and returns it, or else the cause why it cannot be read.
func (b *body) end() (plain []byte, cause string) {
	switch {
	case !b.keeps:
		return nil, ""
	case b.size > maxKeptBody:
		return nil, causeTooLarge
	}
	plain, cause = decode(b.kept, b.codings)
	b.kept = nil
	b.look(plain)
	return plain, cause
}

// read takes length bytes, or returns the error that came first.
func (b *body) read(in io.Reader, length int64) error {
	buffer := b.small
	var large *[largeBuffer]byte
	var err error
	for b.size < length && err == nil {
		// Only a body that has proved long gets a large buffer: many that trickle would hold much memory.
		if large == nil && b.size >= largeBuffer/4 {
			large = largeBuffers.Get().(*[largeBuffer]byte)
			buffer = large[:]
		}
		var n int
		n, err = in.Read(buffer[:min(int64(len(buffer)), length-b.size)])
		if events := b.write(buffer[:n]); events > 0 && b.saw != nil {
			b.saw(events)
		}
	}
	if large != nil {
		largeBuffers.Put(large)
	}
	if b.size == length {
		return nil
	}
	return err
}

// write takes the next part, and returns the number of events that end in it.
func (b *body) write(chunk []byte) int {
	b.size += int64(len(chunk))
	switch {
	case !b.keeps:
		b.search(chunk)
	case b.size <= maxKeptBody:
		b.kept = append(b.kept, chunk...)
	default:
		b.kept = nil
	}
	return b.scanner.scan(chunk)
}

func (b *body) search(chunk []byte) {
	keep := -1
	for i, needle := range b.needles {
		if needle != nil && !b.found[i] {
			keep = max(keep, len(needle)-1)
		}
	}
	if keep < 0 {
		return
	}
	b.tail = append(b.tail, chunk...)
	b.look(b.tail)
	b.tail = b.tail[:copy(b.tail, b.tail[max(len(b.tail)-keep, 0):])]
}

func (b *body) look(in []byte) {
	for i, needle := range b.needles {
		b.found[i] = b.found[i] || needle != nil && bytes.Contains(in, needle)
	}
}
