package attack

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"strings"
	"syscall"

	"github.com/overload/overload/history"
)

// The causes of outcomes, apart from statuses.
const (
	stageConnect  = "connect"
	stageTLS      = "TLS"
	stageResponse = "response"

	causeMaxInFlight = "max_in_flight"
	causeDescriptors = "descriptors"
	causePorts       = "ports"
	causeMemory      = "memory"
	causeInterrupt   = "interrupt"
	causeMessage     = "message"
	causeStall       = "stall"

	causeUnreachable = "unreachable"
	causeMalformed   = "malformed reply"
	causeHeader      = "expected header"
	causeBody        = "expected body"
	causeEncoding    = "content encoding"
	causeTooLarge    = "body over 16MiB"
	causeClosed      = "closed"
	causeNoStatus    = "no grpc-status"
	causeHTTP2       = "HTTP/2"
)

// failure classifies an error of the network, met at that stage.
func failure(stage string, err error) result {
	is := func(targets ...error) bool {
		for _, target := range targets {
			if errors.Is(err, target) {
				return true
			}
		}
		return false
	}
	op, _ := errors.AsType[*net.OpError](err)
	switch {
	case is(errDescriptors, syscall.ENFILE):
		return result{outcome: history.Unsent, cause: causeDescriptors}
	case is(errNoAddress, errAddressInUse):
		return result{outcome: history.Unsent, cause: causePorts}
	case is(errNoBuffers, syscall.ENOMEM, syscall.ENOSPC):
		return result{outcome: history.Unsent, cause: causeMemory}
	case is(errRefused), stage == stageConnect && is(syscall.EAGAIN, fs.ErrNotExist): // a Unix socket that is full, or gone
		return result{outcome: history.Refused, cause: stageConnect}
	case is(errTimedOut):
		return result{outcome: history.Timeout, cause: stage}
	case stage == stageResponse && is(io.EOF, io.ErrUnexpectedEOF):
		return result{outcome: history.Reset, cause: causeClosed}
	case is(io.EOF, io.ErrUnexpectedEOF, io.ErrClosedPipe, errReset, errAborted, syscall.EPIPE):
		return result{outcome: history.Reset, cause: stage}
	case stage == stageTLS, op != nil && (op.Op == "remote error" || op.Op == "local error"):
		// In TLS 1.3 a refused client certificate shows only on the first read.
		return result{outcome: history.Failed, cause: stageTLS}
	case stage == stageConnect:
		return result{outcome: history.Failed, cause: causeUnreachable}
	}
	return result{outcome: history.Reset, cause: stage}
}

// explain adds the next step to an error from before the run.
func explain(err error, scheme string) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case errors.Is(err, errRefused):
		return fmt.Errorf("%w; start the service, or check its port", errRefused)
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("no answer within %v; check the address, and any firewall on the way", reachTimeout)
	case untrusted:
		return fmt.Errorf("%w; give the CA's certificate, or turn verification off", err)
	case notTLS:
		return fmt.Errorf("it does not speak TLS; try %s:// in place of %s://", strings.TrimSuffix(scheme, "s"), scheme)
	}
	return err
}
