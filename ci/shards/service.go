//go:build linux

package main

import (
	"crypto/rand"
	"net"
	"net/http"
	"sync"
	"time"
)

// It serves 40 requests a second.
const (
	workers     = 2
	serviceTime = 50 * time.Millisecond
)

// service has a queue, and takes a token only from the host that it was given to.
type service struct {
	slots   int
	working chan struct{}

	mu      sync.Mutex
	held    int
	tokens  map[string]string // by host
	seen    map[string]int    // by path
	strange int               // requests with another token
}

func newService(slots int) *service {
	return &service{slots: slots, working: make(chan struct{}, workers), tokens: map[string]string{}, seen: map[string]int{}}
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status, queued := s.admit(w.Header(), r)
	if queued {
		select {
		case s.working <- struct{}{}:
			time.Sleep(serviceTime)
			<-s.working
		case <-r.Context().Done():
		}
		s.mu.Lock()
		s.held--
		s.mu.Unlock()
	}
	w.WriteHeader(status)
}

func (s *service) admit(reply http.Header, r *http.Request) (status int, queued bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	from, _, _ := net.SplitHostPort(r.RemoteAddr)
	if r.URL.Path == "/login" {
		s.tokens[from] = rand.Text()
		reply.Set("Token", s.tokens[from])
		return http.StatusOK, false
	}
	s.seen[r.URL.Path]++
	switch {
	case r.Header.Get("Authorization") != "Bearer "+s.tokens[from]:
		s.strange++
		return http.StatusUnauthorized, false
	case s.held == workers+s.slots:
		return http.StatusServiceUnavailable, false
	}
	s.held++
	return http.StatusOK, true
}

// counts gives the hosts that logged in, the requests that came exactly once, and those with a token that was not their host's.
func (s *service) counts() (logins, once, strange int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, n := range s.seen {
		if n == 1 {
			once++
		}
	}
	return len(s.tokens), once, s.strange
}
