package plan

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/internal/plan/secrets"
)

// parseURL parses a URL whose ${seq} and ${random} are not filled in yet. They are legal in a path, but not in a host.
func parseURL(text string) (*url.URL, error) {
	parts := secrets.SplitURL(text)
	authority, _, _ := strings.Cut(parts.Rest, "/")
	authority, _, _ = strings.Cut(authority, "#")
	return url.Parse(parts.Scheme + authority)
}

// checkURL tests the URL of a page that we read, such as a gauge.
func (r *reader) checkURL(v value) error {
	err := r.checkLoadURL(v)
	if attack.IsGRPC(v.text) {
		return fmt.Errorf("%.200q is not an http:// or https:// URL", secrets.ShowURL(v.shown))
	}
	return err
}

// checkLoadURL tests an absolute URL, and notes its credentials. Its errors quote only what may be shown.
func (r *reader) checkLoadURL(v value) error {
	r.secrets.AddURL(v.text)
	shown := secrets.ShowURL(v.shown)
	u, err := parseURL(v.text)
	switch scheme := strings.ToLower(secrets.SplitURL(v.text).Scheme); {
	case strings.TrimSpace(v.text) == "":
		return fmt.Errorf("the URL is empty: give one such as http://127.0.0.1:8080/")
	case scheme == "" && strings.HasPrefix(v.text, "/"):
		return fmt.Errorf("%.200q is only a path: give the plan a target, or pass --target URL", shown)
	case scheme == "":
		return fmt.Errorf("%.200q has no scheme: write %.200s", shown, withScheme(shown))
	case scheme != "http://" && scheme != "https://" && !attack.IsGRPC(v.text):
		return fmt.Errorf("%.200q is not an http:// or https:// URL, or a grpc:// or grpcs:// one", shown)
	case strings.ContainsAny(v.text, " \t\r\n"):
		return fmt.Errorf("%.200q has a space or a line break in it: write a space as %%20", shown)
	case err != nil && strings.Contains(v.text, "@"):
		return fmt.Errorf("the URL has no valid host: in a password, write / as %%2F, ? as %%3F and # as %%23")
	case err != nil || u.Hostname() == "":
		return fmt.Errorf("%.200q has no valid host, such as 127.0.0.1:8080", shown)
	}
	if port, err := strconv.ParseUint(cmp.Or(u.Port(), "80"), 10, 16); err != nil || port == 0 {
		return fmt.Errorf("%.200q has a port outside 1 to 65535", shown)
	}
	return nil
}

// withScheme guesses: a public name with no port, or port 443, is https.
func withScheme(text string) string {
	for _, broken := range []string{"https:/", "http:/", "https//", "http//"} {
		if rest, ok := strings.CutPrefix(text, broken); ok {
			return strings.TrimRight(broken, ":/") + "://" + rest
		}
	}
	if strings.HasPrefix(text, ":") {
		text = "localhost" + text
	}
	authority, _, _ := strings.Cut(text, "/")
	_, port, err := net.SplitHostPort(authority)
	public := err != nil && strings.Contains(authority, ".") && net.ParseIP(authority) == nil && !strings.Contains(authority, "${")
	if public || port == "443" || port == "8443" {
		return "https://" + text
	}
	return "http://" + text
}

// resolve puts a URL that begins with / on the target's host, as a browser does.
func (r *reader) resolve(v value) value {
	v = v.trimmed()
	if r.target.text == "" || !strings.HasPrefix(v.text, "/") {
		return v
	}
	v.text = origin(r.target.text) + v.text
	v.template = origin(r.target.template) + v.template
	v.shown = origin(r.target.shown) + v.shown
	return v
}

func (v value) trimmed() value {
	v.text, v.template, v.shown = strings.TrimSpace(v.text), strings.TrimSpace(v.template), strings.TrimSpace(v.shown)
	return v
}

func origin(text string) string {
	parts := secrets.SplitURL(text)
	parts.Rest, _, _ = strings.Cut(parts.Rest, "/")
	parts.Query = nil
	return parts.String()
}

func isTLS(u *url.URL) bool { return u.Scheme == "https" || u.Scheme == "grpcs" }

// hostPort is where a valid URL connects to.
func hostPort(u *url.URL) string {
	port := "80"
	if isTLS(u) {
		port = "443"
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
}
