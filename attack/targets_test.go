package attack

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

func TestTargetsPastTheRoomGoOutTheSame(t *testing.T) {
	header := http.Header{"X-Big": {strings.Repeat("a", 4096)}, "X-Seq": {"${seq}"}}
	var request Request
	for i := range 50 {
		request.Targets = append(request.Targets, vegeta.Target{Method: "POST", URL: fmt.Sprintf("http://host%d/%d", i%20, i), Header: header, Body: fmt.Append(nil, i)})
	}
	origins := map[originKey]*origin{}
	few, err := compileRequest(request, Config{}, origins, 10_000)
	all, otherErr := compileRequest(request, Config{}, map[originKey]*origin{}, messageRoom)
	if err != nil || otherErr != nil || len(few.targets.kept) > 3 || len(all.targets.kept) != 50 || len(origins) != 20 {
		t.Fatalf("kept %d and %d, of %d origins: %v, %v", len(few.targets.kept), len(all.targets.kept), len(origins), err, otherErr)
	}
	for i := range request.Targets {
		got, _ := few.targets.message(i).appendTo(nil, values{seq: 7})
		if want, _ := all.targets.message(i).appendTo(nil, values{seq: 7}); string(got) != string(want) {
			t.Errorf("target %d is %.60q, want %.60q", i, got, want)
		}
	}
}

func TestABadTargetIsFoundAmongItsLike(t *testing.T) {
	const url = "http://host/a"
	header := func(name, value string) vegeta.Target {
		return vegeta.Target{URL: url, Header: http.Header{name: {value}}}
	}
	for _, bad := range []vegeta.Target{
		{URL: "http://host/a b"}, {URL: "http://host/${random:2..1}"}, {URL: "http://host:0/a"}, {URL: url, Method: "G T"},
		{URL: url, Body: []byte("${random:2..1}")},
		header("a b", "c"), header("A", "b\n"), header("A", "${random:2..1}"), header("Host", "a b"),
		header("Transfer-Encoding", "chunked"), header("Upgrade", "h2c"), header("Accept-Encoding", "gzip"),
	} {
		request := Request{Name: "main", Stream: Lines, Targets: []vegeta.Target{{URL: url}, header("A", "b"), bad}}
		err := Config{Protocol: HTTP2, Requests: []Request{request}}.Validate()
		if one, ok := errors.AsType[*TargetError](err); !ok || one.Index != 2 {
			t.Errorf("%+v: got %v", bad, err)
		}
	}
}
