package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/overload/overload/internal/demos"
	"github.com/overload/overload/internal/suggest"
)

var shells = []string{"bash", "zsh", "fish"}

// The scripts hold every word that they offer and never call overload, so a key press cannot start a run.
func completionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print a script that completes commands and flags in bash, zsh or fish",
		UsageText: "overload completion SHELL",
		Description: "bash:  source <(overload completion bash)\n" +
			"zsh:   source <(overload completion zsh)\n" +
			"fish:  overload completion fish | source",
		Action: func(c *cli.Context) error {
			if c.NArg() != 1 {
				return usagef("completion needs a shell: one of %s", strings.Join(shells, ", "))
			}
			script, err := completionScript(c.App, c.Args().First())
			if err == nil {
				_, err = fmt.Fprint(c.App.Writer, script)
			}
			return err
		},
	}
}

func completionScript(app *cli.App, shell string) (string, error) {
	switch shell {
	case "bash":
		return bashCompletion(app), nil
	case "zsh":
		return "autoload -U bashcompinit compinit\n(( $+functions[compdef] )) || compinit\nbashcompinit\n" + bashCompletion(app), nil
	case "fish":
		return app.ToFishCompletion()
	}
	return "", usageError(suggest.Unknown("shell", shell, shells))
}

const bashScript = `_overload() {
  local word=${COMP_WORDS[COMP_CWORD]} flags= words=
  if [ "$COMP_CWORD" -eq 1 ]; then
    flags='--help --version' words='%s'
  else
    case ${COMP_WORDS[1]} in
%s    esac
  fi
  case $word in -*) words=$flags ;; esac
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}
complete -o default -F _overload overload
`

func bashCompletion(app *cli.App) string {
	arguments := map[string][]string{"completion": shells}
	for _, demo := range append(demos.All(), demos.Audit) {
		arguments["demo"] = append(arguments["demo"], demo.Name)
	}
	var names []string
	var cases strings.Builder
	for _, command := range app.VisibleCommands() {
		names = append(names, command.Name)
		fmt.Fprintf(&cases, "      %s) flags='%s' words='%s' ;;\n",
			command.Name, strings.Join(flagNames(command), " "), strings.Join(arguments[command.Name], " "))
	}
	return fmt.Sprintf(bashScript, strings.Join(names, " "), cases.String())
}
