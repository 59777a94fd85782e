package plan

import (
	"slices"
	"strings"
	"testing"
)

func TestSignalsAndTheirChecks(t *testing.T) {
	const start = "services: {api: {run: api}}\ntarget: http://127.0.0.1:1/\nphases:\n- {name: calm, rate: 9/s, duration: 2s}\n- {rate: 9/s, duration: 2s, "
	for rest, want := range map[string]string{
		"signals: {db: KILL}":  "list it under services",
		"signals: KILL":        "as in {api: TERM}",
		"signals: {api}":       "give api a signal",
		"signals: {api: TREM}": "unknown signal",
		"assert: [drains: {service: api, within: 1s}]":                       "add signals: {api: TERM}",
		"signals: {api: KILL}, assert: [drains: {service: api, within: 2s}]": "make the phase longer",
		"assert: [ok.share >= 99% per 1s]":                                   "raise the rate, or make the window longer",
	} {
		if _, err := Read(Source{File: "plan.yaml", Data: []byte(start + rest + "}")}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want …%s…", rest, err, want)
		}
	}
}

func TestAThresholdHasCapacityMeasured(t *testing.T) {
	p, err := Read(Source{File: "plan.yaml", Data: []byte(`target: http://127.0.0.1:1/
requests: {a: {url: /a}, b: {url: /b}}
phases:
- {rate: 9/s, duration: 1s, assert: [ok.rate > 1x capacity, request.b.ok.rate > capacity]}
- {rate: {a: 2x capacity, b: 1/s}, duration: 1s, assert: ok.rate > 1x capacity}`)})
	if err != nil {
		t.Fatal(err)
	}
	if got := p.Variants[0].Phases; !slices.Equal(got[0].Compared, []string{Mix, "b"}) || !slices.Equal(got[1].Compared, []string{"a"}) {
		t.Errorf("got %q and %q", got[0].Compared, got[1].Compared)
	}
}
