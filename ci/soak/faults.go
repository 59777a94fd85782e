package main

import (
	"fmt"
	"time"

	toxiproxy "github.com/Shopify/toxiproxy/v2/client"
)

// The plan's faults come round in a minute, and the toxics in each of its phases, so every minute is like every other
// however the two drift. Under refuse no call is in flight, so descriptors can be compared exactly.
var (
	planFaults = [...]string{
		"none", "{latency: 100ms, jitter: 50ms}", "{hang: true, share: 30%}", "{reset: true, share: 20%}", "blackhole",
		"{bandwidth: 20kB/s}", "{status: 503, share: 50%}", "{bottleneck: {workers: 2, service_time: 20ms, queue: 50}}",
		"{slice: 50B}", "{truncate: 50B, share: 20%}", "[{discard: true, share: 20%}, {truncate: body, share: 20%}]", "refuse",
	}
	toxics = [...]toxiproxy.Toxic{
		{Type: "latency", Attributes: toxiproxy.Attributes{"latency": 30, "jitter": 10}},
		{Type: "bandwidth", Attributes: toxiproxy.Attributes{"rate": 10}},
		{Type: "timeout", Attributes: toxiproxy.Attributes{"timeout": 100}},
		{Type: "reset_peer", Attributes: toxiproxy.Attributes{"timeout": 10}},
		{Type: "slicer", Attributes: toxiproxy.Attributes{"average_size": 50}},
		{Type: "limit_data", Attributes: toxiproxy.Attributes{"bytes": 1000}},
		{Type: "slow_close", Attributes: toxiproxy.Attributes{"delay": 200}},
		{Type: "hang"},
		{Type: "blackhole"},
		{Type: "refuse"},
	}
)

// plan goes on for a little longer than it is watched, and then checks that it still works.
func plan(address string, minutes, rate int) []byte {
	text := fmt.Appendf(nil, "target: http://%s/${seq}\ntimeout: 1s\nproxies: {target: {protocol: http}}\nphases:\n", address)
	for i := range minutes*len(planFaults) + 1 {
		text = fmt.Appendf(text, "  - {rate: %d/s, duration: %v, faults: {target: %s}}\n", rate, time.Minute/time.Duration(len(planFaults)), planFaults[i%len(planFaults)])
	}
	return fmt.Appendf(text, "  - {rate: %d/s, duration: 3s, assert: ok.share >= 99%%}\n", rate)
}

// createProxy waits for the API to listen.
func createProxy(api, upstream string) (*toxiproxy.Proxy, error) {
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		proxy, err := toxiproxy.NewClient(api).CreateProxy("soak", "127.0.0.1:0", upstream)
		if err == nil || time.Now().After(deadline) {
			return proxy, err
		}
	}
}

// changeToxic has one on for every other tick.
func changeToxic(proxy *toxiproxy.Proxy, tick int) error {
	if tick%2 == 0 {
		return proxy.RemoveToxic("now")
	}
	next := toxics[tick/2%len(toxics)]
	_, err := proxy.AddToxic("now", next.Type, "", 1, next.Attributes)
	return err
}
