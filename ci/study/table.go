//go:build unix

package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/overload/overload/assert"
)

// mostInconclusive is the target: the percentage of quiet runs that may have an inconclusive check.
const mostInconclusive = 5

// share is how often something happened, of the times that it could have.
type share struct{ n, of int }

func (s *share) count(could, did bool) {
	if could {
		s.of++
		if did {
			s.n++
		}
	}
}

func (s share) String() string {
	if s.of == 0 {
		return "–"
	}
	return fmt.Sprintf("%d of %d", s.n, s.of)
}

// score counts each kind of miss over the checks whose right verdict is another.
type score struct {
	wrongPasses, wrongFails, inconclusive share
	inconclusiveRuns                      share
}

func scoreOf(trials []*trial, keep func(*trial) bool) score {
	var s score
	for _, t := range trials {
		if !keep(t) {
			continue
		}
		before := s.inconclusive.n
		for i, r := range t.results {
			right := t.claims[i].right
			s.wrongPasses.count(right != assert.Pass, r.Verdict == assert.Pass)
			s.wrongFails.count(right != assert.Fail, r.Verdict == assert.Fail)
			s.inconclusive.count(right != assert.Inconclusive, r.Verdict == assert.Inconclusive)
		}
		s.inconclusiveRuns.count(true, s.inconclusive.n > before)
	}
	return s
}

// summarise prints every miss and the table, and reports whether the study met its targets.
func summarise(w io.Writer, trials []*trial, conditions []condition) bool {
	for _, t := range trials {
		for i, r := range t.results {
			if r.Verdict != t.claims[i].right && (r.Verdict != assert.Inconclusive || t.condition == quiet) {
				fmt.Fprintf(w, "%s, %.1f×: %s is %s: %s\n", t.stem(), t.load(), t.claims[i].check, r.Verdict, r.Message)
			}
		}
	}
	fmt.Fprint(w, "\n| Service | Runs | Wrong passes | Wrong fails |")
	for _, c := range conditions {
		fmt.Fprintf(w, " Inconclusive, %s |", c)
	}
	fmt.Fprint(w, "\n|---|", strings.Repeat("--:|", 3+len(conditions)))
	row := func(name string, inRow func(*trial) bool) score {
		s := scoreOf(trials, inRow)
		if runs := s.inconclusiveRuns.of; runs > 0 {
			fmt.Fprintf(w, "\n| %s | %d | %s | %s |", name, runs, s.wrongPasses, s.wrongFails)
			for _, c := range conditions {
				fmt.Fprintf(w, " %s |", scoreOf(trials, func(t *trial) bool { return inRow(t) && t.condition == c }).inconclusive)
			}
		}
		return s
	}
	for _, s := range scenarios() {
		row(s.name, func(t *trial) bool { return t.name == s.name })
	}
	all := row("all", func(*trial) bool { return true })
	quietRuns := scoreOf(trials, func(t *trial) bool { return t.condition == quiet }).inconclusiveRuns
	fmt.Fprintf(w, "\n\nQuiet runs with an inconclusive check: %s\n", quietRuns)
	return all.wrongPasses.n+all.wrongFails.n == 0 && 100*quietRuns.n <= mostInconclusive*quietRuns.of
}
