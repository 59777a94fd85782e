package figures

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/report/text"
	"github.com/overload/overload/internal/units"
)

// Differences under these are chance, and rank nothing.
const (
	clearShare   = 0.05
	clearRatio   = 2
	clearLatency = 20 * time.Millisecond
)

// harm is what one variant did to its callers.
type harm struct {
	variant  string
	phase    *Phase
	lost     float64       // the share that got neither an answer nor a fallback
	degraded float64       // the share that got a fallback
	p99      time.Duration // of every request, less our own lateness
}

// weigh says which variants did most harm: by requests lost, then by how long
// callers waited, then by fallbacks.
func (c *Comparison) weigh() {
	var harms []harm
	var untrusted []string
	for i, p := range c.phases {
		h := c.runs[i].History
		if p.Scheduled == 0 || h.Interrupted || len(h.Doubts) > 0 || p.Outcomes[history.Unsent].Share > 0.01 {
			untrusted = append(untrusted, h.Variant)
			continue
		}
		harms = append(harms, harm{h.Variant, p, p.Outcomes.lost(), p.Outcomes[history.Degraded].Share, p.History.Tally("").Net.Percentile(99)})
	}
	if len(harms) < 2 {
		c.Message = fmt.Sprintf("The variants cannot be ranked, since %s did not run as planned.", text.List(untrusted))
		return
	}
	c.Message = c.rank(harms)
	if len(untrusted) > 0 {
		c.Message += fmt.Sprintf(" (leaving out %s, which did not run as planned)", text.List(untrusted))
	}
	c.Message += "."
}

func (c *Comparison) rank(harms []harm) string {
	// lead finds the worst and the mildest by a measure, and names those near the worst if the two are apart.
	lead := func(measure func(harm) float64, apart func(worse, milder float64) bool) (worst, mildest harm, ok bool) {
		order := func(a, b harm) int { return cmp.Compare(measure(a), measure(b)) }
		worst, mildest = slices.MaxFunc(harms, order), slices.MinFunc(harms, order)
		if !apart(measure(worst), measure(mildest)) {
			return worst, mildest, false
		}
		for _, h := range harms {
			if !apart(measure(worst), measure(h)) {
				c.MostHarm = append(c.MostHarm, h.variant)
			}
		}
		return worst, mildest, true
	}
	shares := func(worse, milder float64) bool { return worse-milder >= clearShare }
	waits := func(worse, milder float64) bool {
		return worse >= clearRatio*milder && worse-milder >= float64(clearLatency)
	}
	if worst, mildest, ok := lead(func(h harm) float64 { return h.lost }, shares); ok {
		return fmt.Sprintf("%s did the most harm: %s of requests went unserved%s, against %s under %s%s",
			text.List(c.MostHarm), units.Share(worst.lost), c.under(worst), units.Share(mildest.lost), mildest.variant, c.spread(worst, mildest))
	}
	if worst, mildest, ok := lead(func(h harm) float64 { return float64(h.p99) }, waits); ok {
		return fmt.Sprintf("%s did the most harm: about as many requests were served, but p99 was %s%s, against %s under %s",
			text.List(c.MostHarm), units.Duration(worst.p99), c.under(worst), units.Duration(mildest.p99), mildest.variant)
	}
	if worst, mildest, ok := lead(func(h harm) float64 { return h.degraded }, shares); ok {
		return fmt.Sprintf("%s did the most harm: %s of requests got only a fallback%s, against %s under %s",
			text.List(c.MostHarm), units.Share(worst.degraded), c.under(worst), units.Share(mildest.degraded), mildest.variant)
	}
	return "No variant did clearly more harm than another"
}

// under says whose figure is quoted, when several variants share the lead.
func (c *Comparison) under(worst harm) string {
	if len(c.MostHarm) == 1 {
		return ""
	}
	return " under " + worst.variant
}

// spread names a request that the mildest variant spared and the worst took down with the rest.
func (c *Comparison) spread(worst, mildest harm) string {
	names := worst.phase.run.Requests
	if len(names) < 2 {
		return ""
	}
	who := "it"
	if len(c.MostHarm) > 1 {
		who = "they"
	}
	for _, name := range names {
		before := mildest.phase.Requests[name].Outcomes
		if before.total() > 0 && before[history.OK].Share > 1-clearShare && !slices.ContainsFunc(c.phases, func(p *Phase) bool {
			return slices.Contains(c.MostHarm, p.run.Variant) && p.Requests[name].Outcomes.lost() < 0.5
		}) {
			return fmt.Sprintf(", and %s took down %s, which %s spared", who, name, mildest.variant)
		}
	}
	return ""
}

// lost is the share that was sent and got neither an answer nor a fallback.
func (all outcomes) lost() float64 {
	var n int64
	for name, o := range all {
		if name != history.OK && name != history.Degraded && name != history.Unsent {
			n += o.Count
		}
	}
	return float64(n) / float64(max(all.total(), 1))
}
