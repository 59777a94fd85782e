package faults

// truncate closes the connection once that many bytes of a call have passed. With "body"
// it does so after the upstream's own headers, however long those are.
var truncate = kind{
	name:     "truncate",
	example:  "{truncate: 1kB, stream: downstream}",
	settings: []string{"stream", "share", "path"},
	read: func(s *settings) func() effect {
		if word(s.values["truncate"]) == "body" {
			s.switched("body")
			if s.has("stream") {
				s.fail("stream", "truncate: body cuts the reply, so leave stream out")
			}
			return stateless(effect{serve: func(c *call) { c.body = bodyIsCut }})
		}
		size := s.size("truncate")
		return stateless(effect{
			streams: s.streams(onDownstream),
			limit:   func(f *flow) int64 { return max(0, size-f.passed) },
			sent: func(m *meeting, f *flow) {
				if f.passed >= size {
					m.call.carrier.close(endClose)
				}
			},
		})
	},
}
