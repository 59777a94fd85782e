package main

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/overload/overload/faults"
	"github.com/overload/overload/internal/control"
)

func proxyCommand() *cli.Command {
	return &cli.Command{
		Name:  "proxy",
		Usage: "run the fault proxy alone, from flags, a file or toxiproxy's API",
		UsageText: "overload proxy --listen ADDR --upstream ADDR [--fault FAULT]...\n" +
			"overload proxy --config FILE\n" +
			"overload proxy --api ADDR",
		Description: "Runs until it is interrupted. The three forms can be combined.\n\n" +
			"   overload proxy --listen 15432 --upstream 127.0.0.1:5432 --fault 'latency: 200ms'\n\n" +
			"Faults: " + strings.Join(faults.Names(), ", ") + ".",
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "listen", Usage: "accept callers on `ADDR`; a port alone is on loopback", DefaultText: "a free port"},
			&cli.StringFlag{Name: "upstream", Usage: "pass them on to `ADDR`"},
			&cli.StringFlag{Name: "protocol", Value: "tcp", Usage: "`NAME` is tcp, or http for faults on single requests and gRPC calls"},
			&cli.StringSliceFlag{Name: "fault", Usage: "a `FAULT` as in a plan, such as '{latency: 2s, share: 5%}'"},
			&cli.StringFlag{Name: "name", Value: "proxy", Usage: "the proxy's `NAME` in the log and the API"},
			&cli.StringFlag{Name: "config", Usage: "start the proxies listed in `FILE`, in toxiproxy's JSON or in YAML"},
			&cli.StringFlag{Name: "api", Usage: "serve toxiproxy's control API on `ADDR`, such as 8474; loopback unless a host is given"},
			&cli.StringFlag{Name: "api-token", EnvVars: []string{"OVERLOAD_API_TOKEN"}, Usage: "require `TOKEN` of every request to the API"},
			&cli.Uint64Flag{Name: "seed", Usage: "draw shares and jitter from `N`", DefaultText: "random"},
		}, proxyTLSFlags()...),
		Action: runProxy,
	}
}

func runProxy(c *cli.Context) error {
	specs, err := readProxySpecs(c)
	if err != nil {
		return usageError(err)
	}
	api, err := listenForAPI(c)
	if err != nil {
		return err
	}
	if api != nil {
		defer api.Close()
	}
	seed := c.Uint64("seed")
	if !c.IsSet("seed") {
		seed = uint64(rand.Uint32())
	}
	authority, err := makeAuthority(c, specs)
	if err != nil {
		return err
	}
	log := slog.New(slog.NewTextHandler(c.App.ErrWriter, nil))
	server := control.New(log, seed)
	server.Authority = authority
	defer server.Close()
	for _, spec := range specs {
		if err := server.Add(spec); control.CannotListen(err) {
			return fmt.Errorf("proxy %q: %w", spec.Name, err)
		} else if err != nil {
			return usagef("proxy %q: %w", spec.Name, err)
		}
	}
	log.Info("ready", "seed", seed)
	if api != nil {
		return serveAPI(c, api, server, log)
	}
	<-c.Done()
	return nil
}

func readProxySpecs(c *cli.Context) (specs []control.Spec, err error) {
	if c.Args().Present() {
		return nil, fmt.Errorf("proxy takes only flags, and %.100q is not one: quote a fault, as in --fault 'latency: 200ms'", c.Args().First())
	}
	if c.IsSet("config") {
		if specs, err = control.ReadFile(c.String("config")); err != nil {
			return nil, fmt.Errorf("--config: %w", err)
		}
	}
	if c.IsSet("upstream") {
		spec, err := readProxyFlags(c)
		return append(specs, spec), err
	}
	for _, flag := range slices.AppendSeq([]string{"listen", "protocol", "fault", "name", "tls"}, maps.Keys(upstreamTLSValues(c))) {
		if c.IsSet(flag) {
			return nil, fmt.Errorf("--%s needs --upstream, the address to pass connections on to", flag)
		}
	}
	if len(specs) == 0 && !c.IsSet("api") {
		return nil, errors.New("there is no proxy to run: give --listen and --upstream, a --config that lists some, or --api")
	}
	return specs, nil
}

func readProxyFlags(c *cli.Context) (spec control.Spec, err error) {
	spec = control.Spec{Name: c.String("name"), Listen: portOnLoopback(c.String("listen")), Upstream: portOnLoopback(c.String("upstream"))}
	if spec.Name == "" {
		return spec, errors.New("--name is empty: give a name, or leave the flag out")
	}
	if spec.HTTP, err = control.ParseProtocol(c.String("protocol")); err != nil {
		return spec, fmt.Errorf("--%w", err)
	}
	spec.TLS = c.Bool("tls")
	if spec.UpstreamTLS, err = readUpstreamTLS(c); err != nil {
		return spec, err
	}
	for _, text := range c.StringSlice("fault") {
		set, err := faults.Parse(text)
		if err == nil {
			err = set.Validate(spec.HTTP)
		}
		if err == nil {
			spec.Faults, err = faults.Join(spec.Faults, set)
		}
		if err != nil {
			return spec, fmt.Errorf("--fault: %w", err)
		}
	}
	return spec, nil
}

// portOnLoopback makes an address of a port that stands alone.
func portOnLoopback(address string) string {
	address = strings.TrimSpace(address)
	if _, err := strconv.Atoi(address); err == nil {
		return "127.0.0.1:" + address
	}
	return address
}
