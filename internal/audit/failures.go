package audit

import "github.com/overload/overload/history"

// failure is a way in which a call fails. A service has a path of its own for each, and many retry only some.
type failure struct {
	variant
	kind  string // of its fault, in a history
	words string // that follow "every call"

	// A service that mishandles it leaves its request waiting. That is for another question to fail.
	holds bool
}

var (
	byStatus = failure{variant{name: "failing", fault: "{status: 503}"}, "status", "answered 503", false}
	byReset  = failure{variant{name: "reset", fault: "reset"}, "reset", "reset", false}
	byCut    = failure{variant{name: "cut_body", fault: "{truncate: body}"}, "truncate", "cut short", true}
	byHang   = failure{variant{name: hung, fault: "hang"}, "hang", "hung", true}

	httpFailures = []failure{byStatus, byReset, byCut, byHang}
)

// failures are those under which a dependency's calls can be counted.
func (d *dependency) failures() []failure {
	if d.http {
		return httpFailures
	}
	return []failure{byReset}
}

func (d *dependency) failsFirst(how failure) bool { return how.name == d.failures()[0].name }

func failureIn(p *history.Phase) failure {
	for _, f := range httpFailures {
		if len(p.Faults) > 0 && p.Faults[0].Kind == f.kind {
			return f
		}
	}
	return byReset
}

func (f failure) ofEveryCall() string { return "with every call " + f.words + ", " }
