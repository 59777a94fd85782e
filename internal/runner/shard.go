package runner

import (
	"errors"
	"slices"

	"github.com/overload/overload/internal/plan"
)

// Shardable gives every reason why a plan cannot be sent from several machines, if there is any.
func Shardable(p *plan.Plan) error {
	var reasons []error
	because := func(holds bool, reason string) {
		if holds {
			reasons = append(reasons, errors.New(reason))
		}
	}
	phases := p.Variants[0].Phases
	because(len(p.Services) > 0, "it has services, and each shard would start its own: start them once, and name their address as target")
	because(len(p.Proxies) > 0, "it has faults or proxies, and each shard's proxy would see only its own share of the calls")
	because(p.Measured(), "it has a multiple of capacity, and shards would spoil each other's measurement: take a rate from `overload probe`")
	because(p.Variants[0].Name != "", "it has compare, and shards cannot agree on when the next variant begins")
	because(slices.ContainsFunc(phases[:len(phases)-1], func(phase plan.Phase) bool { return phase.Drain }),
		"it drains before its last phase, and each shard would go on at another time: put a phase of 0/s there")
	return errors.Join(reasons...)
}
