package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/overload/overload/internal/descriptors"
	"github.com/overload/overload/internal/lab"
	"github.com/overload/overload/internal/units"
)

func labCommand() *cli.Command {
	return &cli.Command{
		Name:      "lab",
		Usage:     "run a small service with a queue and defences that you choose",
		UsageText: "overload lab [FLAGS]",
		Description: "Every path takes a worker for the service time. /call then calls the dependency, still\n" +
			"holding its worker. /stream sends server-sent events. /healthz and /metrics answer at once.\n" +
			"The same port serves h2c, and the gRPC methods lab.Lab/Work, Call and Stream.\n\n" +
			"   overload lab --workers 2 --service-time 20ms --queue 16",
		Flags:  labFlags(),
		Action: runLab,
	}
}

func runLab(c *cli.Context) error {
	if c.Args().Present() {
		return usagef("lab takes only flags, and %.100q is not one: see `overload lab --help`", c.Args().First())
	}
	config, err := readLabConfig(c)
	if err != nil {
		return usageError(err)
	}
	r := &labReader{c: c}
	drain := readLabFlag(r, "drain", units.ParseDuration, map[string]time.Duration{"none": 0})
	if r.err != nil {
		return usageError(r.err)
	}
	service, err := lab.New(config)
	if err != nil {
		return usageError(err)
	}
	defer service.Close()

	descriptors.Reserve()
	listener, err := net.Listen("tcp", c.String("listen"))
	if _, malformed := errors.AsType[*net.AddrError](err); malformed {
		return usagef("--listen: %.100q is not an address, such as 127.0.0.1:8080", c.String("listen"))
	}
	if err != nil {
		return fmt.Errorf("%w: choose another address with --listen", err)
	}
	fmt.Fprintf(c.App.ErrWriter, "lab is listening on http://%s\n", listener.Addr())

	server := &http.Server{Handler: service, Protocols: new(http.Protocols)}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	stopped := make(chan struct{})
	defer context.AfterFunc(c.Context, func() {
		defer close(stopped)
		grace, cancel := context.WithTimeout(context.Background(), drain)
		defer cancel()
		if server.Shutdown(grace) != nil {
			server.Close()
		}
	})()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	<-stopped
	return nil
}
