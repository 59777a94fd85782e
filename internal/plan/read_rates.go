package plan

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/overload/overload/internal/suggest"
	"github.com/overload/overload/internal/units"
)

const maxMultiple = 100

// requestRates keeps the written order.
func (r *reader) requestRates(n *yaml.Node, duration time.Duration) []RequestRate {
	names := r.plan.Run("").Requests
	var rates []RequestRate
	var total float64
	for _, e := range r.entries(n) {
		if !slices.Contains(names, e.name) {
			r.problem(e.key, "rate: %v", suggest.Unknown("request", e.name, names))
		}
		own := RequestRate{Request: e.name}
		own.From, own.To = r.ramp(e.value, duration)
		rates, total = append(rates, own), total+max(own.From.PerSecond, own.To.PerSecond)
	}
	switch {
	case len(n.Content) == 0:
		r.check(n, errors.New("it names no request: write 0/s for a pause"))
	case total > maxRate:
		r.check(n, fmt.Errorf("together these are over the limit of %s", units.Rate(maxRate)))
	}
	return rates
}

func (r *reader) ramp(n *yaml.Node, duration time.Duration) (from, to Rate) {
	ends := parsed(r, n, [2]Rate{}, parseRamp)
	from, to = ends[0], ends[1]
	mean := (from.PerSecond + to.PerSecond) / 2
	if !measured(from, to) && mean > 0 && duration > 0 && mean*duration.Seconds() < 0.5 {
		r.check(n, fmt.Errorf("%s for %s is not one request: raise the rate or the duration, or write 0/s for a pause", units.Rate(mean), units.Duration(duration)))
	}
	return from, to
}

var multiple = regexp.MustCompile(`(?i)^([\d.]+)\s*[x×*]\s*(.*)$`)

// parseRamp reads "50/s..400/s". A lone rate is a ramp that ends where it begins.
func parseRamp(text string) (ends [2]Rate, err error) {
	from, to, ramp := strings.Cut(text, "..")
	if !ramp {
		to = from
	}
	if ends[1], err = parseRate(to, false); err != nil {
		return ends, err
	}
	ends[0], err = parseRate(from, ends[1].Multiple > 0)
	return ends, err
}

// parseRate reads one rate. The start of "1x..3x capacity" may leave out the word.
func parseRate(text string, wordFollows bool) (Rate, error) {
	text = strings.TrimSpace(text)
	match := multiple.FindStringSubmatch(text)
	if match == nil {
		if strings.Contains(strings.ToLower(text), "capacity") {
			return Rate{}, fmt.Errorf("%.100q is not a multiple of capacity, such as 3x capacity", text)
		}
		perSecond, err := parsePerSecond(text)
		return Rate{PerSecond: perSecond}, err
	}
	if !strings.EqualFold(match[2], "capacity") && (match[2] != "" || !wordFollows) {
		return Rate{}, fmt.Errorf("%.100q is not a rate: write %sx capacity", text, match[1])
	}
	times, err := units.ParseNumber(match[1])
	if err == nil && times > maxMultiple {
		err = fmt.Errorf("%q is over the limit of %dx capacity", text, maxMultiple)
	}
	return Rate{Multiple: times}, err
}

func parsePerSecond(text string) (float64, error) {
	perSecond, err := units.ParseRate(text)
	if err == nil && perSecond > maxRate {
		return 0, fmt.Errorf("%q is over the limit of %s", text, units.Rate(maxRate))
	}
	return perSecond, err
}

func parseCeiling(text string) (float64, error) {
	perSecond, err := parsePerSecond(text)
	if err == nil && perSecond < 1 {
		return 0, errors.New("a ceiling under 1/s leaves nothing to measure")
	}
	return perSecond, err
}
