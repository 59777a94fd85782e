package control

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/overload/overload/faults"
)

// translation turns one of toxiproxy's toxics into a fault.
type translation struct {
	attributes []string // all whole numbers
	fault      string   // its settings, with a verb for each attribute
}

var translations = map[string]translation{
	"latency":    {[]string{"latency", "jitter"}, "latency: %dms, jitter: %dms, when_lifted: release"},
	"bandwidth":  {[]string{"rate"}, "bandwidth: %dkB/s, per: call"},
	"slow_close": {[]string{"delay"}, "slow_close: %dms"},
	"timeout":    {[]string{"timeout"}, "discard: true, after: %dms"},
	"reset_peer": {[]string{"timeout"}, "reset: true, after: %dms"},
	"slicer":     {[]string{"average_size", "size_variation", "delay"}, "slice: %dB, variation: %dB, gap: %dus"},
	"limit_data": {[]string{"bytes"}, "truncate: %dB"},
	"noop":       {},
}

// translate lays the given attributes over the toxic's own, and works out its fault.
func (t *toxic) translate(given attributes) (err error) {
	merged := attributes{}
	maps.Copy(merged, t.Attributes)
	for key, value := range given {
		if string(value) != "null" {
			merged[strings.ToLower(key)] = value
		}
	}
	t.Attributes = merged
	text := t.asOurs()
	if tr, theirs := translations[t.Type]; theirs {
		if text, err = t.asTheirs(tr); err != nil {
			return err
		}
	}
	t.set, err = faults.Parse(text)
	if t.Toxicity <= 0 {
		t.set = faults.Set{}
	}
	return err
}

// asTheirs keeps just the attributes that toxiproxy would, and so echoes the same.
func (t *toxic) asTheirs(tr translation) (string, error) {
	known := attributes{}
	var numbers []any
	for _, key := range tr.attributes {
		var n int64
		if value, given := t.Attributes[key]; given && json.Unmarshal(value, &n) != nil {
			return "", fmt.Errorf("bad request body: attribute %s is %.100s, which is not a whole number", key, value)
		}
		known[key] = strconv.AppendInt(nil, n, 10)
		// Clients send the largest number they have to mean "for ever".
		least, most := int64(0), int64(30e9)
		switch key {
		case "average_size":
			least = 1
		case "bytes":
			most = 1e15
		}
		numbers = append(numbers, min(max(n, least), most))
	}
	t.ignored = slices.DeleteFunc(slices.Sorted(maps.Keys(t.Attributes)), func(key string) bool { return known[key] != nil })
	t.Attributes = known
	settings := fmt.Sprintf(tr.fault, numbers...)
	switch settings {
	case "":
		return "none", nil
	case "discard: true, after: 0ms": // a timeout of 0 never closes
		settings = "discard: true"
	}
	return fmt.Sprintf("{%s, stream: %s, share: %s}", settings, t.stream(), t.share()), nil
}

// asOurs takes the type as a fault's name, and the attributes as its value and settings.
func (t *toxic) asOurs() string {
	settings := faults.Settings(t.Type)
	fault, inside := attributes{t.Type: json.RawMessage("null")}, attributes{}
	if slices.Contains(settings, "stream") && (t.Type != "reset" || t.Attributes["after"] != nil) {
		fault["stream"], _ = json.Marshal(t.stream())
	}
	if t.Toxicity > 0 && t.Toxicity < 1 {
		fault["share"], _ = json.Marshal(t.share())
	}
	for key, value := range t.Attributes {
		if slices.Contains(settings, t.Type+"."+key) {
			inside[key] = value
		} else {
			fault[key] = value
		}
	}
	if len(inside) > 0 {
		fault[t.Type], _ = json.Marshal(inside)
	}
	text, _ := json.Marshal(fault)
	return string(text)
}

func (t *toxic) share() string {
	return strconv.FormatFloat(float64(min(max(t.Toxicity, 0), 1)*100), 'f', -1, 32) + "%"
}
