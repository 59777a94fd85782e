package faults

import (
	"bufio"
	"errors"
	"io"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

const readBuffer = 2 * frameSize

var errProtocol = http2.ConnectionError(http2.ErrCodeProtocol)

// read takes frames until the connection ends. Headers are decoded and not judged: that is for the two ends.
func (p *peer) read(from io.Reader) error {
	framer := http2.NewFramer(nil, bufio.NewReaderSize(from, readBuffer))
	framer.SetReuseFrames()
	framer.SetMaxReadFrameSize(frameSize)
	headers := newHeaderReader(framer)
	for {
		f, err := framer.ReadFrame()
		if err != nil {
			return err
		}
		switch f := f.(type) {
		case *http2.HeadersFrame:
			id, end := f.StreamID, f.StreamEnded()
			if err = headers.read(f); err == nil {
				err = p.onHeaders(id, frame{fields: headers.fields, end: end})
			}
		case *http2.DataFrame:
			err = p.onData(f)
		case *http2.RSTStreamFrame:
			p.onReset(f)
		case *http2.GoAwayFrame:
			if p != p.caller {
				p.serverGoesAway(p, f)
			}
		case *http2.PushPromiseFrame: // which our settings forbid
			err = errProtocol
		default:
			err = p.onControl(f)
		}
		if err != nil {
			return err
		}
	}
}

// headerReader decodes the blocks of one connection into a list that it uses again.
type headerReader struct {
	framer  *http2.Framer
	decoder *hpack.Decoder
	fields  []hpack.HeaderField
	size    uint32
}

func newHeaderReader(framer *http2.Framer) *headerReader {
	r := &headerReader{framer: framer, fields: []hpack.HeaderField{}}
	r.decoder = hpack.NewDecoder(headerTableSize, func(field hpack.HeaderField) {
		r.fields, r.size = append(r.fields, field), r.size+field.Size()
	})
	r.decoder.SetMaxStringLength(maxHead)
	return r
}

// headerPart is a HEADERS frame, or one of the CONTINUATION frames that the framer makes sure follow it.
type headerPart interface {
	HeaderBlockFragment() []byte
	HeadersEnded() bool
}

func (r *headerReader) read(part headerPart) error {
	r.fields, r.size = r.fields[:0], 0
	for {
		if _, err := r.decoder.Write(part.HeaderBlockFragment()); err != nil {
			return err
		}
		if r.size > maxHead {
			return errHeadTooLarge
		}
		if part.HeadersEnded() {
			return r.decoder.Close()
		}
		next, err := r.framer.ReadFrame()
		if err != nil {
			return err
		}
		part = next.(*http2.ContinuationFrame)
	}
}

// lockWithRoom takes the session's lock once each side has read enough of what it was sent.
func (p *peer) lockWithRoom() {
	p.mu.Lock()
	overrun := func(to *peer) bool { return to != nil && len(to.out) > overrunBuffer }
	for p.link.ctx.Err() == nil && (overrun(p) || overrun(p.caller) || overrun(p.server)) {
		p.moved.Wait()
	}
}

func (p *peer) onHeaders(id uint32, f frame) error {
	p.lockWithRoom()
	h, isNew := p.halves[id], p == p.caller && id > p.lastID
	refused := isNew && (p.refusing || len(p.halves) >= maxStreams)
	if refused {
		_ = p.framer.WriteRSTStream(id, http2.ErrCodeRefusedStream)
	} else if isNew {
		p.lastID = id
	}
	p.mu.Unlock()
	switch {
	case isNew && id%2 == 0:
		return errProtocol
	case isNew && !refused:
		return p.open(id, f)
	case h != nil:
		return h.receive(f)
	}
	return nil // its stream has been reset
}

func (p *peer) onData(f *http2.DataFrame) error {
	p.lockWithRoom()
	p.credit(int(f.Length))
	h := p.halves[f.StreamID]
	if h != nil {
		h.credit(int(f.Length) - len(f.Data())) // padding
	}
	p.mu.Unlock()
	if h == nil || len(f.Data()) == 0 && !f.StreamEnded() {
		return nil
	}
	return h.receive(frame{data: f.Data(), end: f.StreamEnded()})
}

// onReset lets a caller's cancellation overtake what it had sent. The upstream's waits behind its reply, which may be whole.
func (p *peer) onReset(f *http2.RSTStreamFrame) {
	p.mu.Lock()
	h := p.halves[f.StreamID]
	if h != nil && p == p.caller {
		h.of.call.hangUp()
		h.of.reset(h.other(), f.ErrCode)
	} else if h != nil {
		h.abandon()
	}
	p.mu.Unlock()
	if h != nil && p != p.caller {
		h.pass(frame{reset: true, code: f.ErrCode})
	}
}

// onControl takes the frames that end here. Priorities, and types that we do not know, are dropped.
func (p *peer) onControl(f http2.Frame) error {
	p.lockWithRoom()
	defer p.mu.Unlock()
	switch f := f.(type) {
	case *http2.PingFrame:
		if !f.IsAck() {
			_ = p.framer.WritePing(true, f.Data)
		}
	case *http2.WindowUpdateFrame:
		if f.StreamID == 0 {
			p.window += int64(f.Increment)
		} else if h := p.halves[f.StreamID]; h != nil {
			h.window += int64(f.Increment)
		}
		p.moved.Broadcast()
	case *http2.SettingsFrame:
		if !f.IsAck() {
			return p.onSettings(f)
		}
	}
	return nil
}

func (p *peer) onSettings(f *http2.SettingsFrame) error {
	var limits []http2.Setting
	err := f.ForeachSetting(func(setting http2.Setting) error {
		switch setting.ID {
		case http2.SettingInitialWindowSize:
			for _, h := range p.halves {
				h.window += int64(setting.Val) - p.firstWindow
			}
			p.firstWindow = int64(setting.Val)
		case http2.SettingHeaderTableSize:
			p.encoder.SetMaxDynamicTableSize(setting.Val)
		case http2.SettingMaxConcurrentStreams:
			p.maxStreams, limits = setting.Val, append(limits, setting)
		case http2.SettingMaxHeaderListSize, http2.SettingEnableConnectProtocol:
			limits = append(limits, setting)
		}
		return setting.Valid()
	})
	p.settled = true
	if p != p.caller {
		p.link.proxy.upstreamSpeaksHTTP2.Store(true)
		p.greetCaller(limits)
	}
	p.moved.Broadcast()
	return errors.Join(err, p.framer.WriteSettingsAck())
}
