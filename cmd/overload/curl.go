package main

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/overload/overload/internal/plan"
	"github.com/overload/overload/internal/textfile"
)

const (
	curlCategory = "As curl, for what \"Copy as cURL\" writes"
	maxCurlData  = 16 << 20
)

// curlFlags are other ways to write a header or a body. -X, -H and -k are among the request's own.
func curlFlags() []cli.Flag {
	list := func(name, usage string, aliases ...string) cli.Flag {
		return &cli.StringSliceFlag{Name: name, Aliases: aliases, Category: curlCategory, KeepSpace: true, Usage: usage}
	}
	return []cli.Flag{
		list("data", "post `TEXT` as a form, or @FILE without its line breaks; several are joined with &", "d"),
		list("data-raw", "the same, where `TEXT` may begin with @"),
		list("data-binary", "the same for `TEXT`, while @FILE is sent as by --body-file"),
		list("cookie", "send the cookies `'NAME=VALUE; …'`", "b"),
		&cli.BoolFlag{Name: "compressed", Category: curlCategory, DisableDefaultText: true, Usage: "ask for a compressed reply"},
		&cli.StringFlag{Name: "user", Aliases: []string{"u"}, Category: curlCategory, Usage: "log in with basic authentication, as `NAME:PASSWORD`"},
		&cli.StringFlag{Name: "url", Category: curlCategory, Usage: "the `URL`, in place of the argument"},
		&cli.BoolFlag{Name: "globoff", Aliases: []string{"g"}, Category: curlCategory, DisableDefaultText: true, Usage: "take [] and {} in the URL as text, as is always done"},
	}
}

func isCurlFlag(flag cli.Flag) bool {
	categorized, ok := flag.(cli.CategorizableFlag)
	return ok && categorized.GetCategory() == curlCategory
}

// urlArguments lets a whole curl command be pasted after ours.
func urlArguments(c *cli.Context) []string {
	urls := c.Args().Slice()
	if c.IsSet("url") {
		urls = append(urls, c.String("url"))
	}
	if len(urls) > 1 && (urls[0] == "curl" || urls[0] == "curl.exe") {
		return urls[1:]
	}
	return urls
}

// addCurlFlags turns curl's flags into our own. As in curl, a header given with -H has the last word.
func addCurlFlags(c *cli.Context, flags *plan.Flags) error {
	for i, header := range flags.Headers {
		if name, empty := strings.CutSuffix(header, ";"); empty && !strings.Contains(name, ":") {
			flags.Headers[i] = name + ":"
		}
	}
	addDefault := func(name, value string) {
		if !slices.ContainsFunc(flags.Headers, func(header string) bool {
			given, _, _ := strings.Cut(header, ":")
			return strings.EqualFold(strings.TrimSpace(given), name)
		}) {
			flags.Headers = append(flags.Headers, name+": "+value)
		}
	}
	if cookies := c.StringSlice("cookie"); len(cookies) > 0 {
		if slices.ContainsFunc(cookies, func(text string) bool { return !strings.Contains(text, "=") && !strings.Contains(text, "${") }) {
			return usagef("--cookie takes the cookies themselves, as in -b 'sid=1; lang=en', and not a file")
		}
		addDefault("Cookie", pasted(strings.Join(cookies, "; ")))
	}
	if c.Bool("compressed") {
		addDefault("Accept-Encoding", "deflate, gzip, br, zstd")
	}
	if user := c.String("user"); c.IsSet("user") {
		if !strings.Contains(user, ":") || strings.Contains(user, "${env.") {
			return usagef(`--user takes NAME:PASSWORD as they are: let the shell fill in a variable, as in -u "ada:$PASSWORD"`)
		}
		addDefault("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user)))
	}
	given := slices.DeleteFunc([]string{"data", "data-raw", "data-binary", "body", "body-file", "requests-file"}, func(name string) bool { return !c.IsSet(name) })
	switch {
	case len(given) == 0 || !strings.HasPrefix(given[0], "data"):
		return nil
	case len(given) > 1:
		return usagef("--%s and --%s both give the body: keep one", given[0], given[1])
	}
	addDefault("Content-Type", "application/x-www-form-urlencoded")
	return addData(given[0], c.StringSlice(given[0]), flags)
}

func addData(flag string, parts []string, flags *plan.Flags) error {
	for i, part := range parts {
		path, isFile := strings.CutPrefix(part, "@")
		switch {
		case !isFile || flag == "data-raw":
			parts[i] = pasted(part)
		case flag == "data-binary" && len(parts) == 1:
			flags.Values["body-file"] = path
			return nil
		default:
			content, err := textfile.Read(path, maxCurlData)
			if err != nil {
				return usagef("--%s: cannot read %.200q: %w; --data-raw sends an @ as it is", flag, path, err)
			}
			if parts[i] = string(content); flag == "data" {
				parts[i] = strings.NewReplacer("\r", "", "\n", "").Replace(parts[i])
			}
			parts[i] = pasted(parts[i])
		}
	}
	flags.Values["body"] = strings.Join(parts, "&")
	return nil
}

var opening = regexp.MustCompile(`\$\{(?:(?:seq|random(?::[^}]*)?|env\.[^}]+)\})?`)

// pasted keeps as text each ${ that begins no value of ours: the page that was copied from knew nothing of them.
func pasted(text string) string {
	return opening.ReplaceAllStringFunc(text, func(found string) string {
		if found == "${" {
			return "$${"
		}
		return found
	})
}
