package attack

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc/codes"

	"github.com/overload/overload/internal/suggest"
)

const (
	grpcStatus      = "grpc-status"
	grpcContentType = "application/grpc"
	grpcPrefix      = 5 // before each message: whether it is compressed, and its length
)

// codeNames has the names that gRPC's documents use, by number.
var codeNames = func() []string {
	names := make([]string, len(code.Code_name))
	for number, name := range code.Code_name {
		names[number] = name
	}
	return names
}()

// IsGRPC reports whether a URL is that of a gRPC call.
func IsGRPC(url string) bool {
	scheme, _, _ := strings.Cut(strings.TrimSpace(url), "://")
	return originKey{scheme: strings.ToLower(scheme)}.grpc()
}

// CallsGRPC reports whether any of the request's targets is a gRPC call.
func (r Request) CallsGRPC() bool {
	return slices.ContainsFunc(r.Targets, func(t vegeta.Target) bool { return IsGRPC(t.URL) })
}

// ParseCode reads the name of a gRPC status, such as RESOURCE_EXHAUSTED or ResourceExhausted.
func ParseCode(name string) (codes.Code, error) {
	for number, known := range codeNames {
		if c := codes.Code(number); strings.EqualFold(name, known) || strings.EqualFold(name, c.String()) {
			return c, nil
		}
	}
	return 0, suggest.Unknown("gRPC status", name, codeNames)
}

// codeOf reads a grpc-status. gRPC takes one that it does not know for UNKNOWN.
func codeOf(text string) codes.Code {
	number, err := strconv.Atoi(text)
	if err != nil || number < 0 || number >= len(codeNames) {
		return codes.Unknown
	}
	return codes.Code(number)
}

// asCall makes a message a gRPC call. It comes after addHeader, and before addBody.
func (m *message) asCall(timeout time.Duration) error {
	if _, fixed := m.path.fixed(); !fixed {
		return errors.New("the name of a gRPC method cannot hold a ${…} value: use it in the body or a header")
	}
	switch {
	case m.method != http.MethodGet && m.method != http.MethodPost: // a list of URLs says GET for want of anything else
		return fmt.Errorf("a gRPC call has no method %s: remove it", m.method)
	case m.request.Stream != "":
		return errors.New("a gRPC method says by itself whether it streams: remove stream")
	case m.fieldIndex("grpc-timeout") >= 0:
		return errors.New("the timeout goes out as grpc-timeout: remove that header, and set the timeout")
	case m.fieldIndex("grpc-encoding") >= 0:
		return errors.New("messages go out uncompressed: remove the header grpc-encoding")
	}
	m.method = http.MethodPost
	m.fields = slices.DeleteFunc(m.fields, func(f field) bool {
		return strings.EqualFold(f.name, "Content-Type") && !isGRPC(f.value) // it describes the JSON that we encode
	})
	m.addDefault("Content-Type", plain(grpcContentType))
	m.addDefault("TE", plain("trailers"))
	m.addDefault("grpc-timeout", plain(grpcTimeout(timeout)))
	return nil
}

// isGRPC leaves out gRPC-Web, whose status is in the body.
func isGRPC(contentType template) bool {
	rest, ok := bytes.CutPrefix(bytes.ToLower(contentType[0].text), []byte(grpcContentType))
	return ok && !bytes.HasPrefix(rest, []byte("-"))
}

// grpcTimeout rounds up, to the finest unit in which the number has the eight digits allowed.
func grpcTimeout(d time.Duration) string {
	const most = 99_999_999
	unit, name := time.Microsecond, "u"
	if d > most*unit {
		unit, name = time.Millisecond, "m"
	}
	if d > most*unit {
		unit, name = time.Second, "S"
	}
	return strconv.FormatInt(int64(min((d-1)/unit+1, most)), 10) + name
}
