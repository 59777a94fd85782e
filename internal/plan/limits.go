package plan

import "time"

// The limits of docs/plans.md. They lie far above what a plan needs, and keep a mistake from taking the machine.
const (
	maxPlanBytes = 1 << 20
	maxValues    = 200_000 // with aliases expanded
	maxDepth     = 32      // of nesting, and of vars that use vars
	maxTextBytes = 16 << 20
	maxFileBytes = 256 << 20 // bodies and certificates, together

	maxPhases   = 1000
	maxChecks   = 10_000 // in all variants together
	maxRequests = 1000
	maxVariants = 20
	maxNamed    = 100     // each of services, proxies, gauges, data files, setup requests and their captures
	maxEach     = 100_000 // rows that get a setup request
	maxPorts    = 1000
	maxName     = 100

	maxRate     = 1_000_000
	maxBurst    = 1_000_000
	maxDuration = 365 * 24 * time.Hour // of all phases together
	maxTimeout  = time.Hour

	maxProblems = 50 // shown
)
