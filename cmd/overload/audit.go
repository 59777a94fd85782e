package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/overload/overload/internal/audit"
	"github.com/overload/overload/internal/batch"
	"github.com/overload/overload/internal/plan"
	"github.com/overload/overload/internal/progress"
	"github.com/overload/overload/internal/textfile"
)

func auditCommand() *cli.Command {
	return &cli.Command{
		Name:      "audit",
		Usage:     "find the defences that a service lacks, with no plan",
		UsageText: "overload audit URL... [--run COMMAND] [--env-file FILE] [FLAGS]\noverload audit PLAN [FLAGS]",
		Description: "It overloads the service, restarts it, and breaks its calls to each dependency: point it at one that is yours to break.\n" +
			"A PLAN gives it services, proxies, setup and requests; its phases are not sent.\n" +
			"Questions: " + strings.Join(audit.Questions(), ", ") + ".\n\n" + exitCodeHelp,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "run", Usage: "start the service with `COMMAND`, anew for each question"},
			&cli.StringFlag{Name: "env-file", TakesFile: true, Usage: "give it the variables in `FILE`; each URL or host:port there may be a dependency"},
			&cli.StringSliceFlag{Name: "dependency", KeepSpace: true, Usage: "name a dependency by its variable, as `NAME=URL`"},
			&cli.BoolFlag{Name: "yes", DisableDefaultText: true, Usage: "go ahead though a dependency is on another host"},
			&cli.StringSliceFlag{Name: "only", Usage: "ask only these `QUESTIONS`"},
			&cli.StringSliceFlag{Name: "skip", Usage: "leave out these `QUESTIONS`"},
			&cli.StringFlag{Name: "max-rate", Usage: fmt.Sprintf("never send more than this `RATE` (default: %d/s)", plan.DefaultMaxRate)},
			&cli.StringFlag{Name: "save", Category: outputCategory, TakesFile: true, Usage: "write a plan for each question into `FOLDER`"},
		}, planValueFlags(), requestFlags(), outputFlags()),
		Action: auditAction,
	}
}

func auditAction(c *cli.Context) error {
	questions, err := audit.Choose(c.StringSlice("only"), c.StringSlice("skip"))
	if err != nil {
		return usageError(err)
	}
	read := auditURLs
	if namesPlan(c.Args().First()) {
		read = auditPlan
	}
	subject, err := read(c)
	if err != nil {
		return usageError(err)
	}
	if remote := subject.Remote(); len(remote) > 0 {
		warning := fmt.Sprintf("%s: another host is named there, and the service may pass the load on to it", strings.Join(remote, ", "))
		if !c.Bool("yes") {
			return usagef("%s\n%s. Point that at a copy on this machine, or add --yes if it is yours to overload", subject.Describe(), warning)
		}
		fmt.Fprintln(os.Stderr, "warning:", warning)
	}
	result, err := runAudit(c, subject, audit.Options{Questions: questions, SaveIn: c.String("save")})
	if err != nil {
		return err
	}
	return verdictError(result.Verdict)
}

func auditURLs(c *cli.Context) (*audit.Subject, error) {
	for _, name := range []string{"target", "set"} {
		if c.IsSet(name) {
			return nil, fmt.Errorf("--%s goes with a plan, as in `overload audit plan.yaml`", name)
		}
	}
	urls := urlArguments(c)
	if len(urls) == 0 && !c.IsSet("requests-file") {
		return nil, errors.New("audit needs a URL, such as http://127.0.0.1:8080/, or a plan: see `overload audit --help`")
	}
	if len(urls) == 0 {
		urls = []string{""}
	}
	flags, err := flagsWithoutURL(c, requestFlags())
	if err != nil {
		return nil, err
	}
	var requests []*plan.Request
	for i, url := range urls {
		if flags.URL = url; i == 1 {
			// The body is the first URL's: a health check beside it is a GET.
			flags.Values = maps.Clone(flags.Values)
			for _, name := range []string{"method", "body", "body-file", "requests-file", "rehost", "stream"} {
				delete(flags.Values, name)
			}
		}
		request, err := flags.Request()
		if err != nil {
			return nil, err
		}
		requests = append(requests, request)
	}
	return audit.FromRequests(requests, audit.Start{Run: c.String("run"), EnvFile: c.String("env-file"), Dependencies: c.StringSlice("dependency")}, c.String("max-rate"))
}

func auditPlan(c *cli.Context) (*audit.Subject, error) {
	if c.NArg() > 1 {
		return nil, fmt.Errorf("audit takes one plan, and was given %d arguments", c.NArg())
	}
	withURL := []string{"run", "env-file", "dependency"}
	for _, known := range requestFlags() {
		withURL = append(withURL, known.Names()[0])
	}
	if at := slices.IndexFunc(withURL, func(name string) bool { return name != "timeout" && c.IsSet(name) }); at >= 0 {
		return nil, fmt.Errorf("--%s goes with a URL: a plan says what to start and send by itself", withURL[at])
	}
	all, err := readPlansFor(c, true)
	if err != nil {
		return nil, err
	}
	set, _ := parseSet(c.StringSlice("set")) // as it did just now
	return audit.FromPlan(all[0], plan.Source{File: c.Args().First(), Set: set, Target: c.String("target"), MaxRate: c.String("max-rate")}, c.String("timeout"))
}

// runAudit opens the outputs, runs the audit and publishes what it found.
func runAudit(c *cli.Context, subject *audit.Subject, options audit.Options) (result audit.Result, err error) {
	out, err := openOutputs(c)
	if err != nil {
		return result, err
	}
	defer out.close()
	if err := cmp.Or(out.spare(subject.Files()...), prepareFolder(options.SaveIn)); err != nil {
		return result, err
	}
	options.Seed, options.Progress = batch.RandomSeed(), progress.New(os.Stderr)
	options.Progress.Printf("%s", subject.Describe())
	outcome, err := audit.Run(c.Context, subject, options)
	if err != nil {
		return result, errors.Join(err, out.couldNotRun("audit", err))
	}
	var unsaved error
	if options.SaveIn != "" {
		for name, text := range outcome.Plans {
			unsaved = errors.Join(unsaved, os.WriteFile(filepath.Join(options.SaveIn, name), []byte(text), 0o666))
		}
		if unsaved == nil && len(outcome.Plans) > 0 {
			options.Progress.Printf("saved a plan for each question that could be asked: repeat them with `overload run %s`", filepath.Join(options.SaveIn, "*.yaml"))
		}
	}
	options.Progress.Printf("")
	err = out.write(outcome.Runs)
	return audit.Read(outcome.Runs), cmp.Or(errors.Join(err, unsaved), c.Err())
}

// prepareFolder makes the folder for --save. It refuses one with plans in it, which may have been edited since.
func prepareFolder(dir string) error {
	if dir == "" {
		return nil
	}
	err := os.MkdirAll(dir, 0o777)
	if err == nil {
		_, err = openDestination("save", filepath.Join(dir, "plan.yaml"))
	}
	if err != nil {
		return usagef("--save: cannot write into %q: %w", dir, textfile.WithoutPath(err))
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		question, _, _ := strings.Cut(strings.TrimSuffix(entry.Name(), ".yaml"), "-")
		if strings.HasSuffix(entry.Name(), ".yaml") && slices.Contains(audit.Questions(), question) {
			return usagef("--save would replace %s: give another folder, or remove its plans first", filepath.Join(dir, entry.Name()))
		}
	}
	return nil
}

// flagsWithoutURL collects those of the request flags that were set, for a command with several URLs.
func flagsWithoutURL(c *cli.Context, known []cli.Flag) (plan.Flags, error) {
	set := flag.NewFlagSet(c.Command.Name, flag.ContinueOnError)
	if urls := urlArguments(c); len(urls) > 0 && !c.IsSet("url") {
		_ = set.Parse([]string{"--", urls[0]}) // no flags, so no error
	}
	one := cli.NewContext(c.App, set, c) // which finds every flag in c
	one.Command = c.Command
	return planFlags(one, known)
}
