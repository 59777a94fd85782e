package attack

import (
	"errors"
	"slices"
	"strings"

	"github.com/valyala/fasthttp"
)

// maxKeptBody limits a body that must be held whole: one that is compressed and
// searched, before and after it is decompressed, and one for a [Caller].
const maxKeptBody = 16 << 20

var decoders = map[string]func(out, in []byte, limit int) ([]byte, error){
	"gzip":    fasthttp.AppendGunzipBytesWithLimit,
	"x-gzip":  fasthttp.AppendGunzipBytesWithLimit,
	"deflate": fasthttp.AppendInflateBytesWithLimit,
	"br":      fasthttp.AppendUnbrotliBytesWithLimit,
	"zstd":    fasthttp.AppendUnzstdBytesWithLimit,
}

// codings lists what the values of Content-Encoding name, in the order that they were applied.
func codings(values []string) []string {
	names := strings.FieldsFunc(strings.ToLower(strings.Join(values, ",")), func(r rune) bool { return r == ',' || r == ' ' })
	return slices.DeleteFunc(names, func(name string) bool { return name == "identity" })
}

// decode undoes the codings, or gives the cause why it cannot.
func decode(data []byte, codings []string) (plain []byte, cause string) {
	for _, name := range slices.Backward(codings) {
		undo := decoders[name]
		if len(data) == 0 {
			break // as for HEAD
		}
		if undo == nil {
			return nil, causeEncoding
		}
		var err error
		if data, err = undo(nil, data, maxKeptBody); errors.Is(err, fasthttp.ErrBodyTooLarge) {
			return nil, causeTooLarge
		} else if err != nil {
			return nil, causeEncoding
		}
	}
	return data, ""
}
