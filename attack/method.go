package attack

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/overload/overload/internal/suggest"
)

// A message with values is tried with this many rows before the load. One that fails later is unsent.
const maxTriedRows = 10_000

// method turns the messages of a gRPC method from protobuf's JSON, and into it.
type method struct {
	protoreflect.MethodDescriptor
	types *dynamicpb.Types // that an Any may hold
}

// bind gives a message its method, and checks that its body fits. A fixed one is encoded here, once.
func (m *message) bind(rpc *method) error {
	if rpc.IsStreamingClient() {
		return fmt.Errorf("%s takes a stream from the client, which is not supported: use a unary or server-streaming method", rpc.FullName())
	}
	m.rpc, m.streams = rpc, rpc.IsStreamingServer()
	if text, fixed := m.body.fixed(); fixed {
		encoded, err := rpc.encode(text)
		m.body = template{{text: encoded}}
		return rpc.explain(text, err)
	}
	m.lockData()
	defer m.unlockData()
	rows := 1
	for _, t := range m.tables {
		rows = max(rows, min(t.length, maxTriedRows))
	}
	for row := range rows {
		v := values{seq: uint64(row)}
		for slot, t := range m.tables {
			v.rows[slot] = uint32(row % t.length)
		}
		if slices.ContainsFunc(m.body, func(p piece) bool { return p.then.awaitsSetup(v) }) {
			continue
		}
		text := m.body.appendTo(nil, v)
		if _, err := rpc.encode(text); err != nil && rows > 1 {
			return fmt.Errorf("with row %d of the data, %w", row+1, rpc.explain(text, err))
		} else if err != nil {
			return rpc.explain(text, err)
		}
	}
	return nil
}

func (m *method) parse(text []byte, as protoreflect.MessageDescriptor) (proto.Message, error) {
	parsed := dynamicpb.NewMessage(as)
	return parsed, protojson.UnmarshalOptions{Resolver: m.types, AllowPartial: true}.Unmarshal(text, parsed)
}

func trimJSON(text []byte) []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(text, []byte(byteOrderMark)))
}

// encode gives the message with its prefix. No text stands for an empty message.
func (m *method) encode(text []byte) (encoded []byte, err error) {
	var parsed proto.Message = dynamicpb.NewMessage(m.Input())
	if text = trimJSON(text); len(text) > 0 {
		if parsed, err = m.parse(text, m.Input()); err != nil {
			return nil, err
		}
	}
	if encoded, err = (proto.MarshalOptions{}).MarshalAppend(make([]byte, grpcPrefix, grpcPrefix+len(text)), parsed); err != nil {
		return nil, err
	}
	binary.BigEndian.PutUint32(encoded[1:], uint32(len(encoded)-grpcPrefix))
	return encoded, nil
}

// decode gives the first message of a reply as JSON, or nil if there is none that can be read.
func (m *method) decode(body []byte) []byte {
	if len(body) < grpcPrefix || int64(binary.BigEndian.Uint32(body[1:])) > int64(len(body)-grpcPrefix) {
		return nil
	}
	parsed := dynamicpb.NewMessage(m.Output())
	if proto.Unmarshal(body[grpcPrefix:][:binary.BigEndian.Uint32(body[1:])], parsed) != nil {
		return nil
	}
	text, _ := protojson.MarshalOptions{Resolver: m.types, EmitDefaultValues: true}.Marshal(parsed)
	return text
}

// explain names the field that an error of encode is about. It quotes no value, which may be a secret.
func (m *method) explain(text []byte, err error) error {
	if err == nil {
		return nil
	}
	if text = trimJSON(text); len(text) > 0 && !json.Valid(text) {
		return fmt.Errorf(`the body is not JSON: write %s in protobuf's JSON, as in {"name": "value"}`, m.Input().FullName())
	}
	if misfit := m.misfit(gjson.ParseBytes(text), m.Input(), ""); misfit != nil {
		err = misfit
	}
	return fmt.Errorf("the body does not fit %s: %w", m.Input().FullName(), err)
}

// misfit tries each field alone, since the library's errors give only a position for some. It is nil if each fits.
func (m *method) misfit(object gjson.Result, as protoreflect.MessageDescriptor, path string) error {
	if !object.IsObject() || as.FullName().Parent() == "google.protobuf" { // which have forms of their own
		return nil
	}
	for key, value := range object.ForEach {
		if _, err := m.parse([]byte("{"+key.Raw+":"+value.Raw+"}"), as); err == nil {
			continue
		}
		var names []string
		for i := range as.Fields().Len() {
			names = append(names, path+as.Fields().Get(i).JSONName())
		}
		f := as.Fields().ByJSONName(key.Str)
		if f == nil {
			f = as.Fields().ByTextName(key.Str)
		}
		if f == nil {
			return suggest.Unknown("field", path+key.Str, names)
		}
		if f.Message() != nil && !f.IsMap() && f.IsList() == value.IsArray() {
			for _, item := range value.Array() {
				if err := m.misfit(item, f.Message(), path+key.Str+"."); err != nil {
					return err
				}
			}
		}
		return errors.New("field " + path + key.Str + " takes " + describeField(f))
	}
	return nil
}

func describeField(f protoreflect.FieldDescriptor) string {
	what := f.Kind().String()
	switch {
	case f.IsMap():
		return "an object with values of " + describeField(f.MapValue())
	case f.Message() != nil:
		what = string(f.Message().FullName())
	case f.Kind() == protoreflect.BytesKind:
		what = "bytes, in base64"
	case f.Enum() != nil:
		what = "one of"
		for i := range min(f.Enum().Values().Len(), 30) {
			what += " " + string(f.Enum().Values().Get(i).Name())
		}
	}
	if f.IsList() {
		return "a list of " + what
	}
	return what
}
