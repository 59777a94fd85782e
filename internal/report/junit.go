package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/internal/audit"
	"github.com/overload/overload/internal/report/figures"
	"github.com/overload/overload/internal/report/text"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Skipped   int         `xml:"skipped,attr"`
	Time      string      `xml:"time,attr,omitempty"`
	Timestamp string      `xml:"timestamp,attr,omitempty"`
	Cases     []junitCase `xml:"testcase"`
	Output    string      `xml:"system-out,omitempty"`
}

type junitCase struct {
	Name    string       `xml:"name,attr"`
	Class   string       `xml:"classname,attr"`
	Failure *junitReason `xml:"failure"`
	Error   *junitReason `xml:"error"`
	Skipped *junitReason `xml:"skipped"`
	Output  string       `xml:"system-out,omitempty"`
}

type junitReason struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Detail  string `xml:",chardata"`
}

// WriteJUnit writes a suite for each run and a case for each check. An
// inconclusive check is an error, since CI pages show a skipped case as green.
func (r *Report) WriteJUnit(w io.Writer) error {
	all := junitSuites{Name: "overload"}
	names := distinct{}
	if r.audit != nil {
		all.Suites = append(all.Suites, r.audit.junit())
	} else {
		for _, run := range r.runs {
			all.Suites = append(all.Suites, junitOf(run, names.of(text.Plain(run.Title()))))
		}
	}
	for _, e := range r.errors {
		lines := text.Lines("could not run: " + e.Message)
		suite := &junitSuite{Name: names.of(text.Plain(e.Plan))}
		suite.add(junitCase{Name: "runs", Error: &junitReason{lines[0], "could not run", strings.Join(lines, "\n")}})
		all.Suites = append(all.Suites, suite)
	}
	for _, suite := range all.Suites {
		all.Tests += suite.Tests
		all.Failures += suite.Failures
		all.Errors += suite.Errors
	}
	data, err := xml.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	return err
}

func junitOf(r *figures.Run, name string) *junitSuite {
	s := newScreen()
	s.run(r)
	suite := &junitSuite{Name: name, Time: fmt.Sprintf("%.3f", time.Duration(r.Duration).Seconds()), Output: s.String()}
	if !r.Start.IsZero() {
		suite.Timestamp = r.Start.UTC().Format("2006-01-02T15:04:05")
	}
	names := distinct{}
	for _, c := range r.AllChecks() {
		suite.add(junitCaseOf(names.of(text.Plain(strings.TrimPrefix(c.Phase+": "+c.Text, ": "))), c.Verdict, c.Message, c.Advice))
	}
	if len(suite.Cases) == 0 {
		why := "nothing was checked"
		if r.Probe != nil {
			heading, words := figures.Behaviour(r.Probe)
			why = "a probe checks nothing. " + heading.Text + ": " + words
		}
		suite.add(junitCase{Name: "no checks", Skipped: &junitReason{Message: why}})
	}
	return suite
}

func junitCaseOf(name string, verdict assert.Verdict, message, advice string) junitCase {
	message = text.Plain(message)
	tc, reason := junitCase{Name: name}, &junitReason{message, string(verdict), strings.TrimSpace(message + "\n" + text.Plain(advice))}
	switch verdict {
	case assert.Pass:
		tc.Output = message
	case assert.Fail:
		tc.Failure = reason
	case audit.Skipped:
		tc.Skipped = &junitReason{Message: message}
	default:
		reason.Message = "inconclusive: " + message
		tc.Error = reason
	}
	return tc
}

func (s *junitSuite) add(tc junitCase) {
	tc.Class = s.Name
	s.Cases = append(s.Cases, tc)
	s.Tests++
	switch {
	case tc.Failure != nil:
		s.Failures++
	case tc.Error != nil:
		s.Errors++
	case tc.Skipped != nil:
		s.Skipped++
	}
}

// distinct numbers a name that comes again. CI services keep one case for each name, and it could be the one that passed.
type distinct map[string]int

func (d distinct) of(name string) string {
	d[name]++
	if d[name] == 1 {
		return name
	}
	return d.of(fmt.Sprintf("%s (%d)", name, d[name]))
}
