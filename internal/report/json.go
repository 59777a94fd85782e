package report

import (
	"encoding/json"
	"io"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/internal/report/figures"
)

// document is the JSON format, which schema/report.schema.json describes.
type document struct {
	Format      int                   `json:"format"`
	Verdict     assert.Verdict        `json:"verdict"`
	Summary     string                `json:"summary"`
	Errors      []runError            `json:"errors,omitempty"`
	Runs        []*figures.Run        `json:"runs"`
	Comparisons []*figures.Comparison `json:"comparisons,omitempty"`
	Against     *figures.Against      `json:"against,omitempty"`
}

// WriteJSON writes the report for programs. A probe on its own has a format of
// its own, which schema/probe.schema.json describes, and so has an audit.
func (r *Report) WriteJSON(w io.Writer) error {
	if r.audit != nil {
		return writeJSON(w, r.audit.Result)
	}
	if result := r.loneProbe(); result != nil && r.against == nil {
		return writeJSON(w, result)
	}
	return writeJSON(w, document{1, r.verdict(), r.summary(), r.errors, r.runs, figures.Comparisons(r.runs), r.against})
}

func writeJSON[Document any](w io.Writer, d Document) error {
	e := json.NewEncoder(w)
	e.SetIndent("", "  ")
	e.SetEscapeHTML(false)
	return e.Encode(d)
}
