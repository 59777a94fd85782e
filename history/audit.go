package history

// Audit is a run's part in an audit. The first run also holds what concerns all of them.
type Audit struct {
	Step       string `json:"step"` // the kind of plan
	Dependency string `json:"dependency,omitempty"`

	Questions []Question          `json:"questions,omitempty"`
	Callers   map[string][]string `json:"callers,omitempty"` // by dependency, the requests that were seen to call it
}

// Question says which checks of which plan answer one of an audit's questions.
type Question struct {
	Name       string `json:"name"`
	Dependency string `json:"dependency,omitempty"`
	Skipped    string `json:"skipped,omitempty"`  // why it does not apply
	Doubt      string `json:"doubt,omitempty"`    // why it has no answer, whatever its checks say
	Untested   string `json:"untested,omitempty"` // what a pass says nothing of

	Plan    string        `json:"plan,omitempty"`
	Request string        `json:"request,omitempty"` // the one that it was asked with
	Checks  []AuditsCheck `json:"checks,omitempty"`
}

// AuditsCheck is the place of a check in a plan, and what it counts for.
type AuditsCheck struct {
	Phase int    `json:"phase"`
	Index int    `json:"index"`
	Role  string `json:"role,omitempty"`
	Means string `json:"means,omitempty"` // in words, that it did not pass
}
