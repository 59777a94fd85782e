package history_test

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
)

// The sample is a real run, and stands for the files that users keep. Never write
// it again: a new format gets a sample of its own, beside this one.
func TestFormat1StillOpens(t *testing.T) {
	data, err := os.ReadFile("testdata/format-1.json")
	if err != nil {
		t.Fatal(err)
	}
	runs, err := history.Read(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}

	// Read passes over a field that it does not know, so a renamed one would be lost without a word.
	strict := json.NewDecoder(bytes.NewReader(data))
	strict.DisallowUnknownFields()
	if err := strict.Decode(&struct {
		Kind   string
		Format int
		Runs   []*history.Run
	}{}); err != nil {
		t.Errorf("part of the file is no longer read: %v", err)
	}

	var got []string
	for _, judgement := range assert.Judge(runs) {
		for _, phase := range judgement.Phases {
			for _, result := range phase {
				got = append(got, string(result.Verdict))
			}
			got = append(got, "|")
		}
	}
	const want = "pass inconclusive | pass pass fail pass | fail pass | " +
		"pass inconclusive | pass pass fail pass | fail pass inconclusive |"
	if strings.Join(got, " ") != want {
		t.Errorf("the verdicts are\n%s, want\n%s", strings.Join(got, " "), want)
	}
	surge := runs[0].Phases[1]
	if scheduled, rejected := surge.Scheduled(), surge.Tally("order", history.Rejected).Latency.Count(); scheduled != 750 || rejected != 475 {
		t.Errorf("%d scheduled and %d rejected, want 750 and 475", scheduled, rejected)
	}
}

// These hold no connect times, and do not say what the first rejection found in flight.
func TestFormat1KeepsItsVerdictsOnPlainQueues(t *testing.T) {
	for name, want := range map[string]string{"bounded": "pass pass pass pass fail fail", "unbounded": "fail fail fail"} {
		data, err := os.ReadFile("testdata/format-1-" + name + ".json")
		if err != nil {
			t.Fatal(err)
		}
		runs, err := history.Read(bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, result := range assert.Judge(runs)[0].Phases[1] {
			got = append(got, string(result.Verdict))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: %q, want %s", name, got, want)
		}
	}
}
