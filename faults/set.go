package faults

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/overload/overload/history"
)

// Set is the faults that are on together. It never changes, so one Set may
// serve many proxies. The zero value has no faults.
type Set struct {
	faults []*fault
}

// fault is a kind with its settings.
type fault struct {
	kind  *kind
	text  string // parses to the same fault, and is the same however the fault was spelt
	share float64
	path  string
	start func() effect
}

// Validate reports why the set cannot be put on a proxy on this system: an http
// proxy if http is true, and otherwise a tcp one.
func (s Set) Validate(http bool) error {
	for _, f := range s.faults {
		switch {
		case f.kind.http && !http:
			return fmt.Errorf("%s needs a proxy that reads requests: set the proxy's protocol to http", f.kind.name)
		case f.start().serve != nil && !http:
			return fmt.Errorf("%s needs a proxy that reads requests: set the proxy's protocol to http", f.text)
		case f.path != "" && !http:
			return fmt.Errorf("path %q needs a proxy that reads requests: set the proxy's protocol to http", f.path)
		case f.kind.door == doorSilent && !canSilence:
			return fmt.Errorf("%s needs Linux, since %s cannot leave a connect unanswered without privileges: "+
				"run in a Linux container, or use hang to test the response timeout alone", f.kind.name, runtime.GOOS)
		case f.kind.door == doorSilent && kernelIgnoresSilence():
			return fmt.Errorf("%s would do nothing here, since this kernel accepts the socket option IP_MINTTL and ignores it, as gVisor does: "+
				"run on another kernel, or use hang to test the response timeout alone", f.kind.name)
		}
	}
	return nil
}

// Describe gives the faults as a history records them, for the proxy of that name.
func (s Set) Describe(proxy string) []history.Fault {
	var described []history.Fault
	for _, f := range s.faults {
		effect := f.start()
		described = append(described, history.Fault{
			Proxy: proxy, Kind: f.kind.name, Text: f.shown(), Share: f.share, Path: f.path,
			Varies: effect.varies, Connect: effect.evicts && f.kind.door == doorSilent, RetryAfter: effect.retryAfter,
		})
	}
	return described
}

// shown is its text without braces.
func (f fault) shown() string {
	if strings.HasPrefix(f.text, "{") {
		return f.text[1 : len(f.text)-1]
	}
	return f.text
}

// String gives text that [Parse] reads as the same set.
func (s Set) String() string {
	texts := make([]string, len(s.faults))
	for i, f := range s.faults {
		texts[i] = f.text
	}
	switch len(texts) {
	case 0:
		return none
	case 1:
		return texts[0]
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

// Join gives the faults of all the sets as one, in order. It fails where they contradict each other.
func Join(sets ...Set) (Set, error) {
	var joined Set
	var atDoor *fault
	for _, s := range sets {
		for _, f := range s.faults {
			if f.kind.door != doorOpen {
				if atDoor != nil && atDoor.kind != f.kind {
					return Set{}, fmt.Errorf("%s and %s cannot be on together: keep one", atDoor.kind.name, f.kind.name)
				}
				atDoor = f
			}
			joined.faults = append(joined.faults, f)
		}
	}
	if len(joined.faults) > maxFaults {
		return Set{}, fmt.Errorf("%d faults are too many for one proxy: the limit is %d", len(joined.faults), maxFaults)
	}
	return joined, nil
}
