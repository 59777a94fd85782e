package faults

// discard drops one stream while the other flows, so the upstream can do work
// whose reply is lost. Lifting it closes its connections: they cannot go on without a gap.
var discard = kind{
	name:     "discard",
	example:  "{discard: true, after: 2s}",
	settings: []string{"after", "stream", "share", "path"},
	read: func(s *settings) func() effect {
		s.switched()
		after, closes := s.duration("after"), s.has("after")
		return stateless(effect{
			streams: s.streams(onDownstream),
			begin: func(m *meeting) {
				if closes {
					m.call.carrier.closeAfter(after, endClose)
				}
			},
			arrive: func(_ *meeting, p *passage) { p.cut.Store(true) },
			lift:   func(m *meeting) { m.call.carrier.close(endClose) },
		})
	},
}
