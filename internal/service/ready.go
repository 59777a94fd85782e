package service

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/overload/overload/internal/units"
)

const (
	readyInterval = 20 * time.Millisecond
	readyPatience = 2 * time.Second // for one try
)

// await returns once the service is ready. Its error continues "service NAME …".
func (s *Service) await(ctx context.Context, config Config) error {
	if config.Ready == "" {
		return nil
	}
	deadline := time.Now().Add(config.ReadyTimeout)
	for {
		err := checkReady(ctx, config)
		select {
		case <-s.done:
			if s.status == "exit status 0" {
				return errors.New("ended (exit status 0) before it was ready: if it puts itself in the background, keep it in the foreground")
			}
			return fmt.Errorf("ended (%s) before it was ready", s.status)
		default:
		}
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("was not ready after %s (%w): check where it listens, or raise its ready_timeout", units.Duration(config.ReadyTimeout), err)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("was not yet ready: %w", ctx.Err())
		case <-time.After(readyInterval):
		}
	}
}

func checkReady(ctx context.Context, config Config) error {
	ctx, cancel := context.WithTimeout(ctx, readyPatience)
	defer cancel()
	if !strings.Contains(config.Ready, "://") {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", config.Ready)
		if err != nil {
			return err
		}
		return conn.Close()
	}
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: config.TLS}
	if config.Address != "" {
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, config.Network, config.Address)
		}
	}
	client := http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, config.Ready, nil)
	if err != nil {
		return errors.New("its ready URL is malformed")
	}
	response, err := client.Do(request)
	if err != nil {
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			return withURL.Err // the URL may hold credentials
		}
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("its ready URL answers %d", response.StatusCode)
	}
	return nil
}
