package attack

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"math"
	"net"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/overload/overload/history"
)

const (
	// We read as fast as a server writes, so our windows are as wide as they can be, and are topped up at half.
	receiveWindow = math.MaxInt32
	topUpAt       = receiveWindow / 2

	sessionBuffer = 16 << 10
)

var errNoHTTP2 = errors.New("it does not speak HTTP/2; use HTTP/1.1")

// preface is all that we say before the first request.
var preface = func() []byte {
	out := bytes.NewBufferString(http2.ClientPreface)
	framer := http2.NewFramer(out, nil)
	_ = framer.WriteSettings(
		http2.Setting{ID: http2.SettingEnablePush},
		http2.Setting{ID: http2.SettingInitialWindowSize, Val: receiveWindow},
		http2.Setting{ID: http2.SettingMaxHeaderListSize, Val: maxHeaderSize},
	)
	_ = framer.WriteWindowUpdate(0, receiveWindow-defaultWindow)
	return out.Bytes()
}()

func offersHTTP2(wire net.Conn) error {
	if secured, ok := wire.(*tls.Conn); ok && secured.ConnectionState().NegotiatedProtocol != http2.NextProtoTLS {
		return errNoHTTP2
	}
	return nil
}

// awaitSettings looks at the type of the server's first frame, and consumes nothing.
func awaitSettings(in *bufio.Reader) error {
	const lengthAndType = 4
	head, err := in.Peek(lengthAndType)
	if err == nil && http2.FrameType(head[3]) != http2.FrameSettings {
		return errNoHTTP2
	}
	return err
}

func (m *multiplexer) greet(ctx context.Context, wire net.Conn) error {
	defer context.AfterFunc(ctx, func() { _ = wire.Close() })()
	err := offersHTTP2(wire)
	if err == nil {
		_, err = wire.Write(preface)
	}
	if err == nil {
		err = awaitSettings(bufio.NewReader(wire))
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case err != nil && m.origin.grpc():
		return errors.New("it does not speak gRPC there; check the port, and write grpcs:// for TLS and grpc:// without")
	}
	return err
}

// receiver is the state of a session that only its reader touches.
type receiver struct {
	*session
	decoder    *hpack.Decoder
	fields     fields // of the header block being read, whose stream may end meanwhile
	fieldBytes int
	endsStream bool
	received   uint32 // since the connection's window was topped up
}

func (s *session) read(wire net.Conn) error {
	source := s.newInput(wire)
	defer source.close()
	in := bufio.NewReaderSize(source, sessionBuffer)
	framer := http2.NewFramer(nil, in)
	framer.SetReuseFrames()
	framer.SetMaxReadFrameSize(defaultFrameSize)
	r := &receiver{session: s}
	r.decoder = hpack.NewDecoder(defaultTableSize, func(f hpack.HeaderField) {
		if r.fieldBytes += int(f.Size()); r.fieldBytes <= maxHeaderSize {
			r.fields = append(r.fields, f)
		}
	})
	r.decoder.SetMaxStringLength(maxHeaderSize)
	err := awaitSettings(in)
	for err == nil {
		var frame http2.Frame
		frame, err = framer.ReadFrame()
		s.a.mu.Lock()
		if err == nil {
			err = r.handle(frame)
		} else if broken, ok := errors.AsType[http2.StreamError](err); ok {
			err = nil
			r.malformed(s.open[broken.StreamID])
		}
		// Not at the settings themselves: the frame that widens the window comes right behind them.
		if !s.ready && err == nil && in.Buffered() == 0 {
			s.opened()
		}
		s.a.mu.Unlock()
	}
	return err
}

// Everything below runs under the attacker's lock.

func (r *receiver) handle(frame http2.Frame) error {
	st := r.open[frame.Header().StreamID] // nil for one that we have given up
	switch f := frame.(type) {
	case *http2.HeadersFrame:
		r.fields, r.fieldBytes, r.endsStream = r.fields[:0], 0, f.StreamEnded()
		return r.header(st, f.HeaderBlockFragment(), f.HeadersEnded())
	case *http2.ContinuationFrame:
		return r.header(st, f.HeaderBlockFragment(), f.HeadersEnded())
	case *http2.DataFrame:
		r.data(st, f)
	case *http2.RSTStreamFrame:
		r.wasReset(st, f.ErrCode)
	case *http2.WindowUpdateFrame:
		if f.StreamID == 0 {
			r.sendWindow += int64(f.Increment)
		} else if st != nil {
			st.window += int64(f.Increment)
		}
		r.needsFlush()
	case *http2.SettingsFrame:
		if !f.IsAck() {
			_ = r.framer.WriteSettingsAck()
			r.needsFlush()
			return f.ForeachSetting(r.setting)
		}
		r.unanswered = false // no other frame shows that ours get through
	case *http2.PingFrame:
		if !f.IsAck() {
			_ = r.framer.WritePing(true, f.Data)
			r.needsFlush()
		}
	case *http2.GoAwayFrame:
		r.retire()
		for _, unprocessed := range r.above(f.LastStreamID) {
			r.resend(unprocessed, f.LastStreamID == 0)
		}
	case *http2.PushPromiseFrame:
		return http2.ConnectionError(http2.ErrCodeProtocol)
	}
	return nil
}

func (r *receiver) setting(s http2.Setting) error {
	if err := s.Valid(); err != nil {
		return err
	}
	switch s.ID {
	case http2.SettingMaxConcurrentStreams:
		r.maxStreams = int(min(s.Val, math.MaxInt32))
	case http2.SettingMaxFrameSize:
		r.frameSize = int(min(s.Val, maxBacklog))
	case http2.SettingHeaderTableSize:
		r.encoded = nil
		r.encoder.SetMaxDynamicTableSize(s.Val)
	case http2.SettingInitialWindowSize:
		for _, st := range r.open {
			st.window += int64(s.Val) - r.streamWindow
		}
		r.streamWindow = int64(s.Val)
	}
	return nil
}

// header decodes every block, wanted or not, since each changes the table for the next.
func (r *receiver) header(st *stream, fragment []byte, last bool) error {
	_, err := r.decoder.Write(fragment)
	if err == nil && last {
		err = r.decoder.Close()
	}
	switch {
	case err != nil:
		return http2.ConnectionError(http2.ErrCodeCompression)
	case !last || st == nil:
	case r.fieldBytes > maxHeaderSize || !st.gotHeader(&r.fields, r.endsStream):
		r.malformed(st)
	case r.endsStream:
		st.complete()
	}
	return nil
}

func (r *receiver) data(st *stream, f *http2.DataFrame) {
	r.topUp(0, &r.received, f.Length)
	switch {
	case st == nil:
	case st.status == 0:
		r.malformed(st)
	default:
		r.a.sawEvents(&st.flight, st.reply.write(f.Data()))
		if f.StreamEnded() {
			st.complete()
		} else {
			r.topUp(st.id, &st.received, f.Length)
		}
	}
}

func (r *receiver) topUp(id uint32, received *uint32, n uint32) {
	if *received += n; *received >= topUpAt {
		_ = r.framer.WriteWindowUpdate(id, *received)
		*received = 0
		r.needsFlush()
	}
}

func (r *receiver) wasReset(st *stream, code http2.ErrCode) {
	switch {
	case st == nil:
	case code == http2.ErrCodeRefusedStream && r.retired && st.status == 0: // it crossed a GOAWAY
		r.resend(st, true)
	case code == http2.ErrCodeRefusedStream: // push-back, which is what we measure
		st.end(r.a, result{outcome: history.Refused, cause: causeHTTP2})
	case code == http2.ErrCodeProtocol:
		st.end(r.a, result{outcome: history.Failed, cause: causeHTTP2})
	default:
		st.end(r.a, result{outcome: history.Reset, cause: stageResponse})
	}
}

func (r *receiver) malformed(st *stream) {
	if st != nil {
		r.reset(st.id, http2.ErrCodeProtocol)
		st.end(r.a, result{outcome: history.Failed, cause: causeMalformed})
	}
}
