// Package demos lists the runs of ready-made plans that `overload demo` shows.
package demos

// Demo shows one way to fail, and the defence against it.
type Demo struct {
	Name    string
	Summary string
	Steps   []Step
}

// Step is one run of a plan.
type Step struct {
	Title   string   // what sets this step apart from the others
	Plan    string   // a file in plans.FS
	Set     []string // each name=value, as for --set
	Verdict string   // the one it is there to show: "pass" or "fail"
}

// All lists the demos. The first is the default.
func All() []Demo {
	return []Demo{
		{"queue", "A bounded queue sheds a surge; an unbounded one drowns in it", []Step{
			{"A queue of 16 slots", "queue.yaml", []string{"queue=16"}, "pass"},
			{"A queue with no limit", "queue.yaml", nil, "fail"},
		}},
		{"dead-vs-slow", "A slow dependency does more harm than a dead one", []Step{
			{"No timeouts", "dead-vs-slow.yaml", nil, "fail"},
			{"Timeouts and a fallback", "dead-vs-slow.yaml", []string{"timeout=100ms", "fallback=true"}, "pass"},
		}},
		{"timeouts", "A call needs a connect timeout and a response timeout", []Step{
			{"Neither timeout", "timeouts.yaml", nil, "fail"},
			{"Both timeouts", "timeouts.yaml", []string{"connect_timeout=100ms", "response_timeout=100ms"}, "pass"},
		}},
		{"retries", "Three hops of three attempts make 27 calls", []Step{
			{"Every hop retries", "retries.yaml", nil, "fail"},
			{"Only the first hop retries", "retries.yaml", []string{"inner_attempts=1"}, "pass"},
		}},
		{"breaker", "A breaker stops calling a stuck dependency, and resumes once it heals", []Step{
			{"No breaker", "breaker.yaml", nil, "fail"},
			{"A breaker", "breaker.yaml", []string{"breaker=500ms"}, "pass"},
		}},
		{"fallback", "A fallback turns errors into degraded answers", []Step{
			{"No fallback", "fallback.yaml", nil, "fail"},
			{"A fallback", "fallback.yaml", []string{"fallback=true"}, "pass"},
		}},
		{"hidden-queue", "A queue behind a 202 shows only on a gauge", []Step{
			{"A queue with no limit", "hidden-queue.yaml", nil, "fail"},
			{"A queue of 32 slots", "hidden-queue.yaml", []string{"queue=32"}, "pass"},
		}},
		{"retry-storm", "Retries keep a service down after the spike has gone", []Step{
			{"A queue with no limit", "retry-storm.yaml", nil, "fail"},
			{"A queue of 16 slots", "retry-storm.yaml", []string{"queue=16"}, "pass"},
		}},
		{"grpc", "A gRPC service sheds a surge with RESOURCE_EXHAUSTED, or misses its deadlines", []Step{
			{"A queue with no limit", "grpc.yaml", nil, "fail"},
			{"A queue of 16 slots", "grpc.yaml", []string{"queue=16"}, "pass"},
		}},
		{"stream", "A queue delays the first event of a stream, and not the rest", []Step{
			{"A queue with no limit", "stream.yaml", nil, "fail"},
			{"A queue of 8 slots", "stream.yaml", []string{"queue=8"}, "pass"},
		}},
		{"slow-body", "A timeout that ends at the headers waits for the body for ever", []Step{
			{"A timeout on the headers", "slow-body.yaml", nil, "fail"},
			{"A timeout on the whole call", "slow-body.yaml", []string{"only_headers=false"}, "pass"},
		}},
		{"retry-after", "A retry must wait for as long as the dependency asks", []Step{
			{"Its own backoff", "retry-after.yaml", nil, "fail"},
			{"It obeys Retry-After", "retry-after.yaml", []string{"obeys=true"}, "pass"},
		}},
		{"retry-budget", "Three attempts triple the load; a budget adds a tenth", []Step{
			{"No budget", "retry-budget.yaml", nil, "fail"},
			{"A budget of 10%", "retry-budget.yaml", []string{"budget=10%"}, "pass"},
		}},
		{"half-open", "A half-open breaker must let one call through, not all", []Step{
			{"Every caller tries", "half-open.yaml", nil, "fail"},
			{"One trial at a time", "half-open.yaml", []string{"trials=1"}, "pass"},
		}},
		{"abandoned", "Calls go on for callers who have left", []Step{
			{"It calls on", "abandoned.yaml", nil, "fail"},
			{"It cancels its calls", "abandoned.yaml", []string{"cancels=true"}, "pass"},
		}},
		{"deploy", "TERM cuts the requests in flight, unless the service drains", []Step{
			{"It exits at once", "deploy.yaml", nil, "fail"},
			{"It drains", "deploy.yaml", []string{"drain=5s"}, "pass"},
		}},
		{"health", "A health check that shares the queue fails under overload", []Step{
			{"In the queue", "health.yaml", nil, "fail"},
			{"Past the queue", "health.yaml", []string{"queue_health=false"}, "pass"},
		}},
		{"leak", "Callers who hang up take the capacity with them", []Step{
			{"It loses workers", "leak.yaml", nil, "fail"},
			{"It keeps them", "leak.yaml", []string{"leaks=0"}, "pass"},
		}},
		{"blip", "A short outage vanishes in the average of a phase", []Step{
			{"Down for 800ms", "blip.yaml", nil, "fail"},
			{"Never down", "blip.yaml", []string{"outage=none"}, "pass"},
		}},
	}
}
