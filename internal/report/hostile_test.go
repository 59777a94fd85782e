package report

import (
	"bytes"
	"errors"
	"maps"
	"strings"
	"testing"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	markdownhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/report/layout"
	"github.com/overload/overload/internal/report/text"
)

const hostile = "<script>x</script>&amp;|*a*_b_[c](d)`e`]]>\x1b[2J\r\n# \x00\u202e\xff"

// named has the name in every place that a user's text can reach.
func named(name string) *Report {
	runs := variants()[:2]
	for _, run := range runs {
		run.Plan, run.Variant, run.Target = name, name+run.Variant, name
		run.Requests[0], run.Gauges[0], run.Proxies[0].Name = name, name, name
		run.Exits = []history.Exit{{Service: name, Status: name}}
		for _, p := range run.Phases {
			p.Name, p.Load, p.Checks = name, name, []string{name}
			p.Faults = []history.Fault{{Proxy: name, Kind: "latency", Text: name}}
			p.Gauges = map[string]*history.Series{name: {Missed: 1, Cause: name}}
			for _, t := range p.Tallies {
				t.Request, t.Causes = name, map[string]int64{name: 1}
			}
		}
	}
	r := New(runs)
	r.CouldNotRun(name, errors.New(name))
	r.Against(of())
	return r
}

// elements counts the tags of a page, and gives its text.
func elements(t *testing.T, page string) (tags map[string]int, words string) {
	t.Helper()
	root, err := html.Parse(strings.NewReader(page))
	if err != nil {
		t.Fatal(err)
	}
	tags = map[string]int{}
	var b strings.Builder
	for n := range root.Descendants() {
		switch n.Type {
		case html.ElementNode:
			tags[n.Data]++
		case html.TextNode:
			b.WriteString(n.Data)
		}
	}
	return tags, b.String()
}

func rendered(t *testing.T, markdown string) string {
	t.Helper()
	var out bytes.Buffer
	md := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(markdownhtml.WithUnsafe()))
	if err := md.Convert([]byte(markdown), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestNamesStayText(t *testing.T) {
	t.Parallel()
	bad, good := named(hostile), named("name")
	for _, format := range []string{"html", "markdown"} {
		page, plain := written(t, bad, format), written(t, good, format)
		if format == "markdown" {
			page, plain = rendered(t, page), rendered(t, plain)
		}
		got, words := elements(t, page)
		want, _ := elements(t, plain)
		if !maps.Equal(got, want) {
			t.Errorf("%s: a name changed the elements from %v to %v", format, want, got)
		}
		wantWords(t, words, text.Plain(hostile))
	}
	for format := range formats {
		if strings.ContainsFunc(written(t, bad, format), func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
			t.Errorf("%s has a control character", format)
		}
	}
	wantWords(t, junit(t, bad).Suites[0].Name, text.Plain(hostile))
	if got := decoded(t, bad).Get("runs.0.plan").String(); got != strings.ToValidUTF8(hostile, "\ufffd") {
		t.Errorf("JSON changed the name to %q", got)
	}
}

func FuzzMarkdownKeepsWordsAsText(f *testing.F) {
	for _, seed := range []string{hostile, "- a", "1. a", "12) a", "---", "===", "> a", "    a", "http://a.test", "www.a.test", "a@b.test", "~~a~~", "a\\|b", "&#60;", "![a](b)", "1.5s"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, words string) {
		want := strings.TrimSpace(text.Plain(words))
		if want == "" {
			t.Skip()
		}
		var m markdown
		m.Block("%s", layout.Escaped(words))
		m.Table(layout.Table{Columns: layout.Figures("-"), Rows: [][]layout.Cell{layout.Cells(words)}})
		tags, got := elements(t, rendered(t, m.String()))
		shape := map[string]int{"html": 1, "head": 1, "body": 1, "p": 1, "table": 1, "thead": 1, "tbody": 1, "tr": 2, "th": 1, "td": 1}
		if !maps.Equal(tags, shape) || strings.ReplaceAll(got, "\n", "") != want+"-"+want {
			t.Errorf("%q became %q in %v", words, got, tags)
		}
	})
}
