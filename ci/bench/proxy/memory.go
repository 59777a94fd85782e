//go:build linux

package main

import "fmt"

// memory is the growth of the resident set. A first connection has paid for what is needed only once.
func (b *rig) memory() error {
	fmt.Printf("%d idle connections, each used once\n", b.connections)
	figures := map[string][]float64{}
	for range min(b.rounds, 3) {
		for _, name := range all {
			err := b.with(name, func(p *proxy) error {
				var resident [2]float64
				for i, n := range []int{1, b.connections} {
					clients, err := dialMany(n, p.addr, "/small", 512)
					if err != nil {
						return err
					}
					defer closeAll(clients)
					info, err := p.process.MemoryInfo()
					if err != nil {
						return err
					}
					resident[i] = float64(info.RSS)
				}
				figures[name] = append(figures[name], (resident[1]-resident[0])/float64(b.connections))
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	table("kB per connection", figures, 1e3)
	got := ratio(figures, ours, theirs)
	b.Target(got <= 0.5, "%.2fx the memory of toxiproxy for each connection (target: 0.5x or less)", got)
	return nil
}
