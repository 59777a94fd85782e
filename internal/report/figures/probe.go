package figures

import (
	"strings"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/internal/probe"
	"github.com/overload/overload/internal/report/layout"
)

// Behaviour names what a probe found, in the colour of how much it should worry the reader.
func Behaviour(result *probe.Result) (heading layout.Cell, words string) {
	name := strings.ToUpper(string(result.Behaviour))
	switch result.Behaviour {
	case probe.Bounded:
		return layout.Cell{Text: name, Tone: string(assert.Pass)}, "it rejects what it cannot serve"
	case probe.Errors:
		return layout.Cell{Text: name, Tone: string(assert.Inconclusive)}, "it holds a fixed number, and the rest end in errors"
	case probe.Deadline:
		return layout.Cell{Text: name, Tone: string(assert.Inconclusive)}, "it rejects what it cannot serve, but only after a wait"
	case probe.Unbounded:
		return layout.Cell{Text: name, Tone: string(assert.Fail)}, "nothing was seen to limit its queue"
	case probe.Unsaturated:
		return layout.Cell{Text: name, Tone: string(None)}, "it kept up with all that was sent"
	}
	return layout.Cell{Text: "UNKNOWN", Tone: string(assert.Inconclusive)}, "the probe could not tell"
}

func (note noter) probes(before, now *probe.Result) {
	name := func(r *probe.Result) string {
		heading, _ := Behaviour(r)
		return strings.ToLower(heading.Text)
	}
	note("behaviour", name(before), name(now), "")
	byName(note, before.Figures(), now.Figures(), func(f probe.Figure) (name, value string) { return f.Name, f.Value })
}
