package attack

// Sequence numbers requests, and hands out the rows of tables. Attackers that
// share one go on where the one before stopped, so that with one seed no ${seq},
// ${random} or id comes twice, and a cache cannot answer from an earlier run.
// They must not send at the same time. The zero value starts at 0.
type Sequence struct {
	next  uint64
	taken map[string]uint64 // rows, by table
}

// take gives a message its number and its rows.
func (s *Sequence) take(m *message) job {
	j := job{message: m, seq: s.next}
	s.next++
	for slot, t := range m.tables {
		if s.taken == nil {
			s.taken = map[string]uint64{}
		}
		j.rows[slot] = uint32(s.taken[t.name] % uint64(t.length))
		s.taken[t.name]++
	}
	return j
}
