package faults

import (
	"bytes"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// editHead makes the only two changes that a request ever gets, to the head that has just been read.
// An upgrade to h2c is declined, since the calls after it would be hidden in a tunnel. And host, unless it is "", replaces Host.
func (t *tap) editHead(request *http.Request, host string) {
	declined := httpguts.HeaderValuesContainsToken(request.Header["Upgrade"], "h2c")
	if !declined && host == "" {
		return
	}
	dropped := map[string][]string{} // by header, the tokens to take out of it
	if declined {
		dropped["upgrade"], dropped["connection"] = []string{"h2c"}, []string{"http2-settings"}
		if len(without(strings.Join(request.Header["Upgrade"], ","), dropped["upgrade"])) == 0 {
			dropped["connection"] = append(dropped["connection"], "upgrade")
		}
	}
	end := len(t.kept) - t.Buffered()
	var edited []byte
	for line := range bytes.Lines(t.kept[:end]) {
		name, value, _ := strings.Cut(string(line), ":")
		switch lower := strings.ToLower(name); {
		case lower == "host" && host != "":
			edited = append(edited, name+": "+host+"\r\n"...)
		case lower == "http2-settings" && declined:
		case dropped[lower] == nil:
			edited = append(edited, line...)
		default:
			if rest := without(value, dropped[lower]); len(rest) > 0 {
				edited = append(edited, name+": "+strings.Join(rest, ", ")+"\r\n"...)
			}
		}
	}
	t.kept = append(edited, t.kept[end:]...)
}

// without gives the tokens of a list, but for some in lower case.
func without(list string, dropped []string) (rest []string) {
	for token := range strings.SplitSeq(list, ",") {
		if token = strings.TrimSpace(token); token != "" && !slices.Contains(dropped, strings.ToLower(token)) {
			rest = append(rest, token)
		}
	}
	return rest
}
