package main

import (
	"strconv"

	"github.com/urfave/cli/v2"

	"github.com/overload/overload/internal/batch"
	"github.com/overload/overload/internal/plan"
)

// requestFlags describe the request and how it travels, for the commands that take a URL.
func requestFlags() []cli.Flag {
	const request, connection = "Request", "Connection"
	return append([]cli.Flag{
		&cli.StringFlag{Name: "method", Aliases: []string{"X", "request"}, Category: request, Usage: "the `METHOD` (default: GET, or POST with a body)"},
		&cli.StringSliceFlag{Name: "header", Aliases: []string{"H"}, Category: request, KeepSpace: true, Usage: "add a header, as `'NAME: VALUE'`"},
		&cli.StringFlag{Name: "body", Category: request, Usage: "send `TEXT` as the body"},
		&cli.StringFlag{Name: "body-file", Category: request, TakesFile: true, Usage: "send `FILE` as the body"},
		&cli.StringFlag{Name: "requests-file", Category: request, TakesFile: true, Usage: "take the requests from `FILE`: URLs, .http, HAR or vegeta's formats; - is standard input"},
		&cli.BoolFlag{Name: "rehost", Category: request, DisableDefaultText: true, Usage: "send the file's requests to URL's server, whichever they name"},
		&cli.StringFlag{Name: "timeout", Category: request, Usage: "give a whole request this `DURATION` (default: 5s)"},
		&cli.StringFlag{Name: "expect", Category: request, Usage: "the `LIST` of statuses or gRPC codes that are ok (default: 2xx,3xx,OK)"},
		&cli.StringFlag{Name: "rejections", Category: request, Usage: "the `LIST` of replies that count as push-back; may name refused and reset (default: 503,429,UNAVAILABLE,RESOURCE_EXHAUSTED)"},
		&cli.StringFlag{Name: "stream", Category: request, Usage: "time the reply's events, which are of this `KIND`: sse or lines"},
		&cli.StringFlag{Name: "proto", Category: request, TakesFile: true, Usage: "take gRPC methods from `FILE`, a .proto or a descriptor set (default: server reflection)"},
		&cli.StringFlag{Name: "proto-path", Category: request, TakesFile: true, Usage: "look for that file's imports in `FOLDER`"},

		&cli.StringFlag{Name: "max-in-flight", Category: connection, Usage: "have at most `N` requests in flight; the rest are unsent"},
		&cli.StringFlag{Name: "protocol", Category: connection, Usage: "speak `PROTOCOL`: http1, or http2, which is h2c for an http URL (default: http1)"},
		&cli.StringFlag{Name: "connections", Category: connection, Usage: "spread HTTP/2 and gRPC requests over at least `N` connections (default: 1)"},
		&cli.BoolFlag{Name: "no-keep-alive", Category: connection, DisableDefaultText: true, Usage: "open a connection for each request"},
		&cli.StringFlag{Name: "connect-to", Category: connection, Usage: "connect to `HOST:PORT`, keeping the URL's Host and TLS name"},
		&cli.StringFlag{Name: "unix-socket", Category: connection, TakesFile: true, Usage: "connect to the Unix socket at `PATH`"},
		&cli.StringFlag{Name: "ca-file", Category: connection, TakesFile: true, Usage: "trust the certificates in `FILE`"},
		&cli.StringFlag{Name: "cert-file", Category: connection, TakesFile: true, Usage: "present the client certificate in `FILE`"},
		&cli.StringFlag{Name: "key-file", Category: connection, TakesFile: true, Usage: "the `FILE` with that certificate's key"},
		&cli.StringFlag{Name: "server-name", Category: connection, Usage: "ask for and verify this TLS `NAME`, not the URL's"},
		&cli.BoolFlag{Name: "insecure", Aliases: []string{"k"}, Category: connection, DisableDefaultText: true, Usage: "do not verify the server's certificate"},
	}, curlFlags()...)
}

// readRequest reads the URL and the request flags.
func readRequest(c *cli.Context) (*plan.Request, error) {
	flags, err := planFlags(c, requestFlags())
	if err != nil {
		return nil, err
	}
	request, err := unlessInterrupted(c.Context, flags.Request)
	if err != nil {
		return nil, usageError(err)
	}
	request.Config.Seed = batch.RandomSeed()
	return request, nil
}

// planFlags collects the URL, and those of the given flags that were set.
func planFlags(c *cli.Context, known []cli.Flag) (plan.Flags, error) {
	flags := plan.Flags{Headers: c.StringSlice("header"), Values: map[string]string{}}
	switch urls := urlArguments(c); {
	case len(urls) == 1:
		flags.URL = urls[0]
	case len(urls) > 1:
		return flags, usagef("%s takes one URL, and was given %d arguments: put quotes around a value with spaces in it", c.Command.Name, len(urls))
	case !c.IsSet("requests-file"):
		return flags, usagef("%s needs a URL, such as http://127.0.0.1:8080/: see `%s --help`", c.Command.Name, c.Command.HelpName)
	}
	for _, flag := range known {
		switch name := flag.Names()[0]; {
		case !c.IsSet(name) || repeatable(flag) || isCurlFlag(flag):
		case name == "no-keep-alive":
			flags.Values["keep-alive"] = strconv.FormatBool(!c.Bool(name))
		default:
			flags.Values[name] = c.String(name)
		}
	}
	err := addCurlFlags(c, &flags)
	return flags, err
}
