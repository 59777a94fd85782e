// Command overload shows what an HTTP service does when it cannot keep up.
package main

import (
	"fmt"
	"os"
	"runtime/debug"

	"github.com/urfave/cli/v2"
)

// version is set by release builds: -ldflags "-X main.version=1.2.3".
var version string

func main() { os.Exit(execute(os.Args)) }

func commands() []*cli.Command {
	return []*cli.Command{
		demoCommand(),
		auditCommand(),
		probeCommand(),
		runCommand(),
		sweepCommand(),
		validateCommand(),
		attackCommand(),
		reportCommand(),
		proxyCommand(),
		labCommand(),
		completionCommand(),
	}
}

// execute runs a command line and gives its exit code. A command's context ends at the first signal.
func execute(args []string) int {
	ctx, stop := signalContext()
	defer stop()
	app := newApp()
	args, err := flagsFirst(app, args)
	if err == nil {
		err = app.RunContext(ctx, args)
	}
	return conclude(ctx, os.Stderr, err)
}

func newApp() *cli.App {
	app := &cli.App{
		Name:                      "overload",
		HelpName:                  "overload",
		Usage:                     "show what an HTTP service does when it cannot keep up",
		UsageText:                 "overload COMMAND [ARGUMENTS] [FLAGS]",
		Description:               "Start with `overload demo`, then try `overload audit URL` on a service of your own.\n\n" + exitCodeHelp,
		Version:                   buildVersion(),
		Commands:                  commands(),
		DisableSliceFlagSeparator: true,                         // headers and checks hold commas
		ExitErrHandler:            func(*cli.Context, error) {}, // the default exits, skipping deferred calls
		OnUsageError:              onUsageError,
	}
	for _, command := range app.Commands {
		command.OnUsageError = onUsageError
		command.HideHelpCommand = true // or a plan named "help" could not be run
	}
	return app
}

func onUsageError(c *cli.Context, err error, _ bool) error {
	return usageError(fmt.Errorf("%w: see `%s --help`", err, c.Command.HelpName))
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
