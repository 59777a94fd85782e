package attack

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/net/http2"
)

func TestEventsAreCountedHoweverTheyAreCut(t *testing.T) {
	for _, c := range []struct {
		kind Stream
		text string
		want int
	}{
		{SSE, "data: a\n\ndata: b\ndata: c\n\n", 2},
		{SSE, "\ufeffdata:a\r\n\r\nevent: x\rdata\r\r", 2},
		{SSE, ": ping\n\nretry: 5\n\nevent: x\n\ndatabase: 1\n\n\n", 0},
		{SSE, "data: cut short\n", 0},
		{Lines, "{}\r\n\r\n \n{}\n{}", 3},
		{grpcMessages, "\x00\x00\x00\x00\x00" + "\x00\x00\x00\x00\x02ab" + "\x00\x00\x00\x00\x02a", 2},
	} {
		for step := 1; step <= len(c.text); step++ {
			s, got := scanner{kind: c.kind}, 0
			for rest := c.text; rest != ""; rest = rest[min(step, len(rest)):] {
				got += s.scan([]byte(rest[:min(step, len(rest))]))
			}
			if got += s.end(); got != c.want {
				t.Fatalf("%q in steps of %d: %d events, want %d", c.text, step, got, c.want)
			}
		}
	}
}

func TestEventsAreTimed(t *testing.T) {
	// The header comes at once, and each part 20ms after the one before.
	parts := []string{": ping\n\n", "data: a\n", "\n", "data: b\n\n", ": ping\n\n", "data: too busy\n\n"}
	for protocol, serve := range map[Protocol]func(net.Conn){
		HTTP1: func(c net.Conn) {
			_, _ = http.ReadRequest(bufio.NewReader(c))
			fmt.Fprint(c, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
			for _, part := range parts {
				time.Sleep(20 * ms)
				fmt.Fprintf(c, "%x\r\n%s\r\n", len(part), part)
			}
			fmt.Fprint(c, "0\r\n\r\n")
		},
		HTTP2: framed(func(f *http2.Framer, id uint32) {
			writeHeader(f, id, false, ":status", "200")
			for i, part := range parts {
				time.Sleep(20 * ms)
				_ = f.WriteData(id, i == len(parts)-1, []byte(part))
			}
		}),
	} {
		synctest.Test(t, func(t *testing.T) {
			config := get("http://127.0.0.1/")
			config.Protocol, config.Requests[0].Stream, config.Requests[0].Rejected = protocol, SSE, &Match{BodyContains: "too busy"}
			events := simulated(t, config, serve).oneByOne(1, 0).want(counts{"rejected 200": 1}).Phases[0].Tally("").Events
			first, gaps := events.First.Seen, events.Gaps.Seen
			if !near(first.Max(), 60*ms, ms) || gaps.Count() != 2 || !near(gaps.Percentile(50), 20*ms, ms) || !near(gaps.Max(), 40*ms, ms) {
				t.Errorf("%s: the first after %v, and %d gaps of %v to %v", protocol, first.Max(), gaps.Count(), gaps.Percentile(50), gaps.Max())
			}
		})
	}
}

func TestAStreamThatStallsHasAGap(t *testing.T) {
	for outcome, silence := range map[string]time.Duration{"timeout response": time.Second, "reset closed": 600 * ms} {
		synctest.Test(t, func(t *testing.T) {
			config := get("http://127.0.0.1/")
			config.Timeout, config.Requests[0].Stream = time.Second, Lines
			run := simulated(t, config, func(c net.Conn) {
				_, _ = http.ReadRequest(bufio.NewReader(c))
				fmt.Fprint(c, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\na\n")
				if silence < config.Timeout {
					time.Sleep(silence)
					return
				}
				_, _ = c.Read(make([]byte, 1))
			}).oneByOne(1, 0).want(counts{outcome: 1})
			if gap := run.Phases[0].Tally("").Events.Gaps.Seen.Max(); !near(gap, silence, 20*ms) {
				t.Errorf("before a %s, its longest gap was %v", outcome, gap)
			}
		})
	}
}

func TestOnlyALongSilenceBeforeAnErrorIsAGap(t *testing.T) {
	for silence, gaps := range map[time.Duration]int64{50 * ms: 1, 600 * ms: 2} {
		synctest.Test(t, func(t *testing.T) {
			config := get("http://127.0.0.1/")
			config.Requests[0].Stream, config.Requests[0].Expect = Lines, &Match{BodyContains: "done"}
			run := simulated(t, config, func(c net.Conn) {
				_, _ = http.ReadRequest(bufio.NewReader(c))
				fmt.Fprint(c, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\na\n\r\n")
				time.Sleep(100 * ms)
				fmt.Fprint(c, "2\r\nb\n\r\n")
				time.Sleep(silence)
				fmt.Fprint(c, "0\r\n\r\n")
			}).oneByOne(1, 0).want(counts{"failed " + causeBody: 1})
			if seen := run.Phases[0].Tally("").Events.Gaps.Seen; seen.Count() != gaps || !near(seen.Max(), max(silence, 100*ms), ms) {
				t.Errorf("after %v of silence, it had %d gaps of up to %v", silence, seen.Count(), seen.Max())
			}
		})
	}
}
