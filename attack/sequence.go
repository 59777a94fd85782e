package attack

// Sequence numbers requests. Attackers that share one go on where the one before
// stopped, so that with one seed no ${seq}, ${random} or id comes twice, and a
// cache cannot answer from an earlier run. They must not send at the same time.
// The zero value starts at 0.
type Sequence struct {
	next uint64
}
