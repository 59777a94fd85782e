package main

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"

	"github.com/overload/overload/internal/textfile"
)

// destination is where one output goes. A file is replaced only once its new
// content is whole, so a run that dies leaves the old one as it was.
type destination struct {
	flag   string
	path   string   // absolute, with links followed
	stream *os.File // instead, for standard output, a pipe or a device
}

// openDestination finds out, before any load, whether the output can be written.
func openDestination(flag, path string) (*destination, error) {
	d := &destination{flag: flag}
	if err := d.open(path); err != nil {
		return nil, usagef("--%s: cannot write %q: %w", flag, path, textfile.WithoutPath(err))
	}
	return d, nil
}

func (d *destination) open(path string) (err error) {
	info, statErr := os.Stat(path)
	switch exists := statErr == nil; {
	case path == "":
		return errors.New("give a file, or - for standard output")
	case path == "-" || exists && isStdout(path, info):
		d.stream = os.Stdout
		return nil
	case exists && info.IsDir() || os.IsPathSeparator(path[len(path)-1]):
		return errors.New("it is a folder: give a file in it")
	case exists && !info.Mode().IsRegular():
		d.stream, err = os.OpenFile(path, os.O_WRONLY, 0)
		return err
	case exists:
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		file.Close()
	case !errors.Is(statErr, fs.ErrNotExist):
		return statErr
	}
	if d.path, err = filepath.Abs(path); err != nil {
		return err
	}
	trial, err := d.createTemporary()
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the folder %s does not exist", filepath.Dir(path))
	} else if err != nil {
		return err
	}
	return cmp.Or(trial.Close(), os.Remove(trial.Name()))
}

func isStdout(path string, info fs.FileInfo) bool {
	stdout, err := os.Stdout.Stat()
	return err == nil && os.SameFile(info, stdout) && path != os.DevNull
}

// Unlike os.CreateTemp, this gives the permissions of any other new file.
func (d *destination) createTemporary() (*os.File, error) {
	return os.OpenFile(filepath.Join(filepath.Dir(d.path), ".overload-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

// is reports whether writing here would replace the file at path.
func (d *destination) is(path string) bool {
	if d.stream != nil {
		return false
	}
	ours, err := os.Stat(d.path)
	theirs, otherErr := os.Stat(path)
	return d.path == path || err == nil && otherErr == nil && os.SameFile(ours, theirs)
}

func (d *destination) write(content func(io.Writer) error) error {
	var err error
	if d.stream != nil {
		err = buffered(d.stream, content)
	} else {
		err = d.replace(content)
	}
	if err != nil {
		return fmt.Errorf("--%s: %w", d.flag, err)
	}
	return nil
}

func (d *destination) replace(content func(io.Writer) error) error {
	file, err := d.createTemporary()
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if old, err := os.Stat(d.path); err == nil {
		_ = file.Chmod(old.Mode()) // not every file system has modes
	}
	if err := cmp.Or(buffered(file, content), file.Sync(), file.Close()); err != nil {
		return err
	}
	return atomic.ReplaceFile(file.Name(), d.path)
}

func (d *destination) close() {
	if d.stream != nil && d.stream != os.Stdout {
		d.stream.Close()
	}
}

func buffered(w io.Writer, content func(io.Writer) error) error {
	buffer := bufio.NewWriter(w)
	return cmp.Or(content(buffer), buffer.Flush())
}
