package faults

import "time"

// latency holds bytes for a while. They wait side by side, so throughput is not cut.
var latency = kind{
	name:     "latency",
	example:  "{latency: 200ms, jitter: 50ms}",
	settings: []string{"jitter", "when_lifted", "stream", "share", "path"},
	read: func(s *settings) func() effect {
		mean, jitter := s.duration("latency"), s.duration("jitter")
		return stateless(effect{
			streams:  s.streams(onDownstream),
			releases: s.choice("when_lifted", "keep", "release") == "release",
			varies:   jitter > 0,
			delay: func(f *flow) time.Duration {
				return time.Duration(max(0, f.around(int64(mean), int64(jitter))))
			},
		})
	},
}
