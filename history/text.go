package history

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readText gives up to limit bytes of UTF-8. A longer file is refused before any of it is held.
// A stream cannot be read twice, so it is held as far as the limit, but never copied.
func readText(r io.Reader, limit int64) ([]byte, error) {
	tooLong := fmt.Errorf("over %d MiB, the limit for a history file", limit>>20)
	if file, ok := r.(*os.File); ok && exceeds(file, limit) {
		return nil, tooLong
	}
	var chunks [][]byte
	text := decoded(r)
	for total := int64(0); total <= limit; {
		const chunkSize = 64 << 10
		chunk, n, err := make([]byte, chunkSize), 0, error(nil)
		for more := 0; n < len(chunk) && err == nil; n += more {
			more, err = text.Read(chunk[n:])
		}
		chunks, total = append(chunks, chunk[:n]), total+int64(n)
		if errors.Is(err, io.EOF) && total <= limit {
			return bytes.Join(chunks, nil), nil
		} else if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	return nil, tooLong
}

func decoded(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// exceeds leaves the file's position as it is. What goes wrong here is reported when the file is read.
func exceeds(file *os.File, limit int64) bool {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	at, err := file.Seek(0, io.SeekCurrent)
	if err != nil || info.Size()-at <= limit {
		return false
	}
	// Only a byte order mark lets the text be shorter than the file: by half, in UTF-16.
	const leastMark, markSize = 0xef, 2
	var first [1]byte
	if _, err := file.ReadAt(first[:], at); err == nil && first[0] < leastMark || info.Size()-at > markSize+2*limit {
		return true
	}
	n, _ := io.CopyN(io.Discard, decoded(io.NewSectionReader(file, at, info.Size()-at)), limit+1)
	return n > limit
}
