package report

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"github.com/overload/overload/history"
)

func decoded(t *testing.T, r *Report) gjson.Result {
	t.Helper()
	out := written(t, r, "json")
	if !gjson.Valid(out) {
		t.Fatalf("not JSON:\n%s", out)
	}
	return gjson.Parse(out)
}

func TestJSON(t *testing.T) {
	t.Parallel()
	all := samples()
	for sample, fields := range map[string]map[string]string{
		"pass": {
			"format": "1", "runs.0.plan": "simulation", "runs.0.variant": "", "runs.0.phases.1.scheduled": "1800",
			"runs.0.phases.1.lag_p99_ms": "0", "runs.0.phases.1.outcomes.unsent.count": "0", "runs.0.phases.1.outcomes.unsent.p99_ms": "",
			"runs.0.phases.1.checks.#.check":         `["queue_bounded","rejections_fast","p99_near"]`,
			"runs.0.phases.1.checks.0.evidence.held": "17", "runs.0.phases.0.checks": "[]",
		},
		"variants": {
			"runs.0.variant": "dead", "runs.0.phases.1.scheduled": "200", "runs.0.phases.1.outcomes.failed.count": "100",
			"runs.0.phases.1.outcomes.failed.p50_ms": "1", "runs.0.phases.1.outcomes.failed.causes.502": "100",
			"runs.0.phases.1.retries.failed.count": "200", "runs.0.phases.1.requests.list.outcomes.ok.share": "1",
			"runs.0.phases.0.proxies.stock.calls": "100", "runs.0.phases.1.proxies.stock.observable": "false",
			"runs.0.phases.1.proxies.stock.calls": "", "runs.2.phases.1.gauges.waiting.max": "", "comparisons.0.most_harm.0": "slow",
		},
		"interrupted": {"runs.0.phases.2.began": "false", "runs.0.phases.2.lag_p99_ms": "", "runs.0.phases.2.outcomes.ok.count": "0"},
		"nothing":     {"runs": "[]"},
	} {
		doc := decoded(t, all[sample])
		for path, want := range fields {
			if got := doc.Get(path).String(); got != want {
				t.Errorf("%s: %s is %q, want %q", sample, path, got, want)
			}
		}
	}
}

func TestJSONGrowsWithWhatWasSent(t *testing.T) {
	t.Parallel()
	for size, want := range map[int]int{20: 20, 200: 1} {
		run := &history.Run{Plan: "wide", Timeout: time.Second}
		recorder := history.NewRecorder(run)
		for i := range size {
			run.Requests = append(run.Requests, strconv.Itoa(i))
			at := time.Unix(int64(i), 0)
			recorder.Begin(at, &history.Phase{Name: strconv.Itoa(i), Duration: time.Second})
			recorder.Request(history.Sample{Phase: i, Request: strconv.Itoa(i), Outcome: history.OK, Due: at, Sent: at, End: at.Add(time.Millisecond)})
		}
		listed := decoded(t, New([]*history.Run{recorder.Finish(time.Unix(int64(size), 0))})).Get("runs.0.phases.7.requests")
		if got := len(listed.Map()); got != want || listed.Get("7.outcomes.ok.count").Int() != 1 {
			t.Errorf("of %d requests, a phase that sent one lists %d, want %d: %.200s", size, got, want, listed.Raw)
		}
	}
}

// The published schemas let later versions add fields. Here they may not, and
// each field that they describe must turn up, so that neither side drifts.
func TestSchemasAreTrue(t *testing.T) {
	t.Parallel()
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	described := map[string]bool{}
	for _, name := range []string{"report.schema.json", "probe.schema.json"} {
		data, err := os.ReadFile(filepath.Join("../../schema", name))
		if err != nil {
			t.Fatal(err)
		}
		doc := parsed(t, string(data))
		eachObject(doc, func(object map[string]any) {
			if properties, ok := object["properties"].(map[string]any); ok && object["type"] == "object" {
				object["additionalProperties"] = false
				for field := range properties {
					described[field] = true
				}
			}
		})
		if err := compiler.AddResource(name, doc); err != nil {
			t.Fatal(err)
		}
	}
	all := samples()
	estimated := surge(16)
	estimated.Probe = true
	all["estimated"] = New([]*history.Run{estimated})
	all["impatient"] = of(impatient())
	all["deployed"] = of(deployed())
	all["streamed"] = of(streamed())
	for name, r := range all {
		schema := "report.schema.json"
		if name == "probe" || name == "estimated" {
			schema = "probe.schema.json"
		}
		doc := parsed(t, written(t, r, "json"))
		if err := compiler.MustCompile(schema).Validate(doc); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		eachObject(doc, func(object map[string]any) {
			for field := range object {
				delete(described, field)
			}
		})
	}
	for field := range described {
		t.Errorf("no sample has the field %s", field)
	}
}

func parsed(t *testing.T, text string) any {
	t.Helper()
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func eachObject(value any, visit func(map[string]any)) {
	switch v := value.(type) {
	case map[string]any:
		visit(v)
		for _, child := range v {
			eachObject(child, visit)
		}
	case []any:
		for _, child := range v {
			eachObject(child, visit)
		}
	}
}
