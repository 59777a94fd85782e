//go:build unix

package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/internal/testserver"
)

// scenario is a service whose truth is known from how it is built.
type scenario struct {
	name  string
	run   string                                           // the command of a service that the plan starts; or else:
	back  testserver.Program                               // a real server,
	front func(back *testserver.Server) testserver.Program // and perhaps another in front of it

	capacity   float64 // requests a second
	rejections string  // the plan's, where the default does not fit
	cpuBound   bool    // it has that capacity only with the cores to itself
	claims     []claim
}

// claim is a check with its right verdict. Inconclusive is never wrong, and the other two are unless they are the right one.
type claim struct {
	check string
	right assert.Verdict
}

func scenarios() []scenario { return append(sleeping(), computing()...) }

// sleeping are the services whose work is a wait. But for one, each has four workers.
func sleeping() []scenario {
	const (
		workers, slots = 4, 12
		serviceTime    = 40 * time.Millisecond
		seen           = 42 * time.Millisecond // by a caller, with the timer's lateness and the way there and back
		capacity       = workers * float64(time.Second/serviceTime)
		anyLab         = "${overload} lab --listen 127.0.0.1:${port.service} --seed ${var.seed} --service-time 40ms "
		lab            = anyLab + "--workers 4 "
	)
	node := func(slots int) testserver.Program { return testserver.NodeQueue(workers, slots, serviceTime) }
	nginx := func(limit int) func(*testserver.Server) testserver.Program {
		return func(back *testserver.Server) testserver.Program { return testserver.NginxLimitConn(back.Addr, limit) }
	}
	haproxy := func(wait time.Duration) func(*testserver.Server) testserver.Program {
		return func(back *testserver.Server) testserver.Program {
			return testserver.HAProxyQueue(back.Addr, workers, wait)
		}
	}
	fastCGI := func(back *testserver.Server) testserver.Program { return testserver.NginxFastCGI(back.Addr) }
	pool := func(slots int) func(*testserver.Server) testserver.Program {
		return func(back *testserver.Server) testserver.Program {
			return testserver.NodeAt(script("pool.js"), "--database="+back.URL,
				fmt.Sprint("--workers=", workers), fmt.Sprint("--queue=", slots), fmt.Sprint("--service-time=", serviceTime.Milliseconds()))
		}
	}
	stated := near(workers, slots, seen)
	holds := func(slots int) []claim {
		return append(three(near(workers, slots, seen), assert.Pass, assert.Pass, assert.Pass),
			claim{maxHeld(workers + slots + 1), assert.Pass}, claim{maxHeld(slots - 1), assert.Fail}, claim{near(workers, slots/6, seen), assert.Fail})
	}
	bounded := holds(slots)
	unbounded := three(stated, assert.Fail, assert.Fail, assert.Fail)
	deadline := []claim{{"queue_bounded", assert.Pass}, {"rejections_fast", assert.Fail}}
	all := []scenario{
		{name: "lab, bounded", run: lab + "--queue 12", claims: bounded},
		{name: "lab, bounded, exponential", run: lab + "--queue 12 --distribution exponential",
			claims: three("p99_near: {queue: 12, workers: 4, baseline: calm}", assert.Pass, assert.Pass, assert.Pass)},
		{name: "lab, unbounded", run: lab, claims: unbounded},
		{name: "lab, unbounded, newest first", run: lab + "--newest-first", claims: unbounded},
		{name: "lab, unbounded, sheds 30%", run: lab + "--shed 30%", claims: three(stated, assert.Fail, assert.Inconclusive, assert.Fail)},
		{name: "lab, 200ms deadline", run: lab + "--queue 0 --when-full 200ms", claims: deadline},
		{name: "lab, never saturated", run: anyLab + "--workers 50 --queue 0",
			claims: three(stated, assert.Inconclusive, assert.Inconclusive, assert.Inconclusive)},
		{name: "Node, bounded", back: node(slots), claims: bounded},
		{name: "Node, unbounded", back: node(-1), claims: unbounded},
		{name: "nginx, `limit_conn` 16", back: node(-1), front: nginx(workers + slots), claims: bounded},
		{name: "nginx, `limit_conn` 5000", back: node(-1), front: nginx(5000), claims: unbounded},
		{name: "HAProxy, `timeout queue` 30s", back: node(-1), front: haproxy(30 * time.Second), claims: unbounded},
		{name: "HAProxy, `timeout queue` 200ms", back: node(-1), front: haproxy(200 * time.Millisecond), claims: deadline},
		{name: "Tomcat, `maxQueueSize` 12", back: testserver.TomcatExecutor(workers, slots, serviceTime), rejections: "reset", claims: bounded},
		{name: "Tomcat, `acceptCount` 12", back: testserver.TomcatThreads(workers, slots, serviceTime), rejections: "reset", claims: unbounded},
		{name: "php-fpm, `listen.backlog` 8", back: testserver.PHP(workers, 8, serviceTime), front: fastCGI, rejections: "502", claims: holds(8 + 1)},
		{name: "php-fpm, `listen.backlog` 4096", back: testserver.PHP(workers, 4096, serviceTime), front: fastCGI, rejections: "502", claims: unbounded},
		{name: "PostgreSQL pool, bounded", back: testserver.Postgres(), front: pool(slots), claims: bounded},
		{name: "PostgreSQL pool, unbounded", back: testserver.Postgres(), front: pool(-1), claims: unbounded},
	}
	for i := range all {
		all[i].capacity = capacity
	}
	return all
}

// computing are the services whose work is about 10ms of a core, on two cores or more. Requests also wait for a core
// before they reach the limiter, so how many are held does not follow exactly from W and C.
func computing() []scenario {
	const (
		slots       = 10
		serviceTime = 10 * time.Millisecond
		perCore     = float64(time.Second / serviceTime)
		goService   = "${var.cpubound} -listen 127.0.0.1:${port.service} "
		goLimited   = goService + "-workers 2 -queue 10 "
	)
	nodeService := fmt.Sprintf("node %q --listen=127.0.0.1:${port.service} --service-time=10 ", script("cpubound.js"))
	// What that work takes changes with the host's other guests, so it is measured in each run.
	near := func(workers, slots int) string {
		return fmt.Sprintf("p99_near: {queue: %d, workers: %d, baseline: calm}", slots, workers)
	}
	tooShort := func(workers int) []claim {
		return []claim{{maxHeld(slots / 2), assert.Fail}, {near(workers, workers), assert.Fail}}
	}
	bounded := func(workers int) []claim {
		return append(three(near(workers, slots), assert.Pass, assert.Pass, assert.Pass), tooShort(workers)...)
	}
	unbounded := func(workers int) []claim {
		return three(near(workers, slots), assert.Fail, assert.Fail, assert.Fail)
	}
	return []scenario{
		{name: "CPU-bound Go, bounded", run: goLimited + "-service-time 10ms -threads 4", capacity: 2 * perCore, cpuBound: true, claims: bounded(2)},
		// As Go runs on two cores by default. The workers hold both threads, so newcomers wait in Go's scheduler.
		// Work that outlasts its time slice of 10ms is preempted, which lets them reach the limiter, if slowly.
		{name: "CPU-bound Go, bounded, no spare thread", run: goLimited + "-service-time 15ms -threads 2", capacity: 2 * perCore / 1.5, cpuBound: true,
			claims: slices.DeleteFunc(bounded(2), func(c claim) bool { return c.check == "rejections_fast" })},
		// Shorter work is not, and nothing limits the queue in the scheduler. At 10ms, it differs from run to run.
		{name: "CPU-bound Go, limiter starved", run: goLimited + "-service-time 5ms -threads 2", capacity: 2 * perCore * 2, cpuBound: true, claims: unbounded(2)},
		{name: "CPU-bound Go, unbounded", run: goService + "-service-time 10ms -threads 2", capacity: 2 * perCore, cpuBound: true, claims: unbounded(2)},
		{name: "CPU-bound Node, bounded", run: nodeService + "--queue=10", capacity: perCore, cpuBound: true, claims: bounded(1)},
		{name: "CPU-bound Node, unbounded", run: nodeService, capacity: perCore, cpuBound: true, claims: unbounded(1)},
	}
}

// three are the claims that nearly every scenario makes.
func three(near string, bounded, fast, inTime assert.Verdict) []claim {
	return []claim{{"queue_bounded", bounded}, {"rejections_fast", fast}, {near, inTime}}
}

func near(workers, slots int, serviceTime time.Duration) string {
	return fmt.Sprintf("p99_near: {queue: %d, workers: %d, service_time: %s}", slots, workers, serviceTime)
}

func maxHeld(n int) string { return fmt.Sprintf("queue_bounded: {max_held: %d}", n) }

// script is the path of one of the study's Node services.
func script(name string) string {
	root, _ := filepath.Abs(".") // without it, the script is reported as missing
	return filepath.Join(root, "ci/study/node", name)
}
