package lab

import (
	"fmt"
	"net/http"
)

const (
	defaultEvents = 10
	maxEvents     = 10_000
)

// serveStream answers with server-sent events.
func (s *Service) serveStream(w http.ResponseWriter, r *http.Request) {
	begun := false
	send := func(text string) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, text)
		_ = http.NewResponseController(w).Flush() // the work goes on for a caller that has left
		begun = true
	}
	if s.config.ErrorsInStream {
		send(": waiting\n\n")
	}
	answer := s.answer(r.Context(), task{emit: func(text string) { send("data: " + text + "\n\n") }})
	switch {
	case !begun:
		answer.write(w)
	case answer.status >= http.StatusBadRequest:
		send("event: error\ndata: " + answer.text + "\n\n")
	}
}
