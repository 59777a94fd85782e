package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

const (
	kind   = "overload history"
	format = 1

	maxFileSize = 512 << 20
)

type header struct {
	Kind   string `json:"kind"`
	Format int    `json:"format"`
}

type file struct {
	header
	Runs []*Run `json:"runs"`
}

// Write writes runs as a history file, which is JSON with durations in nanoseconds.
func Write(w io.Writer, runs []*Run) error {
	return json.NewEncoder(w).Encode(file{header{kind, format}, runs})
}

// Read reads a history file of any format up to the one that Write writes.
func Read(r io.Reader) ([]*Run, error) {
	data, err := readText(r, maxFileSize)
	if err != nil {
		return nil, err
	}
	if err := checkHeader(data); err != nil {
		return nil, err
	}
	var f file
	if err := json.Unmarshal(data, &f); err != nil {
		return nil, fmt.Errorf("a damaged history file: %w", err)
	}
	if len(f.Runs) == 0 {
		return nil, errors.New("a history file with no runs in it")
	}
	if slices.ContainsFunc(f.Runs, (*Run).damaged) {
		return nil, errors.New("a damaged history file: its figures contradict each other")
	}
	for _, run := range f.Runs {
		// A probe once had no other place for its budget than its name.
		if budget, named := strings.CutPrefix(run.Plan, "probe --max-wait "); named && run.Probe && run.MaxWait == 0 {
			run.MaxWait, _ = time.ParseDuration(budget) // 0, which is none, if someone has changed it
		}
	}
	return f.Runs, nil
}

func checkHeader(data []byte) error {
	var h header
	err := json.Unmarshal(data, &h)
	syntax, _ := errors.AsType[*json.SyntaxError](err)
	switch {
	case len(data) == 0:
		return errors.New("empty, so not a history file")
	case syntax != nil && syntax.Offset >= int64(len(data)) && data[0] == '{':
		return fmt.Errorf("cut off after %d bytes: copy the history file again", len(data))
	case err != nil || h.Kind != kind || h.Format < 1:
		return errors.New("not a history file: those are written by --history, not by --json")
	case h.Format > format:
		return fmt.Errorf("a history file of format %d, and this overload reads up to format %d: upgrade it", h.Format, format)
	}
	return nil
}
