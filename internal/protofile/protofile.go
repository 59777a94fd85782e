// Package protofile reads the description of gRPC services: a .proto file, or a descriptor set.
package protofile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

// ReadFunc reads a file. It is called for one at a time.
type ReadFunc func(path string) ([]byte, error)

// Read gives a file with all that it imports. An import is looked for in the given
// folders, and then in the file's own and each one above it.
func Read(path string, folders []string, read ReadFunc) (*protoregistry.Files, error) {
	data, err := read(path)
	if err != nil {
		return nil, err
	}
	if !strings.EqualFold(filepath.Ext(path), ".proto") {
		return readSet(path, data)
	}
	folders = slices.Clone(folders)
	for at := path; filepath.Dir(at) != at; at = filepath.Dir(at) {
		folders = append(folders, filepath.Dir(at))
	}
	r := &resolver{root: path, folders: folders, read: read}
	compiler := protocompile.Compiler{Resolver: protocompile.ResolverFunc(r.find)}
	compiled, err := compiler.Compile(context.Background(), path)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.done = true
	if err != nil && len(r.missing) > 0 {
		slices.Sort(r.missing)
		err = fmt.Errorf("%w; these imports were not found: %s. Give their folder with `proto_path` in a plan or --proto-path", err, strings.Join(r.missing, ", "))
	}
	if err != nil {
		return nil, err
	}
	files := new(protoregistry.Files)
	return files, register(files, compiled[0])
}

func readSet(path string, data []byte) (*protoregistry.Files, error) {
	set := new(descriptorpb.FileDescriptorSet)
	if proto.Unmarshal(data, set) != nil || len(set.GetFile()) == 0 {
		return nil, fmt.Errorf("%s is not named .proto, and is no descriptor set: make one with `protoc --include_imports -o FILE` or `buf build -o FILE`", path)
	}
	files, err := protodesc.NewFiles(set)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; make the set with --include_imports", path, err)
	}
	return files, nil
}

func register(files *protoregistry.Files, file protoreflect.FileDescriptor) error {
	if _, err := files.FindFileByPath(file.Path()); err == nil {
		return nil
	}
	for i := range file.Imports().Len() {
		if err := register(files, file.Imports().Get(i).FileDescriptor); err != nil {
			return err
		}
	}
	return files.RegisterFile(file)
}

// resolver finds the files for the compiler, which asks for several at once, and may still do so after an error.
type resolver struct {
	root    string
	folders []string
	read    ReadFunc

	mu      sync.Mutex
	missing []string
	done    bool
}

var wellKnown = protocompile.WithStandardImports(protocompile.CompositeResolver{})

// find takes a file that is not there for an empty one. Most such imports, as of
// google/api/annotations.proto, declare only options, and a type that is missed is still an error.
func (r *resolver) find(name string) (protocompile.SearchResult, error) {
	if found, err := wellKnown.FindFileByPath(name); err == nil {
		return found, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.done {
		return protocompile.SearchResult{}, context.Canceled
	}
	for _, folder := range r.folders {
		path := filepath.Join(folder, name)
		if name == r.root {
			path = name
		}
		if data, err := r.read(path); err == nil {
			return parse(name, data)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return protocompile.SearchResult{}, err
		}
	}
	r.missing = append(r.missing, name)
	return protocompile.SearchResult{Proto: &descriptorpb.FileDescriptorProto{Name: &name}}, nil
}

// parse drops custom options, which change nothing in a message.
func parse(name string, data []byte) (protocompile.SearchResult, error) {
	problems := reporter.NewHandler(nil)
	tree, err := parser.Parse(name, bytes.NewReader(data), problems)
	if err != nil {
		return protocompile.SearchResult{}, err
	}
	parsed, err := parser.ResultFromAST(tree, true, problems)
	if err != nil {
		return protocompile.SearchResult{}, err
	}
	err = protorange.Range(parsed.FileDescriptorProto().ProtoReflect(), func(at protopath.Values) error {
		if last := at.Index(-1); last.Step.Kind() == protopath.FieldAccessStep && last.Step.FieldDescriptor().Name() == "uninterpreted_option" {
			dropCustom(last.Value.List())
		}
		return nil
	})
	return protocompile.SearchResult{ParseResult: parsed}, err
}

func dropCustom(options protoreflect.List) {
	kept := 0
	for i := range options.Len() {
		option := options.Get(i).Message().Interface().(*descriptorpb.UninterpretedOption)
		if !slices.ContainsFunc(option.GetName(), (*descriptorpb.UninterpretedOption_NamePart).GetIsExtension) {
			options.Set(kept, options.Get(i))
			kept++
		}
	}
	options.Truncate(kept)
}
