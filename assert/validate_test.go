package assert_test

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
)

var badChecks = map[string]string{
	"queue_bonded":                                          `did you mean "queue_bounded"`,
	"queue_bounded {max_held: 3}":                           "after a colon",
	"queue_bounded: 17":                                     "{key: value}",
	"queue_bounded: {max_hel: 3}":                           `did you mean "max_held"`,
	"queue_bounded: {max_held:3}":                           "space after its colon",
	"queue_bounded: {max_held: 0.5}":                        "whole number",
	"queue_bounded: {max_held: 1, max_held: 2}":             "twice",
	"queue_bounded: {gauge: waiting}":                       "needs max_held",
	"queue_bounded: {request: wrok}":                        `did you mean "work"`,
	"{queue_bounded: null, max_held: 3}":                    "one check",
	"rejections_fast: {p99: 20}":                            "write 20s or 20ms",
	"rejections_fast: {p99: 0s}":                            "more than 0s",
	"p99_near: {queue: 16}":                                 "needs service_time",
	"p99_near: {queu: 16, service_time: 1ms}":               `did you mean "queue"`,
	"p99_near: {queue: 1, baseline: test}":                  "does not come before",
	"p99_near: {queue: 1, baseline: calm, tolerance: 0.25}": "write 25%",
	"recovers: {within: 3s, baseline: calm}":                "make the phase longer",
	"gives_up: {proxy: cache, within: 1s}":                  "needs hang",
	"gives_up: {proxy: bd, within: 1s}":                     "unknown proxy",
	"retries: {proxy: db, max: 3}":                          "use reset or hang",
	"retries: {proxy: cache, max: 3}":                       "protocol: http",
	"breaker: {proxy: db, opens_within: 1s}":                "not observable",
	"concurrency_limit: {max: 3, proxy: db}":                "not observable",
	"proxy.db.calls == 0":                                   "not observable",
	"protects":                                              "as in {request: health}",
	"protects: {request: work}":                             "another request",
	"drains: {service: api, within: 1s}":                    "add signals: {api: TERM}",
	"drains: {service: db, within: 1s}":                     "unknown service",
	"drops_abandoned: {proxy: cache, within: 1s}":           "needs correlate",
	"drops_abandoned: {proxy: db, within: 1s}":              "add abandon",
	"retries: {proxy: db, budget: 0.2}":                     "write 1.2",
	"breaker: {proxy: db, max_trials: 0}":                   "1 or more",
	"ok.p99 < 2x capacity":                                  "capacity is a rate",
	"ok.share > 99% per 10s":                                "make it longer",
	"ok.share > 99% per 10ms":                               "use per 100ms or more",
	"ok.share > 99% per 1":                                  "per:",
	"gauge.waiting.max < 5 per 1s":                          "leave it out",
	"ok.count > 1x phase.calm per 1s":                       "compare rates or shares",
	"ok.p99":                                                "METRIC OP VALUE",
	"ok.p99 < 5%":                                           "ok.p99 is a duration",
	"ok.share > 0.99":                                       "write 99%",
	"ok.rate > 90":                                          "write 90/s",
	"ok.count > 5ms":                                        "is a count",
	"ok.p99 = 5ms":                                          "unknown comparison",
	"ok.p99 == 5ms":                                         "never exactly",
	"ok.p99.9 < 5ms":                                        "p999",
	"p99 < 5ms":                                             "ok.p99",
	"rejectd.count < 5":                                     `did you mean "rejected"`,
	"work.ok.count < 5":                                     "request.work.ok.count",
	"ok.p99 < 2x phase.clam":                                `did you mean "calm"`,
	"ok.p99 < 2x calm":                                      "phase.calm",
	"ok.p99 < 2x variant.dead":                              "unknown earlier variant",
	"ok.p99 < ok.count":                                     "cannot be compared",
	"unsent.p99 < 1s":                                       "count or share",
	"service.api.rss < 200":                                 "200MB",
	strings.Repeat("[", 5000):                               "over the limit",
}

func TestValidateNamesTheFix(t *testing.T) {
	run := play(calm, act{fault: "refuse", each: always(fallback)})
	for check, want := range badChecks {
		run.Phases[1].Checks = []string{"ok.count > 0", check}
		problems := assert.Validate([]*history.Run{run})
		if len(problems) != 1 || problems[0].Phase != 1 || problems[0].Check != 1 || !strings.Contains(problems[0].Err.Error(), want) {
			t.Errorf("%.50s: got %v, want …%s…", check, problems, want)
		}
	}
}

func TestEveryCheckAndSettingIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../docs/checks.md")
	if err != nil {
		t.Fatal(err)
	}
	sections := strings.Split(string(page), "\n## ")
	for _, name := range assert.Names() {
		at := slices.IndexFunc(sections, func(s string) bool { return strings.HasPrefix(s, "`"+name+"`") })
		if at < 0 {
			t.Errorf("docs/checks.md has no section on %s", name)
			continue
		}
		for _, key := range assert.Settings(name) {
			if key != "request" && !strings.Contains(sections[at], "`"+key+"`") {
				t.Errorf("docs/checks.md does not give %s of %s", key, name)
			}
		}
	}
}

var goodChecks = []string{
	"queue_bounded", "Queue_Bounded: {Gauge: waiting, max_held: 5}", `{"rejections_fast": {p99: 1s}}`, "p99_near: {queue: 1, workers: 2, baseline: calm}",
	"concurrency_limit: {max: 1, proxy: db}", "concurrency_limit: {max: 1, service_time: 1s}", "recovers: {within: 100ms, baseline: calm}",
	"gives_up: {proxy: db, within: 100ms}", "retries: {proxy: db, max: 2, backoff: true, jitter: true}", "breaker: {proxy: db, opens_within: 100ms}",
	"request.work.ok.p999 <= 2x phase.calm", "gauge.waiting.increase == rejected.count", "all.rate > 1/s", "ok.mean < 1s",
	"ok.share > 9% per 1s", "all.p50 < 1s per 1050ms", "proxy.db.calls <= ok.count per 1s", "ok.rate > 0.1x capacity", "retries: {proxy: db, budget: 2}",
	"breaker: {proxy: db, max_trials: 1}", "drops_abandoned: {proxy: db, within: 100ms}",
}

func smallRun() *history.Run {
	brief := act{name: "calm", rate: 20, length: time.Second, each: always(healthy), gauge: func(time.Duration) float64 { return 1 }}
	run := play(brief, act{rate: 20, length: 1200 * ms, fault: "hang", each: every(2, hangs(history.OK, 50*ms, 50*ms), rejected), gauge: brief.gauge})
	run.Phases[1].Checks = goodChecks
	return run
}

func mustJudge(t *testing.T, runs []*history.Run) {
	t.Helper()
	if _, err := json.Marshal(assert.Judge(runs)); err != nil {
		t.Fatal(err)
	}
}

func FuzzCheck(f *testing.F) {
	run := smallRun()
	if problems := assert.Validate([]*history.Run{run}); len(problems) > 0 {
		f.Fatal(problems)
	}
	for check := range badChecks {
		f.Add(check)
	}
	for _, check := range goodChecks {
		f.Add(check)
	}
	f.Fuzz(func(t *testing.T, check string) {
		run.Phases[1].Checks = []string{check}
		runs := []*history.Run{run}
		mustJudge(t, runs)
		if len(assert.Validate(runs)) > 0 && assert.Judge(runs)[0].Verdict != unsure {
			t.Errorf("%q is invalid, yet got a verdict", check)
		}
	})
}

// Whatever history.Read lets through, merging and judging must survive.
func FuzzHistoryFile(f *testing.F) {
	var file bytes.Buffer
	if err := history.Write(&file, []*history.Run{smallRun()}); err != nil {
		f.Fatal(err)
	}
	f.Add(file.Bytes())
	checks, _ := json.Marshal(goodChecks)
	f.Add([]byte(`{"kind":"overload history","format":1,"runs":[{"timeout":2000000000,"requests":["work"],"gauges":["waiting"],` +
		`"proxies":[{"name":"db","http":true,"correlate":"X"}],"phases":[{"name":"calm","start":0,"end":100,"width":100000000},` +
		`{"duration":1100000000,"start":100,"end":1200000000,"width":100000000,"faults":[{"proxy":"db","kind":"hang","share":1}],` +
		`"traffic":{"db":{"calls":1,"faulted":1}},"checks":` + string(checks) + `}]}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if runs, err := history.Read(bytes.NewReader(data)); err == nil {
			if runs, err = history.Merge(runs); err == nil {
				mustJudge(t, runs)
			}
		}
	})
}
