package attack

import "math/rand/v2"

// mix decides what each place in the schedule sends. Every shard steps through
// all of it, so all of them agree.
//
// Requests are dealt like a shuffled deck that holds each as often as its weight.
// Shares come out exact, and there is no fixed order for a service to fall into
// step with, where one request would always get the free slot.
type mix struct {
	requests []*request
	random   *rand.Rand
	left     []int // of each request in the deck
	deck     int   // all of them together
	turn     []int // the next target of each request
	sequence *Sequence
}

func newMix(requests []*request, seed uint64, sequence *Sequence) *mix {
	return &mix{
		requests: requests,
		sequence: sequence,
		random:   rand.New(rand.NewPCG(scramble(seed), 0)),
		left:     make([]int, len(requests)),
		turn:     make([]int, len(requests)),
	}
}

// next gives the next target of request i, or of any if that is mixed.
func (m *mix) next(i int) job {
	if i == mixed {
		i = m.deal()
	}
	r := m.requests[i]
	chosen := r.targets.message(m.turn[i])
	m.turn[i] = (m.turn[i] + 1) % len(r.Targets)
	return m.sequence.take(chosen)
}

func (m *mix) deal() int {
	if len(m.requests) == 1 {
		return 0
	}
	if m.deck == 0 {
		for i, r := range m.requests {
			m.left[i] = r.Weight
			m.deck += r.Weight
		}
	}
	i := 0
	for card := m.random.IntN(m.deck); card >= m.left[i]; i++ {
		card -= m.left[i]
	}
	m.left[i]--
	m.deck--
	return i
}
