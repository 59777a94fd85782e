package attack

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/overload/overload/history"

	"github.com/valyala/fasthttp"
)

var replies = []struct {
	name, method, text, want string
	closes                   bool // the server closes after it
	spent                    bool // the connection is not to be used again
}{
	{name: "plain", text: replyOK, want: "ok 200"},
	{name: "chunked", text: "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2;x=y\r\nok\r\n1\r\n!\r\n0\r\n\r\n", want: "ok 200"},
	{name: "trailer", text: "HTTP/1.1 200 OK\r\nTrailer: X-Sum\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\nX-Sum: 1\r\n\r\n", want: "ok 200"},
	{name: "until close", text: "HTTP/1.1 200 OK\r\n\r\nall of it", want: "ok 200", closes: true, spent: true},
	{name: "1.0", text: "HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n", want: "ok 200", spent: true},
	{name: "says close", text: "HTTP/1.1 200 OK\r\nconnection: Close\r\nContent-Length: 0\r\n\r\n", want: "ok 200", spent: true},
	{name: "head", method: "HEAD", text: "HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n", want: "ok 200"},
	{name: "204", text: "HTTP/1.1 204 No Content\r\n\r\n", want: "ok 204"},
	{name: "304", text: "HTTP/1.1 304 Not Modified\r\nContent-Length: 100\r\n\r\n", want: "ok 304"},
	{name: "no reason", text: "HTTP/1.1 200\r\nContent-Length: 0\r\n\r\n", want: "ok 200"},
	{name: "interim", text: "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + replyOK, want: "ok 200"},
	{name: "upgrade", text: "HTTP/1.1 101 Switching\r\nConnection: upgrade\r\n\r\n", want: "failed 101", spent: true},
	{name: "redirect", text: "HTTP/1.1 302 Found\r\nLocation: /\r\nContent-Length: 0\r\n\r\n", want: "ok 302"},
	{name: "error", text: "HTTP/1.1 500 Oops\r\nContent-Length: 0\r\n\r\n", want: "failed 500"},
	{name: "429", text: "HTTP/1.1 429 Slow\r\nContent-Length: 0\r\n\r\n", want: "rejected 429"},
	{name: "large header", text: "HTTP/1.1 200 OK\r\nX-A: " + strings.Repeat("a", 100_000) + "\r\nContent-Length: 2\r\n\r\nok", want: "ok 200"},
	{name: "endless header", text: "HTTP/1.1 200 OK\r\nX-A: " + strings.Repeat("a", 2<<20), want: "failed malformed reply", spent: true},
	{name: "large body", text: "HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n" + strings.Repeat("a", 100_000), want: "ok 200"},
	{name: "length twice", text: "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Length: 2\r\n\r\nok", want: "ok 200"},
	{name: "two lengths", text: "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Length: 3\r\n\r\nok", want: "failed malformed reply", spent: true},
	{name: "odd trailer", text: "HTTP/1.1 200 OK\r\nTrailer: Content-Type\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\nContent-Type: a/b\r\n\r\n", want: "ok 200"},
	{name: "bare LF", text: "HTTP/1.1 100 Continue\n\nHTTP/1.1 200 OK\nContent-Length: 2\n\nok", want: "ok 200"},
	{name: "mixed line ends", text: "HTTP/1.1 503 Busy\r\nContent-Length: 2\r\n\nno", want: "rejected 503"},
	{name: "folded", text: "HTTP/1.1 200 OK\r\nX-A: a\r\n b\r\nContent-Length: 0\r\n\r\n", want: "ok 200"},
	{name: "space in a name", text: "HTTP/1.1 200 OK\r\nX A : a\r\nContent-Length: 0\r\n\r\n", want: "ok 200", spent: true},
	{name: "gRPC header", text: "HTTP/1.1 200 OK\r\ngrpc-status: 13\r\nContent-Length: 0\r\n\r\n", want: "failed INTERNAL"},
	{name: "gRPC trailer", text: "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nGrpc-Status: 8\r\n\r\n", want: "rejected RESOURCE_EXHAUSTED"},
	{name: "not HTTP", text: "SSH-2.0-OpenSSH_9.2 Debian\r\n", want: "failed malformed reply", spent: true},
	{name: "bad chunk", text: "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n", want: "failed malformed reply", spent: true},
	{name: "nothing", want: "reset closed", closes: true, spent: true},
	{name: "cut header", text: "HTTP/1.1 200 OK\r\nContent-Le", want: "reset closed", closes: true, spent: true},
	{name: "cut body", text: replyOK[:len(replyOK)-1], want: "reset closed", closes: true, spent: true},
	{name: "cut chunks", text: "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n", want: "reset closed", closes: true, spent: true},
}

func TestRepliesOverSockets(t *testing.T) {
	for _, c := range replies {
		t.Run(c.name, func(t *testing.T) {
			url, accepted := listen(t, func(conn net.Conn) {
				for in := bufio.NewReader(conn); ; {
					if _, err := http.ReadRequest(in); err != nil {
						return
					}
					if _, _ = io.WriteString(conn, c.text); c.closes {
						return
					}
				}
			})
			config := get(url)
			config.Requests[0].Targets[0].Method = c.method
			newRig(t, config).oneByOne(4, 0).want(counts{c.want: 4})
			if want := map[bool]int64{false: 1, true: 4}[c.spent]; accepted.Load() != want {
				t.Errorf("%d connections, want %d", accepted.Load(), want)
			}
		})
	}
}

func parseText(t testing.TB, r Request, text string, inPieces bool) (result, bool) {
	r.Targets = get("http://h/").Requests[0].Targets
	ready, err := compileRequest(r, Config{}, map[originKey]*origin{}, messageRoom)
	if err != nil {
		t.Fatal(err)
	}
	var in io.Reader = strings.NewReader(text)
	if inPieces {
		in = iotest.OneByteReader(in)
	}
	p := newParser()
	defer p.release()
	p.begun = nil
	return p.parse(ready.targets.message(0), in, Config{}.withDefaults().Rejections)
}

func TestClassify(t *testing.T) {
	fallback, busy := &Match{BodyContains: `"items":[]`}, &Match{BodyContains: "too busy"}
	coded := func(coding string) string { return "Content-Encoding: " + coding + "\r\n" }
	padded := []byte(strings.Repeat(`"item",`, 10_000) + fallback.BodyContains)
	bomb := string(fasthttp.AppendGzipBytes(nil, make([]byte, maxKeptBody+1)))
	for _, c := range []struct {
		request            Request
		status, head, body string
		want               string
	}{
		{Request{Degraded: fallback}, "200", "", `{"items":[]}`, "degraded 200"},
		{Request{Degraded: fallback}, "200", "", strings.Repeat(" ", 2043) + `{"items":[]}`, "degraded 200"},
		{Request{Degraded: fallback}, "200", "", `{"items":[1]}`, "ok 200"},
		{Request{Degraded: fallback}, "500", "", `{"items":[]}`, "failed 500"},
		{Request{Degraded: fallback}, "503", "", `{"items":[]}`, "rejected 503"},
		{Request{Degraded: &Match{Status: []int{502}}}, "502", "", "", "degraded 502"},
		{Request{Degraded: &Match{Header: map[string]string{"X-Fallback": ""}}}, "200", "x-fallback: 1\r\n", "", "degraded 200"},
		{Request{Degraded: &Match{Header: map[string]string{"x-cache": "stale"}}}, "200", "X-Cache: hit\r\nX-Cache: stale\r\n", "", "degraded 200"},
		{Request{Degraded: &Match{Header: map[string]string{"X-Cache": "stale"}}}, "200", "X-Cache: hit\r\n", "", "ok 200"},
		{Request{Rejected: busy}, "200", "", "too busy", "rejected 200"},
		{Request{Rejected: busy}, "500", "", "too busy", "rejected 500"},
		{Request{Rejected: busy}, "500", "", "broken", "failed 500"},
		{Request{Rejected: busy}, "429", "", "", "rejected 429"},
		{Request{Rejected: &Match{Status: []int{500}, BodyContains: "busy"}}, "200", "", "busy", "ok 200"},
		{Request{Degraded: fallback}, "200", coded("gzip"), string(fasthttp.AppendGzipBytes(nil, padded)), "degraded 200"},
		{Request{Degraded: fallback}, "200", coded("deflate"), string(fasthttp.AppendDeflateBytes(nil, padded)), "degraded 200"},
		{Request{Degraded: fallback}, "200", coded("BR"), string(fasthttp.AppendBrotliBytes(nil, padded)), "degraded 200"},
		{Request{Degraded: fallback}, "200", coded("gzip, zstd"), string(fasthttp.AppendZstdBytes(nil, fasthttp.AppendGzipBytes(nil, padded))), "degraded 200"},
		{Request{Degraded: fallback}, "200", coded("identity"), string(padded), "degraded 200"},
		{Request{Degraded: fallback}, "200", coded("gzip"), string(fasthttp.AppendGzipBytes(nil, []byte("other"))), "ok 200"},
		{Request{Degraded: fallback}, "200", coded("gzip"), "", "ok 200"},
		{Request{Degraded: fallback}, "200", coded("gzip"), "not gzip", "failed content encoding"},
		{Request{Degraded: fallback}, "200", coded("compress"), "unknown", "failed content encoding"},
		{Request{Degraded: fallback}, "200", coded("gzip"), bomb, "failed body over 16MiB"},
		{Request{Degraded: fallback}, "503", coded("gzip"), "not gzip", "rejected 503"},
		{Request{}, "200", coded("gzip"), bomb, "ok 200"},
		{Request{Expect: &Match{Status: []int{404}}}, "404", "", "", "ok 404"},
		{Request{Expect: &Match{Status: []int{404}}}, "200", "", "", "failed 200"},
		{Request{Expect: &Match{Header: map[string]string{"Content-Type": ""}}}, "200", "", "", "failed expected header"},
		{Request{Expect: &Match{Header: map[string]string{"Content-Type": "a/b"}}}, "200", "Content-Type: a/b\r\n", "", "ok 200"},
		{Request{Expect: &Match{BodyContains: "id"}}, "200", "", "i d", "failed expected body"},
		{Request{Expect: &Match{BodyContains: "id"}}, "500", "", "id", "failed 500"},
		{Request{Expect: &Match{BodyContains: "id"}, Degraded: fallback}, "200", "", `id {"items":[1]}`, "ok 200"},
	} {
		for _, inPieces := range []bool{false, true} {
			got, _ := parseText(t, c.request, "HTTP/1.1 "+c.status+" X\r\n"+c.head+"\r\n"+c.body, inPieces)
			if string(got.outcome)+" "+got.cause != c.want || got.bytes != int64(len(c.body)) {
				t.Errorf("%s %q %.20q: got %+v, want %s", c.status, c.head, c.body, got, c.want)
			}
		}
	}
}

func TestBytesAfterAReplyAreNotTheNextOne(t *testing.T) {
	if got, reusable := parseText(t, Request{}, replyOK+replyOK, false); got.outcome != history.OK || reusable {
		t.Errorf("%+v, reusable %v", got, reusable)
	}
}

// We take what net/http takes, and agree with it.
func FuzzReply(f *testing.F) {
	for _, c := range replies {
		if len(c.text) < 1000 {
			f.Add(c.text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, _ := parseText(t, Request{}, text, false)
		if got.outcome == "" || got.cause == "" {
			t.Fatalf("no outcome: %+v", got)
		}
		theirs, err := http.ReadResponse(bufio.NewReader(strings.NewReader(text)), nil)
		if err != nil {
			return
		}
		defer theirs.Body.Close()
		if _, err := io.Copy(io.Discard, theirs.Body); err == nil && theirs.StatusCode >= 200 && got.cause == causeMalformed {
			t.Fatal("net/http reads it")
		}
		if got.outcome == history.OK && theirs.StatusCode >= 200 && theirs.StatusCode != got.status {
			t.Fatalf("status %d, against %d", got.status, theirs.StatusCode)
		}
	})
}

func FuzzBodySearch(f *testing.F) {
	f.Add([]byte("a needle in hay"), []byte("needle"), uint8(3))
	f.Fuzz(func(t *testing.T, text, needle []byte, step uint8) {
		if len(needle) == 0 {
			return
		}
		b := body{needles: [matches][]byte{nil, needle}}
		for rest := text; len(rest) > 0; {
			n := min(int(step)+1, len(rest))
			b.search(rest[:n])
			rest = rest[n:]
		}
		if b.found[1] != bytes.Contains(text, needle) {
			t.Fatalf("found is %v", b.found[1])
		}
	})
}
