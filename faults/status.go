package faults

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/overload/overload/internal/suggest"
)

// status answers a request from the proxy. The upstream never sees it.
var status = kind{
	name:     "status",
	example:  "{status: 503, share: 5%}",
	settings: []string{"retry_after", "share", "path"},
	http:     true,
	read: func(s *settings) func() effect {
		var a answer
		if strings.IndexFunc(s.values["status"], unicode.IsLetter) == 0 {
			a = read(s, "status", answerNamed, func(a answer) string { return a.grpc })
		} else if a = answerWith(s.count("status")); a.status < 200 || a.status > 599 {
			s.fail("status", "%q is not the status of a reply: use 200 to 599, such as 503, or a gRPC code such as UNAVAILABLE", s.values["status"])
		}
		wait := s.duration("retry_after")
		return stateless(effect{retryAfter: wait, serve: func(c *call) { c.answer, c.retryAfter = a, wait }})
	},
}

// askToWait gives the wait in the whole units that a protocol has for it, rounded up, and records what was asked.
func (c *call) askToWait(unit time.Duration) string {
	n := (c.retryAfter + unit - 1) / unit
	c.record.AskedToWait(n * unit)
	return strconv.FormatInt(int64(n), 10)
}

// answer is a reply of the proxy's own, in the terms of each kind of caller.
type answer struct {
	status int
	grpc   string // a code's name
}

// grpcCodes lists the codes from 1 on, each with the status that google.rpc.Code gives it in HTTP.
var grpcCodes = []answer{
	{499, "CANCELLED"}, {500, "UNKNOWN"}, {400, "INVALID_ARGUMENT"}, {504, "DEADLINE_EXCEEDED"},
	{404, "NOT_FOUND"}, {409, "ALREADY_EXISTS"}, {403, "PERMISSION_DENIED"}, {429, "RESOURCE_EXHAUSTED"},
	{400, "FAILED_PRECONDITION"}, {409, "ABORTED"}, {400, "OUT_OF_RANGE"}, {501, "UNIMPLEMENTED"},
	{500, "INTERNAL"}, {503, "UNAVAILABLE"}, {500, "DATA_LOSS"}, {401, "UNAUTHENTICATED"},
}

func (a answer) grpcNumber() int {
	return 1 + slices.IndexFunc(grpcCodes, func(code answer) bool { return code.grpc == a.grpc })
}

// answerNamed also takes Go's spellings, such as ResourceExhausted and Canceled.
func answerNamed(text string) (answer, error) {
	plain := strings.NewReplacer("_", "", " ", "", "-", "", "LLED", "LED")
	var names []string
	for _, code := range grpcCodes {
		if plain.Replace(code.grpc) == plain.Replace(strings.ToUpper(text)) {
			return code, nil
		}
		names = append(names, code.grpc)
	}
	return answer{}, suggest.Unknown("gRPC code", text, names)
}

// answerWith gives a gRPC caller the code that it would take the status for, had another proxy sent it.
func answerWith(status int) answer {
	switch status {
	case http.StatusBadRequest:
		return answer{status, "INTERNAL"}
	case http.StatusUnauthorized:
		return answer{status, "UNAUTHENTICATED"}
	case http.StatusForbidden:
		return answer{status, "PERMISSION_DENIED"}
	case http.StatusNotFound:
		return answer{status, "UNIMPLEMENTED"}
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return answer{status, "UNAVAILABLE"}
	}
	return answer{status, "UNKNOWN"}
}
