package plan

import (
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/overload/overload/attack"
)

const maxAttempts = 100

// match reads expect, degraded or rejected. A status alone stands for {status: …}.
func (r *reader) match(n *yaml.Node) *attack.Match {
	if n == nil {
		return nil
	}
	f := fields{"status": n}
	if n.Kind == yaml.MappingNode {
		f, _ = r.fields(n, "reply")
	}
	body, ok := r.secret(f["body_contains"])
	if ok && body.text == "" {
		r.check(f["body_contains"], errors.New("the text is empty, so every reply would hold it"))
	}
	match := &attack.Match{BodyContains: body.text, Header: r.replyHeader(f["header"])}
	r.eachWord(f["status"], func(word string) error { return addStatus(word, &match.Status, &match.Codes) })
	return match
}

// replyHeader reads a map, or one header as "Name" or "Name: value". With no value, any will do.
func (r *reader) replyHeader(n *yaml.Node) map[string]string {
	header := map[string]string{}
	if n != nil && n.Kind == yaml.ScalarNode {
		v, _ := r.secret(n)
		name, text, _ := strings.Cut(v.text, ":")
		header[strings.TrimSpace(name)] = strings.TrimSpace(text)
		return header
	}
	for _, e := range r.entries(n) {
		v, _ := r.secret(e.value)
		if header[e.name] = strings.TrimSpace(v.text); isNull(e.value) {
			header[e.name] = ""
		}
	}
	return header
}

func (r *reader) retry(n *yaml.Node) attack.Retry {
	f, sound := r.fields(n, "retry")
	if n != nil && sound && f["attempts"] == nil {
		r.check(n, errors.New("it needs attempts: how many in all, as in {attempts: 3}"))
	}
	retry := attack.Retry{Attempts: r.count(f["attempts"], 0, maxAttempts), Jitter: r.boolean(f["jitter"], false)}
	retry.Backoff = parsed(r, f["backoff"], 0, durationIn(0, maxTimeout))
	return retry
}
