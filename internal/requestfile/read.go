// Package requestfile reads files of requests: lists of URLs, .http files, HAR,
// and vegeta's http and JSON formats.
//
// Every line of a file either ends up in a target or is named in an error.
// Errors quote no line, since it may hold a secret.
package requestfile

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/internal/textfile"
	"github.com/overload/overload/internal/units"
)

// MaxSize is the limit on a file, and again on all that its bodies and variables add to it.
const MaxSize = 256 << 20

const maxTargets = 1_000_000

// Options says where the requests of a file go, and what is added to them.
type Options struct {
	Target string      // a URL, whose server gets the URLs that start with /; it may be ""
	Rehost bool        // it gets the whole URLs too
	Header http.Header // goes on every request that has none of that name; in a HAR it replaces what was recorded

	// Fill, if it is set, fills in the ${…} in the definition of a variable.
	Fill func(text string) (string, error)
}

// File is what a file of requests holds.
type File struct {
	Targets []vegeta.Target // in order; they may share headers and bodies
	Bodies  []string        // the paths of the files that it names
	Note    string          // what was left out of a recording, for the user to see
}

// Parse reads the content of the file at path, which is not copied and must not change. Its error is a [*textfile.Error].
func Parse(path string, content []byte, options Options) (File, error) {
	content, err := textfile.ToUTF8(content)
	if err != nil {
		return File{}, &textfile.Error{Path: path, Err: err}
	}
	f := &file{Options: options, path: path, bodies: map[string][]byte{}}
	f.origin, _ = cutOrigin(options.Target)
	if f.Rehost && f.origin == "" {
		return File{}, f.errorf(0, "rehost needs a target to send its requests to: give one")
	}
	text := unsafe.String(unsafe.SliceData(content), len(content))
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	switch first := firstLine(text); {
	case harStart.MatchString(text):
		err = f.readHAR(text)
	case strings.HasPrefix(first, "["), strings.HasPrefix(first, "{") && !strings.HasPrefix(first, "{{"):
		err = f.readJSON(text)
	default:
		err = f.readHTTP(text)
	}
	if err == nil {
		err = f.validate()
	}
	if err != nil {
		return File{}, err
	}
	return f.File, nil
}

// file is a file of requests being read.
type file struct {
	Options
	File
	path   string
	origin string            // of the target
	bodies map[string][]byte // by the path as written, so that targets share them
	lines  []int32           // on which each target began
	added  int               // bytes, against MaxSize
}

type line struct {
	number int
	text   string // without the space around it
	whole  string
}

func lines(text string) iter.Seq[line] {
	return func(yield func(line) bool) {
		number := 0
		for whole := range strings.SplitSeq(text, "\n") {
			whole = strings.TrimPrefix(whole, "\ufeff") // it turns up in mid-file where files were joined
			if number++; !yield(line{number, strings.TrimSpace(whole), whole}) {
				return
			}
		}
	}
}

func (l line) isComment() bool {
	return strings.HasPrefix(l.text, "#") || strings.HasPrefix(l.text, "//")
}

func firstLine(text string) string {
	for l := range lines(text) {
		if l.text != "" && !l.isComment() {
			return l.text
		}
	}
	return ""
}

func (f *file) errorf(line int, format string, args ...any) error {
	return &textfile.Error{Path: f.path, Line: line, Err: fmt.Errorf(format, args...)}
}

// cutOrigin cuts a URL where its path begins. The origin is "" if it has no scheme.
func cutOrigin(url string) (origin, rest string) {
	scheme, rest, found := strings.Cut(url, "://")
	if !found || strings.ContainsAny(scheme, "/?#") {
		return "", url
	}
	end := strings.IndexAny(rest, "/?#")
	if end < 0 {
		return url, ""
	}
	return url[:len(scheme)+len("://")+end], rest[end:]
}

// reserve makes room for a target on each line, since growing would leave several copies behind.
func (f *file) reserve(text string) {
	f.Targets = make([]vegeta.Target, 0, min(strings.Count(text, "\n")+1, maxTargets))
}

// add keeps the target that began on that line.
func (f *file) add(line int, target vegeta.Target) error {
	if len(f.Targets) == maxTargets {
		return f.errorf(line, "there are over %s requests: use ${seq} or ${random} to vary one", units.Count(maxTargets))
	}
	switch origin, rest := cutOrigin(target.URL); {
	case strings.HasPrefix(target.URL, "/") && f.origin == "":
		return f.errorf(line, "the URL has no host: write all of it, or give a target")
	case strings.HasPrefix(target.URL, "/"):
		target.URL = f.origin + rest
	case f.Rehost && bareURL.MatchString(origin):
		target.URL = f.origin + rest
		dropHeader(target.Header, "Host") // it named the server that the file was written for
	}
	target.Method = strings.ToUpper(target.Method)
	if len(target.Header) == 0 {
		target.Header = f.Header
	} else {
		for name, values := range f.Header {
			if _, own := headerValue(target.Header, name); !own {
				target.Header[name] = values
			}
		}
	}
	if last := len(f.Targets) - 1; last >= 0 && maps.EqualFunc(target.Header, f.Targets[last].Header, slices.Equal) {
		target.Header = f.Targets[last].Header
	}
	f.Targets, f.lines = append(f.Targets, target), append(f.lines, int32(line))
	return nil
}

// validate takes the targets together, which costs little for those that differ only in their paths.
func (f *file) validate() error {
	if len(f.Targets) == 0 {
		return f.errorf(0, "it has no requests: write one such as GET http://127.0.0.1:8080/")
	}
	at, err := 0, attack.Request{Targets: f.Targets}.Validate()
	if one, ok := errors.AsType[*attack.TargetError](err); ok {
		at, err = one.Index, one.Err
	}
	if err != nil {
		return f.errorf(int(f.lines[at]), "%w", err)
	}
	return nil
}

// headerValue finds a header in any letter case, since names are kept as they were written.
func headerValue(header http.Header, name string) (string, bool) {
	for given, values := range header {
		if strings.EqualFold(given, name) && len(values) > 0 {
			return values[0], true
		}
	}
	return "", false
}

func dropHeader(header http.Header, name string) {
	for given := range header {
		if strings.EqualFold(given, name) {
			delete(header, given)
		}
	}
}

// bodyFile looks beside the file, and then in the working folder, where vegeta does.
func (f *file) bodyFile(line int, name string) ([]byte, error) {
	if name == "" {
		return nil, f.errorf(line, "@ needs the name of a file, as in @body.json")
	}
	if body, ok := f.bodies[name]; ok {
		return body, nil
	}
	path := name
	if !filepath.IsAbs(name) {
		path = filepath.Join(filepath.Dir(f.path), name)
	}
	body, err := textfile.Read(path, MaxSize)
	if errors.Is(err, fs.ErrNotExist) {
		path = name
		body, err = textfile.Read(path, MaxSize)
	}
	if err != nil {
		return nil, f.errorf(line, "cannot read the body %.200q: %w; it is looked for beside this file, then in the working folder", name, err)
	}
	f.bodies[name], f.Bodies = body, append(f.Bodies, path)
	return body, f.grow(line, len(body))
}

func (f *file) grow(line, bytes int) error {
	if f.added += bytes; f.added > MaxSize {
		return f.errorf(line, "its bodies and variables together pass the limit of %dMiB", MaxSize>>20)
	}
	return nil
}
