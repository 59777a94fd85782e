package lab

import (
	"context"
	_ "embed"
	"net/http"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/reflection"
	v1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/overload/overload/internal/protofile"
)

//go:embed lab.proto
var protoText []byte

func isGRPC(r *http.Request) bool {
	return r.ProtoMajor == 2 && strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc")
}

// GRPC returns a server of the methods in lab.proto, and of reflection. They share the service's workers.
func (s *Service) GRPC(options ...grpc.ServerOption) *grpc.Server {
	files, err := protofile.Read("/lab.proto", nil, func(string) ([]byte, error) { return protoText, nil })
	if err != nil {
		panic(err) // the file is our own
	}
	found, _ := files.FindDescriptorByName("lab.Lab")
	methods := found.(protoreflect.ServiceDescriptor).Methods()
	service := grpc.ServiceDesc{ServiceName: string(found.FullName())}
	for i := range methods.Len() {
		method := methods.Get(i)
		service.Streams = append(service.Streams, grpc.StreamDesc{
			StreamName: string(method.Name()), ServerStreams: method.IsStreamingServer(),
			Handler: func(_ any, stream grpc.ServerStream) error { return s.serveCall(method, stream) },
		})
	}
	server := grpc.NewServer(options...)
	server.RegisterService(&service, nil)
	v1.RegisterServerReflectionServer(server, reflection.NewServerV1(reflection.ServerOptions{Services: server, DescriptorResolver: files}))
	return server
}

func (s *Service) serveCall(method protoreflect.MethodDescriptor, stream grpc.ServerStream) error {
	if err := stream.RecvMsg(dynamicpb.NewMessage(method.Input())); err != nil {
		return err
	}
	send := func(text string) {
		message := dynamicpb.NewMessage(method.Output())
		message.Set(method.Output().Fields().ByName("text"), protoreflect.ValueOfString(text))
		_ = stream.SendMsg(message) // the work goes on for a caller that has left, as over HTTP
	}
	t := task{calls: method.Name() == "Call", id: firstValue(stream.Context(), s.config.Dependency.Correlate)}
	if method.IsStreamingServer() {
		t.emit = send
	}
	switch answer := s.answer(stream.Context(), t); {
	case answer.status == http.StatusServiceUnavailable:
		return status.Error(codes.ResourceExhausted, answer.text)
	case answer.status >= http.StatusBadRequest:
		return status.Error(codes.Internal, answer.text)
	case t.emit == nil:
		send(answer.text)
	}
	return nil
}

func firstValue(ctx context.Context, key string) string {
	return append(metadata.ValueFromIncomingContext(ctx, key), "")[0]
}
