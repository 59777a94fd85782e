package secrets

import "strings"

// URL is a URL cut around its credentials. Unlike url.Parse it takes any text, such as one with ${…} in it.
type URL struct {
	Scheme, Userinfo, Rest string // scheme ends in "://"
	Query                  []string
}

// SplitURL is undone by [URL.String].
func SplitURL(text string) URL {
	var parts URL
	text, query, hasQuery := strings.Cut(text, "?")
	if hasQuery {
		parts.Query = strings.Split(query, "&")
	}
	if at := strings.Index(text, "://"); at >= 0 {
		parts.Scheme, text = text[:at+3], text[at+3:]
	}
	authority, _, _ := strings.Cut(text, "/")
	if at := strings.LastIndex(authority, "@"); at >= 0 {
		parts.Userinfo, text = text[:at], text[at+1:]
	}
	parts.Rest = text
	return parts
}

func (p URL) String() string {
	text := p.Scheme
	if p.Userinfo != "" {
		text += p.Userinfo + "@"
	}
	if text += p.Rest; p.Query != nil {
		text += "?" + strings.Join(p.Query, "&")
	}
	return text
}

// ShowURL leaves out a URL's userinfo and the values of its query.
func ShowURL(text string) string {
	parts := SplitURL(text)
	parts.Userinfo = ""
	for i, parameter := range parts.Query {
		at := strings.Index(parameter, "=") + 1
		if value := parameter[at:]; value != reference.FindString(value) {
			parts.Query[i] = parameter[:at] + hidden
		}
	}
	return parts.String()
}
