// Tuning doubles and halves each number in internal/queueing/tuning.go, and lists the changes that no test
// notices: such a number is either untested or unneeded. It changes no file. From the root of the repository:
//
//	go run ./ci/tuning [NAME...]
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

const source = "internal/queueing/tuning.go"

// suites run in turn, the quickest first, until one fails. None uses a socket, so none fails by chance.
var suites = [][]string{
	{"./internal/queueing"},
	{"./assert", "-skip", "Accuracy"},
	{"./internal/probe", "-skip", "RealServers|TestCapacity$|BadTarget|NotTheWork|TestInterrupt$"},
}

func main() {
	log.SetFlags(0)
	unnoticed, err := run(os.Args[1:])
	if err != nil {
		log.Fatal(err)
	}
	if unnoticed > 0 {
		log.Fatalf("%d changes went unnoticed", unnoticed)
	}
}

func run(only []string) (unnoticed int, err error) {
	text, err := os.ReadFile(source)
	if err != nil {
		return 0, err
	}
	file, err := parser.ParseFile(token.NewFileSet(), source, text, 0)
	if err != nil {
		return 0, err
	}
	dir, err := os.MkdirTemp("", "overload-tuning")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	if failed, err := firstFailure(dir, text); err != nil || failed != "" {
		return 0, errors.Join(err, fmt.Errorf("the tests fail as they are: %s", failed))
	}
	for node := range ast.Preorder(file) {
		number, ok := node.(*ast.ValueSpec)
		if !ok || len(only) > 0 && !slices.Contains(only, number.Names[0].Name) {
			continue
		}
		end := number.End() - file.FileStart
		for _, change := range []string{" * 2", " / 2"} {
			failed, err := firstFailure(dir, slices.Concat(text[:end], []byte(change), text[end:]))
			if err != nil {
				return 0, err
			}
			if failed == "" {
				failed = "UNNOTICED"
				unnoticed++
			}
			fmt.Printf("%s%s: %s\n", number.Names[0].Name, change, failed)
		}
	}
	return unnoticed, nil
}

// firstFailure names a test that fails with that text in place of the source, if any does.
func firstFailure(dir string, text []byte) (string, error) {
	changed, overlay := filepath.Join(dir, "tuning.go"), filepath.Join(dir, "overlay.json")
	mapping, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{source: changed}})
	if err = errors.Join(err, os.WriteFile(changed, text, 0o600), os.WriteFile(overlay, mapping, 0o600)); err != nil {
		return "", err
	}
	for _, suite := range suites {
		output, err := exec.Command("go", slices.Concat([]string{"test", "-overlay", overlay, "-vet=off", "-failfast"}, suite)...).CombinedOutput()
		if _, after, found := bytes.Cut(output, []byte("--- FAIL: ")); found {
			return string(bytes.Fields(after)[0]), nil
		}
		if err != nil {
			return "", fmt.Errorf("%w\n%s", err, output)
		}
	}
	return "", nil
}
