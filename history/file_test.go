package history_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/overload/overload/history"
)

func written(t *testing.T, runs ...*history.Run) string {
	t.Helper()
	var file bytes.Buffer
	if err := history.Write(&file, runs); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func TestReadGivesBackWhatWasWritten(t *testing.T) {
	file := written(t, shard(1, time.Second))
	for _, saved := range []string{file, strings.ReplaceAll(file, "\n", "\r\n"), "\ufeff" + file} {
		runs, err := history.Read(strings.NewReader(saved))
		if err != nil {
			t.Fatal(err)
		}
		if again := written(t, runs...); again != file {
			t.Errorf("wrote\n%s\nthen\n%s", file, again)
		}
	}
}

func TestReadNamesWhatIsWrong(t *testing.T) {
	good := written(t, shard(1, time.Second))
	swap := func(old, with string) string { return strings.Replace(good, old, with, 1) }
	for file, want := range map[string]string{
		"":                                    "empty",
		good[:len(good)/2]:                    "cut off",
		good[:len(good)-2]:                    "cut off",
		"target: http://localhost":            "not a history file",
		`{"format": 1, "verdict": "pass"}`:    "not by --json",
		swap(`"format":1`, `"format":2`):      "upgrade",
		swap(`"count":1`, `"count":2`):        "damaged",
		swap(`"end":1`, `"end":1000000`):      "damaged",
		swap(`"lag":"HIST`, `"lag":"HUSH`):    "damaged",
		swap(`"phases":[`, `"phases":[null,`): "damaged",
	} {
		if _, err := history.Read(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want …%s…", file, err, want)
		}
	}
}

func TestReadRefusesFiguresThatDisagree(t *testing.T) {
	var quick history.Histogram
	for range 10 {
		quick.Record(ms)
	}
	for name, change := range map[string]func(*history.Tally, *history.Traffic){
		"a quicker histogram":        func(t *history.Tally, _ *history.Traffic) { t.Latency = quick },
		"a quicker net histogram":    func(t *history.Tally, _ *history.Traffic) { t.Net = quick },
		"both":                       func(t *history.Tally, _ *history.Traffic) { t.Latency, t.Net = quick, quick },
		"a bucket with no histogram": func(t *history.Tally, _ *history.Traffic) { t.Buckets[0].Latency = history.Histogram{} },
		"a bucket that counts fewer": func(t *history.Tally, _ *history.Traffic) { t.Buckets[0].Count-- },
		"no timeline":                func(t *history.Tally, _ *history.Traffic) { t.Buckets = nil },
		"more late than there were":  func(t *history.Tally, _ *history.Traffic) { t.Disturbed, t.Buckets[0].Disturbed = 11, 11 },
		"fewer calls":                func(_ *history.Tally, t *history.Traffic) { t.Calls-- },
		"a path of no call": func(_ *history.Tally, t *history.Traffic) {
			t.Traces[0].Paths = slices.Repeat([]int{99}, len(t.Traces[0].At))
		},
		"a shorter trace": func(_ *history.Tally, t *history.Traffic) { t.Traces[0].Calls-- },
	} {
		r := begun("only")
		db := r.Proxy("db")
		for range 10 {
			db.Call(at(0), "id").End(at(0))
			r.Request(history.Sample{Outcome: history.OK, Due: at(0), Sent: at(0), End: at(50 * ms)})
		}
		run := r.Finish(at(100 * ms))
		if _, err := history.Read(strings.NewReader(written(t, run))); err != nil {
			t.Fatal(err)
		}
		change(run.Phases[0].Tallies[0], run.Phases[0].Traffic["db"])
		if _, err := history.Read(strings.NewReader(written(t, run))); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
