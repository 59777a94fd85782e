package faults

import (
	"bufio"
	"errors"
	"io"
)

const maxHead = 1 << 20

var errHeadTooLarge = errors.New("the headers are over 1MiB")

// tap keeps the bytes that net/http reads from a stream. The library finds where
// each message ends, and what is passed on is the original, byte for byte.
type tap struct {
	*bufio.Reader
	pipe    *pipe
	conn    io.Reader
	kept    []byte       // read from conn and not yet taken
	forward func([]byte) // set while a body is read
	err     error        // the connection's own, as opposed to the parser's
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(b []byte) (int, error) { return f(b) }

func newTap(p *pipe) *tap {
	t := &tap{pipe: p, conn: p.link.source(p.stream)}
	t.Reader = bufio.NewReader(readerFunc(t.fill))
	return t
}

func (t *tap) fill(b []byte) (n int, err error) {
	switch {
	case t.err != nil:
		return 0, t.err
	case t.forward != nil && len(t.kept) > 0:
		// The parser wants more, so all that it has so far is this message's, and is not its end.
		t.forward(t.kept)
		t.kept = t.kept[:0]
	case len(t.kept) > maxHead:
		return 0, errHeadTooLarge
	}
	if n, t.err = t.conn.Read(b); n > 0 {
		t.pipe.noteReceived(b[:n])
		t.kept = append(t.kept, b[:n]...)
	}
	return n, t.err
}

// await waits for the first byte of a message. Blank lines before it go on with it.
func (t *tap) await() error {
	for {
		next, err := t.Peek(1)
		if err != nil || next[0] != '\r' && next[0] != '\n' {
			return err
		}
		_, _ = t.Discard(1)
	}
}

// beginsWith waits for no more bytes than it takes to tell.
func (t *tap) beginsWith(prefix string) bool {
	for n := 1; n <= len(prefix); n++ {
		if seen, _ := t.Peek(n); string(seen) != prefix[:n] {
			return false
		}
	}
	return true
}

// pass reads a body through, handing the message to forward as it comes. It returns the last part instead.
func (t *tap) pass(body io.Reader, forward func([]byte)) (last []byte, err error) {
	t.forward = forward
	buffer := buffers.Get().(*[bufferSize]byte)
	for err == nil {
		_, err = body.Read(buffer[:])
	}
	buffers.Put(buffer)
	t.forward = nil
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return t.take(len(t.kept) - t.Buffered()), nil
}

func (t *tap) take(n int) []byte {
	taken := t.kept[:n]
	if t.kept = t.kept[n:]; len(t.kept) == 0 {
		t.kept = nil
	}
	return taken
}

// unframe gives up reading messages, and passes on the rest of the stream as tcp.
func (t *tap) unframe() {
	if rest := t.take(len(t.kept)); len(rest) > 0 {
		t.pipe.send(chunk{data: rest, call: t.pipe.link.call.Load()})
	}
	if t.err != nil {
		t.pipe.sourceEnded(t.err)
		return
	}
	t.pipe.pump()
}
