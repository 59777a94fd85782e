//go:build linux

package main

import (
	"fmt"
	"math"
	"slices"
	"time"

	toxiproxy "github.com/Shopify/toxiproxy/v2/client"
)

// latency has the proxies alternate, like the other parts.
func (b *rig) latency() error {
	fmt.Printf("Injected latency, one request at a time\n  %-24s %10s %22s %12s\n", "error in ms", "median", "range", "waking")
	worst := 0.0
	for _, delay := range []int{1, 10, 50} {
		errs, wakings := map[string][]float64{}, map[string][]float64{}
		for range b.rounds {
			for _, name := range []string{ours, theirs} {
				var off, waking float64
				err := b.undisturbed(func() error {
					return b.with(name, func(p *proxy) (err error) {
						off, waking, err = b.latencyTurn(p, delay)
						return err
					})
				})
				if err != nil {
					return err
				}
				errs[name], wakings[name] = append(errs[name], off), append(wakings[name], waking)
			}
		}
		for _, name := range []string{ours, theirs} {
			fmt.Printf("    %-22s %+10.3f %22s %+12.3f\n", fmt.Sprintf("%s, %dms", name, delay), median(errs[name]),
				fmt.Sprintf("%+.3f to %+.3f", slices.Min(errs[name]), slices.Max(errs[name])), median(wakings[name]))
		}
		worst = max(worst, math.Abs(median(errs[ours])))
	}
	fmt.Printf("  turns taken again because the host withheld the cores: %d\n", b.retaken)
	b.Target(worst <= 0.3, "the median of injected latency is off by up to %.3fms (target: 0.3ms or less)", worst)
	return nil
}

// latencyTurn gives the round trip under the fault, less the delay asked for and the round trip without it.
// The machine has gone cold by the end of a delay, and its waking is counted against the proxy.
// waking is what that costs by itself: a round trip with no fault, after a pause as long as the delay.
func (b *rig) latencyTurn(p *proxy, delay int) (off, waking float64, err error) {
	without, err := roundTrips(p, b.duration/4, 0)
	if err != nil {
		return 0, 0, err
	}
	cold, err := roundTrips(p, b.duration/2, time.Duration(delay)*time.Millisecond)
	if err != nil {
		return 0, 0, err
	}
	if _, err := p.control.AddToxic("", "latency", "downstream", 1, toxiproxy.Attributes{"latency": delay}); err != nil {
		return 0, 0, err
	}
	with, err := roundTrips(p, b.duration, 0)
	if err != nil {
		return 0, 0, err
	}
	return median(with) - median(without) - float64(delay), median(cold) - median(without), nil
}

// roundTrips gives milliseconds.
func roundTrips(p *proxy, d, pause time.Duration) (times []float64, err error) {
	clients, err := dialMany(1, p.addr, "/small", 512)
	if err != nil {
		return nil, err
	}
	defer closeAll(clients)
	for end := time.Now().Add(d); err == nil && (len(times) == 0 || time.Now().Before(end)); {
		time.Sleep(pause)
		begun := time.Now()
		_, err = clients[0].get()
		times = append(times, time.Since(begun).Seconds()*1000)
	}
	return times, err
}
