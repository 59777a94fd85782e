// Package secrets keeps credentials out of every message and report.
package secrets

import (
	"cmp"
	"encoding/base64"
	"iter"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/overload/overload/attack"
)

const (
	hidden = "…"
	// Anything shorter is hidden only as a whole word, or it would garble every message.
	distinctive = 6
)

// Secrets are the values that no output may show: those from the environment, captured ones, and credentials.
type Secrets struct {
	shown   map[string]string // what to show in place of each
	fromEnv *Secrets          // those from the environment alone
	data    *attack.Data      // with the captured values, which change during a run
}

// add hides a secret in the spellings that errors and logs give it.
func (s *Secrets) add(secret, shown string) {
	if s.shown == nil {
		s.shown = map[string]string{}
	}
	if s.shown[secret] != "" {
		return
	}
	for line := range strings.Lines(secret) { // logs are shown line by line
		for _, form := range spellings(strings.TrimSpace(line)) {
			if form != "" && s.shown[form] == "" {
				s.shown[form] = shown
			}
		}
	}
}

func spellings(secret string) [5]string {
	quoted, query := strconv.Quote(secret), url.QueryEscape(secret)
	return [...]string{secret, quoted[1 : len(quoted)-1], query, strings.ReplaceAll(query, "+", "%20"), url.PathEscape(secret)}
}

// AddEnv shows a value from the environment by its name.
func (s *Secrets) AddEnv(name, value string) {
	if s.fromEnv == nil {
		s.fromEnv = new(Secrets)
	}
	s.addWithParts(value, "${env."+name+"}")
	s.fromEnv.addWithParts(value, "${env."+name+"}")
}

// AddCaptured hides the secret columns of data, whatever they hold when a message is made.
func (s *Secrets) AddCaptured(data *attack.Data) { s.data = data }

// addWithParts also hides the parts of a URL or an address, which errors give on their own.
func (s *Secrets) addWithParts(value, shown string) {
	if host, _, err := net.SplitHostPort(value); err == nil && !strings.Contains(value, "/") {
		s.add(host, shown)
	}
	s.add(value, shown)
	if u, err := url.Parse(value); err == nil && u.Host != "" {
		s.add(u.Host, shown)
		s.add(u.Hostname(), shown)
		if len(u.Path) >= distinctive {
			s.add(u.Path, shown)
		}
		s.AddURL(value)
	}
}

// AddCredential hides a header's or a query's value, and the token in one such as "Bearer TOKEN".
// A value as short as the 1 of ?page=1 is no credential, and cannot be told from our own figures.
func (s *Secrets) AddCredential(value string) {
	for part := range credentialParts(value) {
		s.add(part, hidden)
	}
}

func credentialParts(value string) iter.Seq[string] {
	return func(yield func(string) bool) {
		named := func(text string) bool { return strings.HasPrefix(text, "${") && text == reference.FindString(text) }
		if len(value) > 3 && !named(value) && !yield(value) {
			return
		}
		for part := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ' ' || r == ';' || r == ',' || r == '=' || r == '\n' }) {
			if len(part) >= distinctive && part != value && !named(part) && !yield(part) {
				return
			}
		}
	}
}

// in gives the secrets that a text holds, each with what to show in its place.
func (s *Secrets) in(text string) map[string]string {
	present := map[string]string{}
	if s.data != nil {
		for value := range s.data.Secrets() {
			for part := range credentialParts(value) {
				// Every spelling begins with the same letters and digits, and a data file may hold a million values.
				start := 0
				for inWord(part, start) {
					start++
				}
				if !strings.Contains(text, part[:start]) {
					continue
				}
				for _, form := range spellings(part) {
					if strings.Contains(text, form) {
						present[form] = hidden
					}
				}
			}
		}
	}
	for secret, shown := range s.shown {
		if strings.Contains(text, secret) {
			present[secret] = shown
		}
	}
	return present
}

// AddHeader hides a header's value, unless the header is one that never holds a credential.
func (s *Secrets) AddHeader(name, value string) {
	if !PublicHeader(name) {
		s.AddCredential(value)
	}
}

var credentialName = regexp.MustCompile(`(?i)pass|secret|token|key|auth|credential`)

// NamesCredential reports whether a variable or column of that name is likely to hold one.
func NamesCredential(name string) bool { return credentialName.MatchString(name) }

// AddVariable hides the credentials in a service's environment, which its last output may repeat.
func (s *Secrets) AddVariable(name, value string) {
	if credentialName.MatchString(name) {
		s.AddCredential(value)
	}
	if strings.Contains(value, "://") {
		s.AddURL(value)
	}
}

// PublicHeader reports whether a header is one that never holds a credential.
func PublicHeader(name string) bool {
	return slices.Contains([]string{
		"accept", "accept-encoding", "accept-language", "cache-control", "connection", "content-encoding", "content-type", "host", "user-agent",
	}, strings.ToLower(name))
}

// AddURL hides a URL's userinfo and the values of its query.
func (s *Secrets) AddURL(text string) {
	parts := SplitURL(text)
	if parts.Userinfo != "" {
		user, password, _ := strings.Cut(parts.Userinfo, ":")
		s.add(parts.Userinfo, hidden)
		s.AddCredential(unescape(user))
		s.add(password, hidden)
		s.add(unescape(password), hidden)
		s.add(base64.StdEncoding.EncodeToString([]byte(unescape(user)+":"+unescape(password))), hidden)
	}
	for _, parameter := range parts.Query {
		value := parameter[strings.Index(parameter, "=")+1:]
		s.AddCredential(value)
		s.AddCredential(unescape(value))
	}
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

var reference = regexp.MustCompile(`^\$\{[\pL\pM\pN_.:-]+\}`)

// Redact hides the secrets in a message. What it has hidden once, it leaves as it is.
func (s *Secrets) Redact(text string) string {
	shown := s.in(text)
	present := slices.SortedFunc(maps.Keys(shown), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var out strings.Builder
	for at := 0; at < len(text); {
		i := slices.IndexFunc(present, func(secret string) bool {
			return strings.HasPrefix(text[at:], secret) && (len(secret) >= distinctive || !inWord(text, at-1) && !inWord(text, at+len(secret)))
		})
		if i >= 0 {
			out.WriteString(shown[present[i]])
			at += len(present[i])
			continue
		}
		kept := 1
		if text[at] == '$' {
			kept = max(len(reference.FindString(text[at:])), 1)
		}
		out.WriteString(text[at : at+kept])
		at += kept
	}
	return out.String()
}

// RedactURL is for the URL of every attempt, so it looks only for what can be left once the credentials are cut out.
func (s *Secrets) RedactURL(text string) string {
	if text = ShowURL(text); s.fromEnv != nil {
		return s.fromEnv.Redact(text)
	}
	return text
}

func inWord(text string, at int) bool {
	return at >= 0 && at < len(text) && text[at] < unicode.MaxASCII && (unicode.IsLetter(rune(text[at])) || unicode.IsDigit(rune(text[at])))
}
