package attack

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/overload/overload/internal/descriptors"
	"github.com/overload/overload/internal/units"
)

// These are left for the rest of the process: its files, timers, listeners and children.
const spareDescriptors = 64

// room is the number of attempts in flight that a limit on descriptors allows.
func (c Config) room(limit int) int {
	if c.multiplexed() {
		return math.MaxInt32 // streams share descriptors; running out still shows when we connect
	}
	return max((limit-min(spareDescriptors, limit/2))/(1+2*c.ProxyHops), 1)
}

// Warnings says which limits on our side the loads would meet if the service
// stopped answering, and how to raise each. Requests past a limit are unsent.
func Warnings(config Config, loads ...Load) []string {
	return config.withDefaults().warnings(loads, descriptors.Limit(), localPorts())
}

func (c Config) warnings(loads []Load, descriptors, ports int) []string {
	if len(c.Requests) == 0 {
		c.Requests = []Request{{}} // the loads alone say enough
	}
	attempts := 1
	for _, r := range c.Requests {
		attempts = max(attempts, r.Retry.Attempts)
	}
	var need, opened float64
	var why string
	for _, l := range loads {
		var rate, held, closed float64
		var longest time.Duration
		for i, p := range l.parts(c.Requests) {
			peak, total := p.peak/float64(c.Shard.Of), p.total/float64(c.Shard.Of)
			timeout := cmp.Or(c.Requests[i].Timeout, c.Timeout)
			if l.Burst > 0 {
				held += total
			} else if total > 0 {
				rate, longest = rate+peak, max(longest, timeout)
				held += min(peak*timeout.Seconds()*float64(attempts), total)
			}
			if c.Requests[i].reconnects(c) {
				closed += min(peak*timeWaitSeconds, total)
			}
		}
		what := fmt.Sprintf("%s with a timeout of %s", units.Rate(rate), units.Duration(longest))
		if attempts > 1 {
			what += fmt.Sprintf(" and %d attempts", attempts)
		}
		if l.Burst > 0 {
			what = "a burst"
		}
		if held > need {
			need, why = math.Round(held), what
		}
		opened = max(opened, math.Round(closed))
	}

	var warnings []string
	count := func(n int) string { return units.Count(int64(n)) }
	warn := func(format string, args ...any) {
		warnings = append(warnings, fmt.Sprintf("%s can put %s requests in flight, but ", why, count(int(need)))+fmt.Sprintf(format, args...))
	}
	if int(need) > c.MaxInFlight {
		warn("max_in_flight is %s: the rest would be unsent. Raise it, or shorten the timeout.", count(c.MaxInFlight))
	}
	held := min(int(need), c.MaxInFlight)
	if room := c.room(descriptors); held > room {
		warn("the limit of %s descriptors allows %s: the rest would be unsent. Raise it with `ulimit -n %d`, or shorten the timeout.",
			count(descriptors), count(room), held*(1+2*c.ProxyHops)+spareDescriptors)
	}
	switch {
	case c.UnixSocket != "" || c.multiplexed():
	case held > ports:
		warn("there are %s local ports: the rest would be unsent. Widen their range, shorten the timeout, or use shards.", count(ports))
	case int(opened) > ports:
		warnings = append(warnings, fmt.Sprintf("with keep-alive off, %s connections can close within a minute, and each may hold one of %s local ports that long. "+
			"If requests are unsent for lack of ports, widen their range or lower the rate.", count(int(opened)), count(ports)))
	}
	return warnings
}

const timeWaitSeconds = 60

// localPorts is the number of ports that connections to one address can come from.
func localPorts() int {
	var low, high int
	text, _ := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range")
	if _, err := fmt.Sscan(string(text), &low, &high); err != nil {
		return 1 << 14 // 49152 to 65535, as on macOS and Windows
	}
	return high - low + 1
}
