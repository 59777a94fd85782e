package attack

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// location is a URL taken apart without changing a byte of its path or query.
type location struct {
	originKey
	authority string // for the Host header
	user      *url.Userinfo
	path      string // with the query
}

// locate keeps the URL out of its errors, since it may hold a secret.
func locate(text string) (location, error) {
	scheme, rest, found := strings.Cut(strings.TrimSpace(text), "://")
	scheme = strings.ToLower(scheme)
	if !found || !slices.Contains([]string{"http", "https", "grpc", "grpcs"}, scheme) {
		return location{}, errors.New("the URL must start with http:// or https://, or with grpc:// or grpcs://")
	}
	rest, _, _ = strings.Cut(rest, "#")
	if i := strings.IndexFunc(rest, unfitForURL); i >= 0 {
		return location{}, fmt.Errorf("the URL contains %q: write it as %%%02X", rest[i], rest[i])
	}
	authority, path := rest, ""
	if i := strings.IndexAny(rest, "/?"); i >= 0 {
		authority, path = rest[:i], rest[i:]
	}
	if !strings.HasPrefix(path, "/") {
		path = "/" + path
	}
	if strings.Contains(authority, "${") {
		return location{}, errors.New("the URL's host cannot hold a ${…} value: use it in the path, the query or a Host header")
	}
	bad := errors.New("the URL has no valid host: write it like http://127.0.0.1:8080/path or http://[::1]:8080/path")
	parsed, err := url.Parse(scheme + "://" + authority)
	if err != nil || parsed.Hostname() == "" {
		return location{}, bad
	}
	if parsed.Host, err = httpguts.PunycodeHostPort(parsed.Host); err != nil {
		return location{}, bad
	}
	key := originKey{scheme, strings.ToLower(parsed.Hostname()), cmp.Or(parsed.Port(), "80")}
	if key.httpScheme() == "https" {
		key.port = cmp.Or(parsed.Port(), "443")
	}
	if !validPort(key.port) {
		return location{}, errors.New("the URL's port is not from 1 to 65535")
	}
	// An IPv6 zone means something on this machine only.
	if address, zoned, found := strings.Cut(parsed.Host, "%"); found && strings.Contains(zoned, "]") {
		parsed.Host = address + zoned[strings.LastIndex(zoned, "]"):]
	}
	return location{key, parsed.Host, parsed.User, path}, nil
}

func unfitForURL(r rune) bool { return r <= ' ' || r == 0x7f }
