package faults

// reset ends calls with ECONNRESET: at once, or with "after", that long after the next bytes on the stream.
var reset = kind{
	name:     "reset",
	example:  "{reset: true, share: 5%}",
	settings: []string{"after", "stream", "share", "path"},
	read: func(s *settings) func() effect {
		s.switched()
		if !s.has("after") && !s.has("stream") {
			return stateless(effect{begin: func(m *meeting) {
				m.call.faulted()
				m.call.carrier.close(endReset)
			}})
		}
		after := s.duration("after")
		s.shown["after"] = after.String() // without it the text could read as the immediate form
		return stateless(effect{
			streams: s.streams(onUpstream),
			arrive: func(m *meeting, p *passage) {
				if p.cut.CompareAndSwap(false, true) {
					m.call.carrier.closeAfter(after, endReset)
				}
			},
		})
	},
}
