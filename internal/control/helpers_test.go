package control_test

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/overload/overload/internal/control"
	"github.com/overload/overload/internal/testserver"
)

const patience = 20 * time.Second

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// startOurs gives the URL of an API.
func startOurs(t *testing.T, token string) string {
	server := control.New(slog.New(slog.DiscardHandler), 1)
	t.Cleanup(server.Close)
	api := httptest.NewServer(server.Handler(token))
	t.Cleanup(api.Close)
	return api.URL
}

// startEcho echoes, and closes once it has echoed a full stop.
func startEcho(t *testing.T) string {
	return testserver.TCP(t, func(conn *net.TCPConn) {
		for buffer := make([]byte, 32<<10); ; {
			n, err := conn.Read(buffer)
			if _, _ = conn.Write(buffer[:n]); err != nil || buffer[n-1] == '.' {
				return
			}
		}
	})
}

// call gives the status and body of a reply. Headers come as name, value.
func call(url, route, body string, headers ...string) (int, string) {
	method, path, _ := strings.Cut(route, " ")
	request := must(http.NewRequest(method, url+path, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer reply.Body.Close()
	return reply.StatusCode, string(must(io.ReadAll(reply.Body)))
}

// exchange sends text and reads up to want bytes. It says how many came, and what ended the wait.
func exchange(conn net.Conn, text string, want int, timeout time.Duration) string {
	_ = conn.SetDeadline(time.Now().Add(timeout))
	_, err := io.WriteString(conn, text)
	n := 0
	if err == nil {
		n, err = io.ReadFull(conn, make([]byte, want))
	}
	return fmt.Sprintf("%d bytes, %s", n, ending(err))
}

func ending(err error) string {
	switch {
	case err == nil:
		return "open"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "closed"
	case errors.Is(err, syscall.ECONNRESET):
		return "reset"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "refused"
	case os.IsTimeout(err):
		return "silent"
	}
	return err.Error()
}

// try is one call on a new connection.
func try(address string, timeout time.Duration) string {
	conn, err := net.DialTimeout("tcp", address, timeout)
	if err != nil {
		return "connect " + ending(err)
	}
	defer conn.Close()
	return exchange(conn, "ping", 4, timeout)
}
