package bench

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overload/overload/internal/suggest"
)

// Bench is what the parts of a command share.
type Bench struct {
	Overload string // the binary
	Dir      string // removed at the end

	stops  []func()
	missed bool
}

// Part is a measurement that can be run alone.
type Part struct {
	Name string
	Run  func() error
}

// Main parses the flags, calls setUp and runs the parts. It exits 1 if a target is missed, and 2 if it could not measure.
func (b *Bench) Main(setUp func() error, parts ...Part) {
	var names []string
	for _, p := range parts {
		names = append(names, p.Name)
	}
	only := flag.String("only", strings.Join(names, ","), "the `parts` to run")
	flag.StringVar(&b.Overload, "overload", "", "the `binary` to measure (default: build it)")
	flag.Parse()
	chosen := strings.Split(*only, ",")
	var err error
	if at := slices.IndexFunc(chosen, func(name string) bool { return !slices.Contains(names, name) }); at >= 0 {
		err = suggest.Unknown("part", chosen[at], names)
	} else {
		err = b.run(setUp, slices.DeleteFunc(parts, func(p Part) bool { return !slices.Contains(chosen, p.Name) }))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if b.missed {
		os.Exit(1)
	}
}

func (b *Bench) run(setUp func() error, parts []Part) (err error) {
	if b.Dir, err = os.MkdirTemp("", "overload-bench"); err != nil {
		return err
	}
	defer func() {
		for _, stop := range slices.Backward(b.stops) {
			stop()
		}
		_ = os.RemoveAll(b.Dir)
	}()
	if b.Overload == "" {
		b.Overload, err = b.Build("github.com/overload/overload/cmd/overload")
	}
	if err == nil {
		err = setUp()
	}
	if err != nil {
		return err
	}
	for _, p := range parts {
		fmt.Printf("\n%s\n", p.Name)
		if err := p.Run(); err != nil {
			return fmt.Errorf("%s: %w", p.Name, err)
		}
	}
	return nil
}

// Defer has stop called once the parts have run.
func (b *Bench) Defer(stop func()) { b.stops = append(b.stops, stop) }

// Path is that of a file in the command's own folder.
func (b *Bench) Path(name string) string { return filepath.Join(b.Dir, name) }

// Build gives the path of a Go program.
func (b *Bench) Build(program string) (string, error) {
	path := b.Path(filepath.Base(program))
	if out, err := exec.Command("go", "build", "-o", path, program).CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", program, err, out)
	}
	return path, nil
}

// Target prints a figure, whose text names its target.
func (b *Bench) Target(met bool, format string, args ...any) {
	word := "met"
	if !met {
		word, b.missed = "MISSED", true
	}
	fmt.Printf("  %-7s %s\n", word, fmt.Sprintf(format, args...))
}

// Note prints a figure that has no target.
func Note(format string, args ...any) { fmt.Printf("          %s\n", fmt.Sprintf(format, args...)) }
