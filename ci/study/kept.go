//go:build unix

package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const historySuffix = ".history"

var word = regexp.MustCompile(`[a-z0-9]+`)

func (s scenario) slug() string {
	return strings.Join(word.FindAllString(strings.ToLower(s.name), -1), "-")
}

// stem names a trial's files. It holds all that is needed to score its history later.
func (t *trial) stem() string { return fmt.Sprintf("%s.%s.%d", t.slug(), t.condition, t.seed) }

// trialOf is the inverse of stem.
func trialOf(stem string) (*trial, error) {
	var t trial
	var slug string
	_, err := fmt.Sscanln(strings.ReplaceAll(stem, ".", " "), &slug, &t.condition, &t.seed)
	all := scenarios()
	i := slices.IndexFunc(all, func(s scenario) bool { return s.slug() == slug })
	if err != nil || i < 0 || !slices.Contains(allConditions, t.condition) {
		return nil, fmt.Errorf("%s is not SCENARIO.CONDITION.SEED, as -keep names a run", stem)
	}
	t.scenario = all[i]
	return &t, nil
}

// judgeKept has the program judge the histories that an earlier study kept in dir.
func (s study) judgeKept(ctx context.Context, dir string) (trials []*trial, err error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		stem, isHistory := strings.CutSuffix(file.Name(), historySuffix)
		if !isHistory {
			continue
		}
		t, err := trialOf(stem)
		if err != nil {
			return nil, err
		}
		if !s.names.MatchString(t.name) || !slices.Contains(s.conditions, t.condition) {
			continue
		}
		if err := t.judge(exec.CommandContext(ctx, s.overload, "report", filepath.Join(dir, file.Name()), "--json", "-"), false); err != nil {
			return nil, err
		}
		trials = append(trials, t)
	}
	slices.SortFunc(trials, func(a, b *trial) int { return cmp.Compare(a.seed, b.seed) })
	return trials, nil
}
