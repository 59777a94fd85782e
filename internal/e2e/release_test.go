package e2e

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/overload/overload/history"
)

// release holds what that commit offered and wrote. It stands for users' programs and files, so it is never edited.
const release = "testdata/5c70e38"

var record = flag.Bool("record", false, "write the lists of "+release+", from a checkout of that commit with these tests copied in")

func TestReleaseSurfaceIsKept(t *testing.T) {
	for file, list := range map[string]func(*testing.T) []string{
		"go.txt": goNames, "commands.txt": commandsAndFlags, "schemas.txt": schemaFields, "routes.txt": routes,
	} {
		t.Run(file, func(t *testing.T) {
			path, today := filepath.Join(release, file), slices.Compact(slices.Sorted(slices.Values(list(t))))
			if *record {
				must(t, os.WriteFile(path, []byte(strings.Join(today, "\n")+"\n"), 0o666))
			}
			promised, err := os.ReadFile(path)
			must(t, err)
			for line := range strings.Lines(string(promised)) {
				if line = strings.TrimSpace(line); !slices.Contains(today, line) {
					t.Errorf("gone or changed: %s", line)
				}
			}
		})
	}
}

// A key that is no longer known is an error, so a plan that is valid has been read whole.
func TestReleasePlansOpen(t *testing.T) {
	archive, err := txtar.ParseFile(filepath.Join(release, "plans.txtar"))
	must(t, err)
	validate := command(t, "validate")
	validate.Env = append(os.Environ(), strings.Fields(string(archive.Comment))...)
	must(t, txtar.Write(archive, validate.Dir))
	for _, file := range archive.Files {
		if filepath.Ext(file.Name) == ".yaml" {
			validate.Args = append(validate.Args, file.Name)
		}
	}
	if output, err := validate.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

// Beside each history is the JSON report that the release made of it.
func TestReleaseHistoriesOpen(t *testing.T) {
	archive, err := zip.OpenReader(filepath.Join(release, "runs.zip"))
	must(t, err)
	defer archive.Close()
	names, _ := fs.Glob(archive, "*.history")
	if len(names) == 0 {
		t.Fatal("found no histories")
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			saved, err := fs.ReadFile(archive, name)
			must(t, err)
			runs, err := history.Read(bytes.NewReader(saved))
			must(t, err)
			var again bytes.Buffer
			must(t, history.Write(&again, runs))
			wantKept(t, saved, again.Bytes())

			reported, err := fs.ReadFile(archive, strings.TrimSuffix(name, ".history")+".json")
			must(t, err)
			judge := command(t, "report", "-", "--json", "-")
			judge.Stdin = bytes.NewReader(saved)
			today, _ := judge.Output() // the exit code is the verdict, which the JSON has too
			wantKept(t, reported, today)
		})
	}
}

var (
	wording = regexp.MustCompile(`\.(message|advice|summary|explanation|notes)\b`)
	// An estimate may get better, while a count or a verdict must stay as it was.
	estimate = regexp.MustCompile(`\.evidence\.`)
)

func wantKept(t *testing.T, then, now []byte) {
	t.Helper()
	before, after := leaves(t, then), leaves(t, now)
	for _, path := range slices.Sorted(maps.Keys(before)) {
		switch value, present := after[path]; {
		case wording.MatchString(path):
		case !present:
			t.Errorf("%s is gone", path)
		case value != before[path] && !estimate.MatchString(path):
			t.Errorf("%s was %s, and is %s", path, before[path], value)
		}
	}
}

// leaves gives the values of a JSON document by their paths, such as .runs.0.plan.
func leaves(t *testing.T, data []byte) map[string]string {
	t.Helper()
	var document any
	must(t, json.Unmarshal(data, &document))
	found := map[string]string{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch v := value.(type) {
		case map[string]any:
			for key, child := range v {
				walk(path+"."+key, child)
			}
		case []any:
			for i, child := range v {
				walk(fmt.Sprint(path, ".", i), child)
			}
		default:
			text, _ := json.Marshal(v)
			found[path] = string(text)
		}
	}
	walk("", document)
	return found
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
