// Package textfile reads the text files that users bring, and names places in them.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Error is a problem with a file.
type Error struct {
	Path string
	Line int // 0 for the file as a whole
	Err  error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.Path, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.Path, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Read gives the bytes of a file of up to limit. Its error leaves the caller to name the file.
func Read(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, WithoutPath(err)
	}
	defer file.Close()
	return ReadAll(file, limit)
}

// ReadAll is [Read] for a file that is open.
func ReadAll(file *os.File, limit int) ([]byte, error) {
	var b bytes.Buffer
	if info, err := file.Stat(); err == nil {
		b.Grow(int(min(info.Size(), int64(limit))) + bytes.MinRead)
	}
	_, err := b.ReadFrom(io.LimitReader(file, int64(limit)+1))
	content := b.Bytes()
	if len(content) > limit {
		return nil, fmt.Errorf("it passes the limit of %dMiB", limit>>20)
	}
	return content, WithoutPath(err)
}

// WithoutPath is for a message that names the file by itself.
func WithoutPath(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}

// Decode gives UTF-8 with no byte order mark, whose lines end in LF or CRLF. Its error is an [*Error].
func Decode(path string, content []byte) ([]byte, error) {
	text, err := ToUTF8(content)
	if err != nil {
		return nil, &Error{Path: path, Err: err}
	}
	if !bytes.Contains(text, []byte("\n")) {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	number := 0
	for line := range bytes.Lines(text) {
		if number++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, &Error{path, number, errors.New(`this is not UTF-8 text: save the file as UTF-8, which a spreadsheet calls "CSV UTF-8"`)}
		}
	}
	return text, nil
}

// ToUTF8 follows a byte order mark, and drops it. It copies no text that is UTF-8 already.
func ToUTF8(content []byte) ([]byte, error) {
	if utf8.Valid(content) {
		return bytes.TrimPrefix(content, []byte("\ufeff")), nil
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	return text, err
}
