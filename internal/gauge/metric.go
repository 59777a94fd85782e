package gauge

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Selector is a metric's name and the labels that its series must have.
type Selector model.Metric

// ParseSelector reads a selector such as jobs_waiting{pool="main"}.
func ParseSelector(text string) (Selector, error) {
	// With a value and a time stamp it is a line of Prometheus text, to which nothing can be added.
	found, err := samples([]byte(strings.TrimSpace(text) + " 0 0"))
	if err != nil || len(found) != 1 {
		return nil, fmt.Errorf(`%.100q is not a metric, such as jobs_waiting or jobs_waiting{pool="main"}: labels are matched with = only`, text)
	}
	return Selector(found[0].Metric), nil
}

// sum adds up the series that match.
func (s Selector) sum(page []byte) (float64, error) {
	found, err := samples(s.linesOf(page))
	if err != nil {
		return 0, errors.New("its reply is not Prometheus text")
	}
	total, matched := 0.0, false
	for _, sample := range found {
		if s.matches(sample.Metric) {
			total, matched = total+float64(sample.Value), true
		}
	}
	// A counter with labels has no series until it first counts. Once it has others, the selector may be misspelt.
	if !matched && (!s.counterIn(page) || s.namedIn(page)) {
		return 0, errors.New("its reply has no such metric")
	}
	return total, nil
}

// namedIn reports a series whose name has the metric's in it, as errors_total has errors.
func (s Selector) namedIn(page []byte) bool {
	for line := range bytes.Lines(page) {
		if bytes.Contains(line, []byte(s[model.MetricNameLabel])) && !bytes.HasPrefix(bytes.TrimSpace(line), []byte("#")) {
			return true
		}
	}
	return false
}

// counterIn reports that a page declares the metric a counter, or a part of a family that only counts up.
func (s Selector) counterIn(page []byte) bool {
	name := string(s[model.MetricNameLabel])
	declared := func(kind string, suffixes ...string) bool {
		return slices.ContainsFunc(suffixes, func(suffix string) bool {
			family, is := strings.CutSuffix(name, suffix)
			return is && bytes.Contains(page, []byte("# TYPE "+family+" "+kind))
		})
	}
	return declared("counter", "", "_total") || declared("histogram", "_count", "_sum", "_bucket") || declared("summary", "_count", "_sum")
}

// sampleLine is a name, its labels and its value. OpenMetrics may go on with a
// time in seconds and an exemplar, which the parser of Prometheus text refuses.
var sampleLine = regexp.MustCompile(`^([^\s{]*)\s*(?:\{(?:[^"}]|"(?:[^"\\]|\\.)*")*\})?\s*\S*`)

// linesOf keeps the samples that can matter. A page is read ten times a second
// beside the load, and a flaw in another metric is no concern of ours.
func (s Selector) linesOf(page []byte) []byte {
	name := []byte(s[model.MetricNameLabel])
	var kept []byte
	for line := range bytes.Lines(page) {
		if line = bytes.TrimSpace(line); !bytes.Contains(line, name) || line[0] == '#' {
			continue
		}
		// Where no plain name leads the line, the parser decides: one in quotes stands among the labels.
		if match := sampleLine.FindSubmatch(line); bytes.Equal(match[1], name) || !model.LegacyValidation.IsValidMetricName(string(match[1])) {
			kept = append(append(kept, match[0]...), '\n')
		}
	}
	return kept
}

func (s Selector) matches(series model.Metric) bool {
	for label, value := range s {
		if series[label] != value {
			return false
		}
	}
	return true
}

func samples(text []byte) (model.Vector, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(append(text, '\n')))
	if err != nil {
		return nil, err
	}
	var all model.Vector
	for _, family := range families {
		found, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}
