package attack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	reflection "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

// The two versions differ only in name, and many servers have only the older.
var reflectionMethods = []string{
	reflection.ServerReflection_ServerReflectionInfo_FullMethodName,
	"/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
}

const maxReflected = 64 << 20 // bytes in one answer

// reflect binds the gRPC calls that no file describes.
func (a *Attacker) reflect(ctx context.Context) error {
	for _, r := range a.mix.requests {
		for _, m := range r.targets.kept {
			if !m.origin.grpc() || m.rpc != nil {
				continue
			}
			files, err := a.describe(ctx, m)
			if err != nil {
				return err
			}
			rpc, err := findMethod(m.methodName(), files)
			if err == nil {
				err = m.bind(rpc)
			}
			if err != nil {
				return fmt.Errorf("request %q: %w", r.Name, err)
			}
		}
	}
	return nil
}

func (a *Attacker) describe(ctx context.Context, m *message) (*protoregistry.Files, error) {
	p := a.config.Proto
	p.mu.Lock()
	defer p.mu.Unlock()
	service, _, _ := strings.Cut(m.methodName(), "/")
	key := serviceKey{m.origin.originKey, service}
	if files := p.reflected[key]; files != nil {
		return files, nil
	}
	if err := a.reach(ctx, m.origin); err != nil {
		return nil, err
	}
	files, err := a.ask(ctx, m, service)
	const next = "give its .proto files or a descriptor set, with `proto` in a plan or --proto"
	switch where := net.JoinHostPort(m.origin.host, m.origin.port); {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case status.Code(err) == codes.Unimplemented:
		return nil, fmt.Errorf("%s has no server reflection: %s", where, next)
	case err != nil:
		return nil, fmt.Errorf("server reflection failed at %s (%.300s): %s", where, status.Convert(err).Message(), next)
	}
	if p.reflected == nil {
		p.reflected = map[serviceKey]*protoregistry.Files{}
	}
	p.reflected[key] = files
	return files, nil
}

// ask goes the way that the message will, and with its metadata, which a server may want here too.
func (a *Attacker) ask(ctx context.Context, m *message, service string) (files *protoregistry.Files, err error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	security, options := insecure.NewCredentials(), []grpc.DialOption{grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReflected))}
	m.lockData()
	authority := m.host.fill(values{})
	for _, f := range m.fields {
		if !strings.HasSuffix(f.name, "-bin") { // the library would encode it a second time
			ctx = metadata.AppendToOutgoingContext(ctx, f.name, f.value.fill(values{}))
		}
	}
	m.unlockData()
	if m.origin.tls != nil {
		security = credentials.NewTLS(m.origin.tls) // its server name is the authority too
	} else {
		options = append(options, grpc.WithAuthority(authority))
	}
	client, err := grpc.NewClient("passthrough:///reflection", append(options, grpc.WithTransportCredentials(security),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			socket, _, err := a.connect(ctx, m.origin)
			return socket, err
		}))...)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	for _, name := range reflectionMethods {
		r := reflector{files: map[string]*descriptorpb.FileDescriptorProto{}}
		if r.stream, err = client.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, name); err == nil {
			files, err = r.describe(service)
		}
		if status.Code(err) != codes.Unimplemented {
			break
		}
	}
	return files, err
}

// reflector gathers files from a server.
type reflector struct {
	stream grpc.ClientStream
	files  map[string]*descriptorpb.FileDescriptorProto
}

// describe gives the files of a service or, if there is no such service, of all that there are.
func (r *reflector) describe(service string) (*protoregistry.Files, error) {
	err := r.symbol(service)
	if err == nil && len(r.files) == 0 {
		var all *reflection.ServerReflectionResponse
		all, err = r.exchange(&reflection.ServerReflectionRequest{MessageRequest: &reflection.ServerReflectionRequest_ListServices{ListServices: "*"}})
		for _, s := range all.GetListServicesResponse().GetService() {
			if err == nil && !strings.HasPrefix(s.GetName(), "grpc.reflection.") {
				err = r.symbol(s.GetName())
			}
		}
	}
	// A server need not send what a file imports, and often lacks those that only declare options.
	for asked, known := map[string]bool{}, 0; known < len(r.files); {
		known = len(r.files)
		for _, file := range slices.Collect(maps.Values(r.files)) {
			for _, name := range file.GetDependency() {
				if err == nil && r.files[name] == nil && !asked[name] {
					asked[name] = true
					_, err = r.exchange(&reflection.ServerReflectionRequest{MessageRequest: &reflection.ServerReflectionRequest_FileByFilename{FileByFilename: name}})
				}
			}
		}
	}
	if err != nil {
		return nil, err
	}
	return protodesc.FileOptions{AllowUnresolvable: true}.NewFiles(&descriptorpb.FileDescriptorSet{File: slices.Collect(maps.Values(r.files))})
}

func (r *reflector) symbol(name string) error {
	_, err := r.exchange(&reflection.ServerReflectionRequest{MessageRequest: &reflection.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: name}})
	return err
}

// exchange keeps the files in the answer. One that says "not found" has none, and is no error.
func (r *reflector) exchange(request *reflection.ServerReflectionRequest) (*reflection.ServerReflectionResponse, error) {
	if err := r.stream.SendMsg(request); err != nil && !errors.Is(err, io.EOF) { // after an EOF, receiving gives the reason
		return nil, err
	}
	answer := new(reflection.ServerReflectionResponse)
	if err := r.stream.RecvMsg(answer); err != nil {
		return nil, err
	}
	for _, encoded := range answer.GetFileDescriptorResponse().GetFileDescriptorProto() {
		file := new(descriptorpb.FileDescriptorProto)
		if err := proto.Unmarshal(encoded, file); err != nil {
			return nil, err
		}
		r.files[file.GetName()] = file
	}
	return answer, nil
}
