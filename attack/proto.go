package attack

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/overload/overload/internal/suggest"
)

// Proto describes gRPC services. With no Files it asks each server, by reflection,
// and remembers the answer for every attacker that shares it.
type Proto struct {
	Files []*protoregistry.Files // each is whole in itself

	mu        sync.Mutex
	reflected map[serviceKey]*protoregistry.Files
}

type serviceKey struct {
	originKey
	name string
}

// Check is [Request.ValidateWith] that also holds gRPC calls to the Files.
func (p *Proto) Check(r Request, data *Data) error {
	_, err := compileRequest(r, Config{Data: data, Proto: p}, map[originKey]*origin{}, 0)
	return err
}

func (p *Proto) given() bool { return p != nil && len(p.Files) > 0 }

// methodName is the path of a call, without its first slash.
func (m *message) methodName() string { return string(m.path[0].text[1:]) }

// findMethod looks for a name such as depot.v1.Depot/Find.
func findMethod(name string, sets ...*protoregistry.Files) (*method, error) {
	service, short, _ := strings.Cut(name, "/")
	for _, files := range sets {
		found, _ := files.FindDescriptorByName(protoreflect.FullName(service))
		if s, ok := found.(protoreflect.ServiceDescriptor); ok {
			if descriptor := s.Methods().ByName(protoreflect.Name(short)); descriptor != nil {
				return &method{descriptor, dynamicpb.NewTypes(files)}, nil
			}
		}
	}
	var known []string
	for _, files := range sets {
		for file := range files.RangeFiles {
			for i := range file.Services().Len() {
				s := file.Services().Get(i)
				for j := range s.Methods().Len() {
					known = append(known, string(s.FullName())+"/"+string(s.Methods().Get(j).Name()))
				}
			}
		}
	}
	slices.Sort(known)
	return nil, unknownMethod(name, slices.Compact(known))
}

// unknownMethod lists the methods of the service that was named, or else all, and the nearest first.
func unknownMethod(name string, known []string) error {
	const most = 20
	if len(known) == 0 {
		return errors.New("no gRPC service is described: give the .proto file that declares one")
	}
	service, _, _ := strings.Cut(name, "/")
	if own := slices.DeleteFunc(slices.Clone(known), func(k string) bool { return !strings.Contains("."+k, "."+service+"/") }); len(own) > 0 {
		known = own
	}
	list := strings.Join(known[:min(len(known), most)], ", ")
	if len(known) > most {
		list += ", …"
	}
	if name == "" {
		return fmt.Errorf("the URL names no gRPC method: end it in one of %s", list)
	}
	if near, ok := suggest.Nearest(name, known); ok && len(known) > 1 {
		return fmt.Errorf("unknown gRPC method %.200q: did you mean %q? There are %s", name, near, list)
	}
	return fmt.Errorf("unknown gRPC method %.200q: use one of %s", name, list)
}
