package plan

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v3"
)

// path reads a path, which is relative to the plan.
func (r *reader) path(n *yaml.Node) (string, bool) {
	v, ok := r.secret(n)
	if !ok || v.text == "" {
		return "", ok && r.check(n, errors.New("the path is empty"))
	}
	if filepath.IsAbs(v.text) {
		return v.text, true
	}
	return filepath.Join(r.source.Dir, v.text), true
}

// file reads the file that a value names. Each is read once, so a pipe will do.
func (r *reader) file(n *yaml.Node) ([]byte, bool) {
	path, ok := r.path(n)
	if !ok {
		return nil, false
	}
	data, err := r.content(path)
	return data, r.check(n, err)
}

func (r *reader) content(path string) ([]byte, error) {
	data, known := r.source.files[path]
	if !known {
		var err error
		if data, err = readAtMost(path, maxFileBytes); err != nil {
			return nil, err
		}
		r.source.files[path] = data
	}
	r.plan.Files = append(r.plan.Files, path)
	if r.loaded += len(data); r.loaded > maxFileBytes {
		return nil, fmt.Errorf("the plan's files are over %d MiB together, the limit for a plan", maxFileBytes>>20)
	}
	return data, nil
}

// readAtMost reads one byte past the limit, for the caller to notice.
func readAtMost(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	var data []byte
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, limit+1))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read %s: %w", path, pathErr.Err)
	}
	return data, err
}
