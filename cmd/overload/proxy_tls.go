package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/overload/overload/faults"
	"github.com/overload/overload/internal/control"
	"github.com/overload/overload/internal/plan"
	"github.com/overload/overload/internal/textfile"
)

const tlsCategory = "TLS"

func proxyTLSFlags() []cli.Flag {
	return append([]cli.Flag{
		&cli.BoolFlag{Name: "tls", Category: tlsCategory, DisableDefaultText: true, Usage: "serve TLS, signed by an authority that lasts as long as this process"},
		&cli.StringFlag{Name: "ca-file", Category: tlsCategory, TakesFile: true, Usage: "write that authority's certificate to `FILE`, for callers to trust"},
	}, upstreamTLSFlags()...)
}

func upstreamTLSFlags() []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: "upstream-tls", Category: tlsCategory, DisableDefaultText: true, Usage: "speak TLS to the upstream, under its own name; each other --upstream-… flag implies this"},
		&cli.StringFlag{Name: "upstream-ca-file", Category: tlsCategory, TakesFile: true, Usage: "trust the certificates in `FILE`"},
		&cli.StringFlag{Name: "upstream-cert-file", Category: tlsCategory, TakesFile: true, Usage: "present the client certificate in `FILE`"},
		&cli.StringFlag{Name: "upstream-key-file", Category: tlsCategory, TakesFile: true, Usage: "the `FILE` with that certificate's key"},
		&cli.StringFlag{Name: "upstream-server-name", Category: tlsCategory, Usage: "call the upstream by this `NAME`, in TLS and as Host"},
		&cli.BoolFlag{Name: "upstream-insecure", Category: tlsCategory, DisableDefaultText: true, Usage: "do not verify the upstream's certificate"},
	}
}

// upstreamTLSValues gives those of the flags that were set, by name.
func upstreamTLSValues(c *cli.Context) map[string]string {
	values := map[string]string{}
	for _, flag := range upstreamTLSFlags() {
		if name := flag.Names()[0]; c.IsSet(name) {
			values[name] = c.String(name)
		}
	}
	return values
}

func readUpstreamTLS(c *cli.Context) (*tls.Config, error) {
	values := upstreamTLSValues(c)
	if len(values) == 0 || values["upstream-tls"] == "false" {
		return nil, nil
	}
	return plan.Flags{Values: values}.UpstreamTLS()
}

// makeAuthority gives nil unless --ca-file asks for one.
func makeAuthority(c *cli.Context, specs []control.Spec) (*faults.Authority, error) {
	path, needed := c.String("ca-file"), slices.ContainsFunc(specs, func(spec control.Spec) bool { return spec.TLS })
	switch {
	case path == "" && needed:
		return nil, usagef("to serve TLS, give --ca-file FILE: the certificate that callers must trust is written there")
	case path == "":
		return nil, nil
	case !needed && !c.IsSet("api"):
		return nil, usagef("--ca-file is written for callers of a proxy with --tls: to trust an upstream's certificate, use --upstream-ca-file")
	case !replaceable(path):
		return nil, usagef("--ca-file would replace %s, which no earlier run wrote: give another file, or --upstream-ca-file to trust that one", path)
	}
	authority, err := faults.NewAuthority()
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(path, authority.PEM(), 0o644); err != nil {
		return nil, usageError(fmt.Errorf("--ca-file: %w", err))
	}
	return authority, nil
}

// replaceable guards a file of the user's, since on other commands --ca-file names one to read.
func replaceable(path string) bool {
	content, err := textfile.Read(path, 1<<20)
	if errors.Is(err, os.ErrNotExist) || err == nil && len(content) == 0 {
		return true
	}
	block, rest := pem.Decode(content)
	if block == nil || len(rest) > 0 {
		return false
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	return err == nil && certificate.Subject.CommonName == faults.AuthorityName
}
