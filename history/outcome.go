package history

// Outcome is what came of a request. Every scheduled request has exactly one.
type Outcome string

// The outcomes.
const (
	OK        Outcome = "ok"        // the expected reply
	Degraded  Outcome = "degraded"  // a fallback answer
	Rejected  Outcome = "rejected"  // the service pushed back
	Failed    Outcome = "failed"    // any other reply, or a broken one
	Refused   Outcome = "refused"   // the connection was refused
	Reset     Outcome = "reset"     // the connection ended before the reply was whole
	Timeout   Outcome = "timeout"   // no whole reply in time
	Abandoned Outcome = "abandoned" // we hung up on purpose before the reply
	Unsent    Outcome = "unsent"    // our side could not see it through
)

// Outcomes lists every outcome, in the order that reports show them.
func Outcomes() []Outcome {
	return []Outcome{OK, Degraded, Rejected, Failed, Refused, Reset, Timeout, Abandoned, Unsent}
}
