package audit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/units"
)

// metricWords has the metrics that the audit's thresholds use, as their messages begin.
var metricWords = []struct {
	metric *regexp.Regexp
	words  string
}{
	{regexp.MustCompile(`^request\.(\S+)\.ok\.rate was (\S+), and phase\.before (\S+/s)`), "$1 was served at $2, against $3 before"},
	{regexp.MustCompile(`^request\.(\S+)\.ok\.rate was`), "$1 was served at"},
	{regexp.MustCompile(`^request\.(\S+)\.ok\.share was (\S+%)`), "$1 was $2 ok"},
	{regexp.MustCompile(`^ok\.share was (\S+%)`), "$1 of requests were ok"},
	{regexp.MustCompile(`^proxy\.(\S+)\.calls was (\S+), and all\.count ([\d,]*\d)`), "the calls to $1 came to $2, and the requests to $3"},
	{regexp.MustCompile(`^proxy\.(\S+)\.calls was`), "the calls to $1 came to"},
	{regexp.MustCompile(`^proxy\.(\S+)\.bytes was ([^\s,]+)`), "it sent $2 to $1"},
	{regexp.MustCompile(`^proxy\.(\S+)\.spacing was ([^\s,]+)`), "its calls to $1 were $2 apart"},
	{regexp.MustCompile(`^timeout\.count was ([\d,]*\d)`), "$1 timed out"},
	{regexp.MustCompile(`^abandoned\.count was ([\d,]*\d)`), "$1 hung up"},
}

// inWords is a threshold's message for one who has never seen its plan.
func inWords(message string) string {
	for _, m := range metricWords {
		message = m.metric.ReplaceAllString(message, m.words)
	}
	return message
}

// alsoPassed ends the message of a pass of retries, whose other plans made no more calls.
func alsoPassed(q history.Question, all []*history.Run) string {
	var others []string
	for _, run := range all {
		at := slices.IndexFunc(run.Phases, func(p *history.Phase) bool { return p.Name == phaseFailing })
		if at >= 0 && run.Audit.Step == retries && run.Audit.Dependency == q.Dependency && run.Plan != q.Plan {
			others = append(others, failureIn(run.Phases[at]).words)
		}
	}
	if len(others) == 0 {
		return ""
	}
	return ", and no more with every call " + strings.Join(others, ", or ")
}

// reword answers a question with a check's figures. The check's own message is for one who wrote the plan.
func reword(question string, r assert.Result, p *history.Phase) string {
	value, waited := r.Evidence["value"], units.Duration(seconds(r.Evidence["longest_ms"]/1000))
	if r.Verdict == assert.Fail && r.Evidence["longest_ms"] > 0 {
		switch question {
		case responseTimeout:
			if took := p.Tally("").Latency.Max(); took > 0 && units.Milliseconds(took) < r.Evidence["longest_ms"]/2 {
				return "it answered after " + units.Duration(took) + ", but left its hung call open for " + waited + " or more"
			}
			return "it waited " + waited + " or more on a hung call"
		case connectTimeout:
			return "it waited " + waited + " or more to connect"
		}
	}
	if r.Verdict != assert.Pass {
		return r.Message
	}
	switch question {
	case responseTimeout:
		return "it gave up on a hung call after " + waited
	case connectTimeout:
		return "with no answer to its connects, it replied after " + waited
	case retries:
		failing := failureIn(p).ofEveryCall()
		if p.Scheduled() > 1 {
			return failing + units.Count(p.Scheduled()) + " requests came with " + units.Plural(int(value), "call") + ", those in the background included"
		}
		return failing + "one request made " + units.Plural(int(value), "call")
	case isolation:
		return "requests that never call it stayed ok while it was slow or hung"
	case goodput:
		return "under overload it served " + units.Rate(value) + ", which is 80% of its capacity or more"
	case leaks:
		return "after callers hung up, it still served " + units.Rate(value)
	case survival:
		return "it stayed up, and worked again once the dependency was back"
	}
	// The rest is advice to check the capacity, which leaks does.
	message, _, _ := strings.Cut(r.Message, "; that holds at this load")
	return message
}
