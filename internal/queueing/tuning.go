package queueing

import "time"

// The tuned numbers of a reading, a check or the probe's conclusion. `go run ./ci/tuning` doubles and halves
// each, and lists those that no test notices. Plain halves, thirds and quartiles stand where they are used.

// Evidence.
const (
	// Sure is the standard deviations by which a sign must stand out. Chance gets that far three times in a million.
	Sure = 4.5
	// Plain is the same for a sign that may overrule a doubt. Patterns in the load itself make one that is only sure.
	Plain = 7.0
	// Likely is the same for a bound on an estimate, and for a sign that only supports another.
	Likely = 2.0
	// TailDeviations cover the p99 of a sum of exponential times, and all ten stretches of a phase.
	TailDeviations = 3.0
	// MinSamples is the fewest requests from which a share, a mean or a percentile is taken.
	MinSamples = 20
	// Few is how often a thing must happen before it is more than an accident.
	Few = 5
	// firstFew answers met so short a queue that they stand for the service time, where no calm phase does.
	firstFew = 3
	// LeastBuckets are needed to show a plateau, and as many rounds of answers even out workers that finish together.
	LeastBuckets = 10
)

// Noise.
const (
	// Outliers is the share at either end of a distribution that pauses can make up.
	Outliers = 0.1
	// Stray is the share of requests that may be unsent, or time out, before that hides what the service did.
	Stray = 0.01
	// Alike is by how much two times may differ and pass for the same: twice the error of a bucket's histogram.
	Alike = 0.125
	// Unlike is by how much they must differ before it is a change, with that error on both sides.
	Unlike = 0.25
	// Hiccup is what a busy machine adds to a short time.
	Hiccup = 5 * time.Millisecond
	// Immediate is a gap between attempts that scheduling alone makes.
	Immediate = 3 * time.Millisecond
	// LongestPause is the most that a pause of the service or of its machine is taken to last.
	LongestPause = 700 * time.Millisecond
	// OwnLag is a median lag that is no noise: we cannot send that fast.
	OwnLag = 20 * time.Millisecond
	// CrowdedShare of a step spent waiting for the machine put real servers' figures far off.
	CrowdedShare = 0.25
	// starvedShare of a run spent so is the least at which started services have got wrong verdicts.
	starvedShare = 0.33
)

// Overload.
const (
	// SustainedShare of requests must have an outcome before it is a feature of the load, and is our error in counting those held.
	SustainedShare = 0.05
	// sustainedBuckets is the share of buckets that must have it too. Three long pauses mark fewer.
	sustainedBuckets = 0.33
	// LastingShare of a phase is more than its pauses cover.
	LastingShare = 0.6
	// OverloadShare of requests are shed at one and a half times the capacity. Pauses do not make a service with room shed so many.
	OverloadShare = 0.3
	// strainedShare of a short step's requests lost, or of a long queue's answers quick, is more than its edges explain.
	strainedShare = 0.15
	// waitedFactor times the service time is slower than chance makes a short step.
	waitedFactor = 1.7
	// LightLoad is the share of its capacity at which a service nearly always has a worker free.
	LightLoad = 0.6
	// leastBusy is well under the half of the time that one worker with no queue is busy in overload.
	leastBusy = 0.3
	// Collapse is the share of its peak under which goodput in overload is a fault of its own.
	Collapse = 0.7
	// DeepQueue requests must pile up before the probe says that nothing limits them.
	DeepQueue = 300.0
)

// Trends.
const (
	// trendBlocks is enough that one pause spoils no bound on a slope.
	trendBlocks = 12
	// leastGrowth is in requests: less is rounding.
	leastGrowth = 0.5
	// wanderSteps times its usual step is as far as a level series moves by chance.
	wanderSteps = 2.0
	// levelDoubt is the growth, as a share of the level, that noise may leave unexcluded in a level series.
	levelDoubt = 0.5
	// swayPerHeld is the variance of the number held, over that number, that independent answers cannot pass.
	swayPerHeld = 1.0
)

// Patterns of shedding.
const (
	// patternVariance is how far a count strays from its share when it repeats every ten requests or so.
	patternVariance = 2.0
	// steadyAllowance is taken off the sign of a steady rate, whose formula flatters a short series.
	steadyAllowance = 2.0
	// recentAdmissions give the usual number ahead of a request, and as many arrivals the share lately shed. Fewer would follow the very steps that show a limit, and more would lag a pause.
	recentAdmissions = 3.0
	// burstyWidth is the range of admissions in a bucket, in deviations of a Poisson count, whose own is 2.6.
	burstyWidth = 3.5
	// shutServiceTimes is longer than any wait for a free worker.
	shutServiceTimes = 4
	// waitSpread is how far the longest waits for a deadline differ, as a share of them. Those for a processor differ more.
	waitSpread = 0.375
	// betterFit times fewer mistakes in a replay is more than a steady pace of answers gives a limit on rate, or a rate gives slots.
	betterFit = 3.0
	// lumpFactor is by how much a typical stretch may differ from the mean before the series is taken to be lumpy.
	lumpFactor = 1.5
)

// p99_near.
const (
	// MostSlowdown is the share by which work may slow under load. We take up to a third of two cores ourselves.
	MostSlowdown = 0.4
	// SharedCore is how many times as long work takes beside another thread on its core. That is no pass, nor the service's fault.
	SharedCore = 2.0
	// MostFront is the wait for a processor that is excused, in multiples of the bound.
	MostFront = 2.0
)

// recovers.
const (
	// BackShare is how far under the baseline's the share of ok may stay.
	BackShare = 0.02
	// DownFactor and DownMargin make a median that is plainly not the baseline's.
	DownFactor = 2
	DownMargin = 20 * time.Millisecond
)

// retries and breaker. Calls are a share of the usual number.
const (
	// QuietFactor times as long as retries went on in the background is longer than a wait that doubles.
	QuietFactor = 3
	// LeastJitter is the spread of gaps, over their length, that a jitter of a tenth either way makes.
	LeastJitter = 0.08
	// JitterOverNoise times what scheduling makes is a spread of gaps that the machine did not make: a gap takes as many wakings.
	JitterOverNoise = 3
	// InStep is how closely retries must keep to one tick, from 0 to 1. Jitter gives 0.65 at the most.
	InStep = 0.8
	// Trickle is what an open breaker lets through, ManyCalls is plainly more, and Resumed is a closed one.
	Trickle   = 0.1
	ManyCalls = 0.3
	Resumed   = 0.8
	// QuickAnswer is one that waited for nothing.
	QuickAnswer = 50 * time.Millisecond
)
