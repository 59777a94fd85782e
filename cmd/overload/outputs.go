package main

import (
	"errors"
	"io"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/report"
	"github.com/overload/overload/internal/runner"
)

const outputCategory = "Outputs (- is standard output)"

// formats are the outputs that carry a verdict, by their flags.
var formats = map[string]func(*report.Report, io.Writer) error{
	"json":     (*report.Report).WriteJSON,
	"junit":    (*report.Report).WriteJUnit,
	"html":     (*report.Report).WriteHTML,
	"markdown": (*report.Report).WriteMarkdown,
}

func outputFlag(name, usage string) cli.Flag {
	return &cli.StringFlag{Name: name, Usage: usage, Category: outputCategory, TakesFile: true}
}

// outputFlags are the flags of every command that has a result.
func outputFlags() []cli.Flag {
	return []cli.Flag{
		outputFlag("json", "write the result as JSON to `FILE`"),
		outputFlag("junit", "write a JUnit test case for each check to `FILE`"),
		outputFlag("html", "write a page with charts to `FILE`"),
		outputFlag("markdown", "write a summary in Markdown to `FILE`"),
		outputFlag("history", "save the record of the run to `FILE`, for overload report"),
	}
}

// outputs is everywhere that a command's result goes.
type outputs struct {
	all      []*destination
	text     io.Writer // for people: standard output, unless another output has it
	terminal *report.Terminal
}

// openOutputs opens the outputs that the flags name, and those of any further flags, such as "save".
func openOutputs(c *cli.Context, further ...string) (*outputs, error) {
	out := &outputs{text: os.Stdout}
	// The history comes first: with it, the others can be made again.
	for _, flag := range append([]string{"history", "json", "junit", "markdown", "html"}, further...) {
		if !c.IsSet(flag) {
			continue
		}
		if err := out.add(flag, c.String(flag)); err != nil {
			out.close()
			return nil, err
		}
	}
	out.terminal = report.NewTerminal(out.text)
	return out, nil
}

func (o *outputs) add(flag, path string) error {
	d, err := openDestination(flag, path)
	if err != nil {
		return err
	}
	for _, other := range o.all {
		if d.stream == os.Stdout && other.stream == os.Stdout || d.is(other.path) {
			return usagef("--%s and --%s would both write to %q: give each a file of its own", other.flag, flag, path)
		}
	}
	if d.stream == os.Stdout {
		o.text = os.Stderr
	}
	o.all = append(o.all, d)
	return nil
}

// spare refuses an output that would replace one of the command's inputs.
func (o *outputs) spare(inputs ...string) error {
	for _, d := range o.all {
		if at := slices.IndexFunc(inputs, d.is); at >= 0 {
			return usagef("--%s would replace %s, which this command reads: give it another file", d.flag, inputs[at])
		}
	}
	return nil
}

// to is the destination of a flag, or nil if it was not given.
func (o *outputs) to(flag string) *destination {
	if at := slices.IndexFunc(o.all, func(d *destination) bool { return d.flag == flag }); at >= 0 {
		return o.all[at]
	}
	return nil
}

// write judges runs, prints the result and writes the files.
func (o *outputs) write(runs []*history.Run) error {
	return o.publish(report.New(runs), runs)
}

func (o *outputs) publish(result *report.Report, runs []*history.Run) error {
	// The files come first, as printing to a closed pipe ends the process.
	return errors.Join(o.writeFiles(result, runs), o.terminal.Finish(result))
}

// couldNotRun writes the files though nothing ran, so that none is left from an earlier result.
func (o *outputs) couldNotRun(name string, err error) error {
	result := report.New(nil)
	result.CouldNotRun(name, errors.New(runner.Cause(err)))
	return o.writeFiles(result, nil)
}

// writeFiles goes on after a failure, so that one full disk loses no more than it must.
func (o *outputs) writeFiles(result *report.Report, runs []*history.Run) error {
	var errs []error
	for _, d := range o.all {
		if format, ok := formats[d.flag]; ok {
			errs = append(errs, d.write(func(w io.Writer) error { return format(result, w) }))
		} else if d.flag == "history" {
			errs = append(errs, d.write(func(w io.Writer) error { return history.Write(w, runs) }))
		}
	}
	return errors.Join(errs...)
}

func (o *outputs) close() {
	for _, d := range o.all {
		d.close()
	}
}
