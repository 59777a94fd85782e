package attack

import (
	"bytes"
	"regexp"
)

const marks = `\$\{(?:seq|random|random:-?\d+\.\.-?\d+|(?:data|setup)\.[\pL\pM\pN_-]+\.[\pL\pM\pN_.-]+)\}`

var (
	anyMark     = regexp.MustCompile(marks)
	leadingMark = regexp.MustCompile("^" + marks)
)

// Literal returns text that goes out unchanged in a URL, header or body. It writes
// ${seq} as $${seq}, and so for the other values of a [Request]; no other $ is special.
func Literal(text string) string { return anyMark.ReplaceAllString(text, "$$$0") }

// template is text with blanks. It shares the bytes that it was parsed from.
type template []piece

type piece struct {
	text []byte
	then *blank // nil for none
}

// parseTemplate gets the blank for each ${name} from find. A name that has none stays as it is.
func parseTemplate(text []byte, find func(name string) (*blank, error)) (template, error) {
	var t template
	for at := 0; ; {
		i := bytes.Index(text[at:], []byte("${"))
		if i < 0 {
			return append(t, piece{text: text}), nil
		}
		at += i
		mark := leadingMark.Find(text[at:])
		if mark != nil && at > 0 && text[at-1] == '$' {
			t = append(t, piece{text: text[:at-1]})
			text, at = text[at:], len(mark)
			continue
		}
		var then *blank
		if mark != nil {
			var err error
			if then, err = find(string(mark[2 : len(mark)-1])); err != nil {
				return nil, err
			}
		}
		if then == nil {
			at += 2
			continue
		}
		t = append(t, piece{text[:at], then})
		text, at = text[at+len(mark):], 0
	}
}

func plain(text string) template { return template{{text: []byte(text)}} }

// join makes one template of several, with as few pieces as it can have.
func join(templates ...template) template {
	joined := template{{}}
	for _, t := range templates {
		for _, p := range t {
			last := &joined[len(joined)-1]
			last.text, last.then = append(last.text, p.text...), p.then
			if p.then != nil {
				joined = append(joined, piece{})
			}
		}
	}
	return joined
}

// withoutSecrets has the name of each secret in place of its value.
func (t template) withoutSecrets() template {
	var parts []template
	for _, p := range t {
		if b := p.then; b != nil && b.column != nil && b.column.secret {
			parts = append(parts, template{{text: p.text}}, plain(b.column.mark()))
		} else {
			parts = append(parts, template{p})
		}
	}
	return join(parts...)
}

// fixed returns the text of a template that needs no filling in.
func (t template) fixed() (text []byte, ok bool) { return t[0].text, len(t) == 1 }

func (t template) appendTo(out []byte, v values) []byte {
	for _, p := range t {
		if out = append(out, p.text...); p.then != nil {
			out = p.then.appendTo(out, v)
		}
	}
	return out
}

func (t template) size(v values) int {
	n := 0
	for _, p := range t {
		if n += len(p.text); p.then != nil {
			n += len(p.then.appendTo(nil, v))
		}
	}
	return n
}

func (t template) fill(v values) string { return string(t.appendTo(nil, v)) }
