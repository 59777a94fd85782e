package report

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/sweep"
)

// swept fails from 100ms, and is interrupted after that many runs.
func swept(t *testing.T, text string, runs int) *Sweep {
	t.Helper()
	over, err := sweep.Parse(text, 0)
	if err != nil {
		t.Fatal(err)
	}
	all := samples()
	return NewSweep("<b>plan", sweep.Search(t.Context(), over, 100, func(_ context.Context, v sweep.Value) (sweep.Trial, error) {
		if runs--; runs < 0 {
			return sweep.Trial{}, context.Canceled
		}
		r := all["pass"]
		if v.Word || v.Number >= 0.1 {
			r = all["fail"]
		}
		if over.Variable == "share" && v.Number > 0.15 {
			r = of(surge(16, "ok.p999 < 1s"))
		}
		return sweep.Trial{Verdict: r.Verdict(), Runs: []*history.Run{r.runs[0].History}, Reused: over.Variable == "rate"}, nil
	}))
}

func TestSweepInEveryFormat(t *testing.T) {
	t.Parallel()
	schema := jsonschema.NewCompiler().MustCompile("../../schema/sweep.schema.json")
	for _, c := range []struct {
		sweep  *Sweep
		words  string
		fields map[string]string
	}{
		{swept(t, "delay=50ms..200ms", 100), "and fails at 100ms", map[string]string{
			"variable": "delay", "unit": "seconds", "points.0.value": "0.05", "points.0.verdict": "pass",
			"edges.0.to": "0.1", "edges.0.becomes": "fail", "unsure": "[]", "stopped": "",
		}},
		{swept(t, "delay=50ms..200ms", 3), "not narrowed and confirmed", map[string]string{"edges": "[]", "unsure.0.reason": "unconfirmed", "interrupted": "true"}},
		{swept(t, "rate=0.05..0.2", 100), "The target was not restarted", nil},
		{swept(t, "share=0.12,0.2", 100), "says what they need. At 0.2, ", map[string]string{"unsure.0.reason": "inconclusive"}},
		{swept(t, "delay=50ms..200ms", 0), "nothing ran", map[string]string{"points": "[]"}},
		{swept(t, "delay=50ms,<b>none", 100), "Only the listed values", map[string]string{"edges.0.to": "<b>none"}},
	} {
		write := func(format func(io.Writer) error) string {
			var out strings.Builder
			if err := format(&out); err != nil {
				t.Fatal(err)
			}
			return out.String()
		}
		doc, page := write(c.sweep.WriteJSON), write(c.sweep.WriteHTML)
		if err := schema.Validate(parsed(t, doc)); err != nil {
			t.Error(err)
		}
		for path, want := range c.fields {
			if got := gjson.Get(doc, path).String(); got != want {
				t.Errorf("%s: %s is %q, want %q", c.words, path, got, want)
			}
		}
		terminal := write(func(w io.Writer) error { return NewTerminal(w).Sweep(c.sweep) })
		for _, out := range []string{terminal, page, write(c.sweep.WriteMarkdown)} {
			if !strings.Contains(out, c.words) {
				t.Errorf("no %q in:\n%s", c.words, out)
			}
		}
		if charted := len(c.sweep.Points) > 0; strings.Contains(page, "<svg") != charted || strings.Contains(terminal, "█") != charted {
			t.Errorf("%s: want charts: %v", c.words, charted)
		}
		if strings.Contains(page, "<b>plan") || strings.Contains(page, "<b>none") {
			t.Errorf("%s: the user's text became markup", c.words)
		}
	}
}
