package faults

// hang never replies. It keeps what it caught for good, since letting go when
// the fault is lifted would rescue a caller that has no timeout. With "body" the
// upstream's own headers arrive first, which is where many a timeout ends.
var hang = kind{
	name:     "hang",
	example:  "{hang: true, share: 5%}",
	settings: []string{"share", "path"},
	read: func(s *settings) func() effect {
		if s.switched("body") == "body" {
			return stateless(effect{serve: func(c *call) { c.body = bodyHangs }})
		}
		return stateless(effect{
			streams: onBoth,
			begin: func(m *meeting) {
				// An open connection may be idle in a pool, where nobody waits on it yet. So may
				// a new one, unless the protocol is one whose callers wait for the server to speak.
				if p := m.call.proxy; m.fresh {
					m.call.carrier.hang(p.config.HTTP || !p.callersSpeakFirst.Load())
				}
			},
			arrive: func(m *meeting, p *passage) { m.call.carrier.hang(p.awaited.Load()) },
		})
	},
}
