package plan

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/internal/protofile"
)

// readProto reads the files that describe gRPC methods. With none, the server is asked before the load.
func (r *reader) readProto(f fields) {
	proto := new(attack.Proto)
	r.plan.Config.Proto = proto
	var folders []string
	for _, n := range items(f["proto_path"]) {
		if folder, ok := r.path(n); ok {
			if info, err := os.Stat(folder); err != nil || !info.IsDir() {
				r.check(n, fmt.Errorf("%s is not a folder", folder))
			}
			folders = append(folders, folder)
		}
	}
	if f["proto_path"] != nil && f["proto"] == nil {
		r.check(f["proto_path"], errors.New("it says where the imports of a .proto file are: give that file too"))
	}
	before := r.raised
	for _, n := range items(f["proto"]) {
		if path, ok := r.path(n); ok {
			files, err := protofile.Read(path, folders, r.content)
			r.check(n, err)
			proto.Files = append(proto.Files, files)
		}
	}
	if r.raised > before {
		proto.Files = nil // so that no request complains of the same
	}
}

// checkCodes refuses a reply that is described by gRPC codes alone, where none can be expected: `expect: ok` would never hold.
func (r *reader) checkCodes(n *yaml.Node, m *attack.Match, request attack.Request) {
	if m != nil && len(m.Codes) > 0 && len(m.Status) == 0 && !request.CallsGRPC() && r.plan.Config.Protocol != attack.HTTP2 {
		r.check(n, errors.New("that is a gRPC code, and the request is HTTP/1.1: use a status, such as 200 or 2xx"))
	}
}

// checkProtocolKeys refuses a key that no request has a use for: its user believes that it is in force.
func (r *reader) checkProtocolKeys(f fields) {
	config := r.plan.Config
	load := slices.ContainsFunc(config.Requests, attack.Request.CallsGRPC)
	if !load && !slices.ContainsFunc(r.plan.Setup, func(s Setup) bool { return s.Request.CallsGRPC() }) {
		r.unused(f["proto"], "it describes gRPC methods, and no request goes to a grpc:// or grpcs:// URL")
	}
	if !load && config.Protocol != attack.HTTP2 {
		r.unused(f["connections"], "it is for gRPC and the protocol http2: HTTP/1.1 has a connection for each request in flight")
	}
}

func (r *reader) unused(n *yaml.Node, why string) {
	if n != nil {
		r.check(n, errors.New(why))
	}
}
