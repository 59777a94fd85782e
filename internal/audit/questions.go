// Package audit finds the defences that a service lacks. [Run] writes ordinary plans and hands them to the
// runner, and [Read] turns the verdicts of their checks into findings.
package audit

import (
	"errors"
	"slices"
	"strings"

	"github.com/overload/overload/internal/suggest"
)

// The questions. The plans that ask one alone have its name.
const (
	bounded         = "bounded"
	fastRejections  = "fast_rejections"
	goodput         = "goodput"
	recovery        = "recovery"
	leaks           = "leaks"
	gracefulStop    = "graceful_stop"
	responseTimeout = "response_timeout"
	connectTimeout  = "connect_timeout"
	retries         = "retries"
	isolation       = "isolation"
	survival        = "survival"
)

type question struct {
	name         string
	ofDependency bool
	harm, cure   string
}

// questions are in the order of the harm that a failure does.
var questions = []question{
	{survival, true, "A restart or a slow spell of the dependency becomes an outage of this service.", "Handle errors on idle connections and in a body, and replies after a timeout. Give back slots on every path, and reconnect."},
	{recovery, false, "A short spike becomes an outage that outlasts it.", "Keep the queue short, and drop work whose caller has gone."},
	{bounded, false, "In a spike every caller waits and times out, and memory grows.", "Cap the requests that it holds, and answer 503 to the rest."},
	{responseTimeout, true, "A stuck dependency holds a worker and a connection for each call.", "Give the whole call a timeout, shorter than its callers' even with its retries, and close the call when it is up."},
	{isolation, true, "One slow dependency takes down requests that do not need it.", "Limit the calls open to it, apart from the other work. If a readiness check fails on purpose, leave out its URL."},
	{leaks, false, "Impatient callers use up its capacity until it is restarted.", "Give slots and connections back on every path, a hang-up included."},
	{goodput, false, "It serves fewer just when more are asking.", "Turn the excess away before any work is spent on it."},
	{connectTimeout, true, "When the dependency's host vanishes, requests hang in connect.", "Give connecting, and the wait for a pooled connection, a timeout."},
	{retries, true, "A failing dependency gets several times its usual load.", "Make three attempts at most, with a growing, random wait."},
	{gracefulStop, false, "Every deploy fails the requests in flight.", "On SIGTERM stop listening, finish what is in flight, close kept-alive connections, and exit."},
	{fastRejections, false, "Callers wait, only to be turned away, when they could try elsewhere.", "Answer 503 on arrival when there is no room."},
}

func rank(name string) int {
	return slices.IndexFunc(questions, func(q question) bool { return q.name == name })
}

// Questions lists the names of all.
func Questions() (names []string) {
	for _, q := range questions {
		names = append(names, q.name)
	}
	return names
}

// Choose applies --only and --skip, whose values may be lists with commas.
func Choose(only, skip []string) ([]string, error) {
	split := func(lists []string) []string {
		return strings.Fields(strings.NewReplacer(",", " ", "-", "_").Replace(strings.ToLower(strings.Join(lists, ","))))
	}
	all := len(only) == 0
	only, skip = split(only), split(skip)
	for _, name := range slices.Concat(only, skip) {
		if rank(name) < 0 {
			return nil, suggest.Unknown("question", name, Questions())
		}
	}
	chosen := slices.DeleteFunc(Questions(), func(name string) bool { return slices.Contains(skip, name) || !all && !slices.Contains(only, name) })
	if len(chosen) == 0 {
		return nil, errors.New("--only and --skip leave no question to ask")
	}
	return chosen, nil
}
