package testserver

import (
	"io"
	"net/http"
	"testing"
	"time"
)

func TestPHPAnswersThroughNginxAndLeavesNothing(t *testing.T) {
	t.Parallel()
	php := Start(t, PHP(2, 8, time.Millisecond))
	wantOK(t, Start(t, NginxFastCGI(php.Addr)))
	wantNothingLeft(t, php)
}

func wantOK(t *testing.T, s *Server) {
	t.Helper()
	response, err := http.Get(s.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); string(body) != "ok" {
		t.Errorf("got %s, %q, %v", response.Status, body, err)
	}
}
