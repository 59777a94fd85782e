package plan

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
)

const depotProto = `syntax = "proto3";
package depot.v1;
import "google/api/annotations.proto";
import "google/protobuf/timestamp.proto";
import "shared/parcel.proto";
service Depot {
  rpc Find(Query) returns (shared.Parcel) { option (google.api.http) = {get: "/find"}; }
  rpc Load(stream shared.Parcel) returns (Query);
}
message Query {
  int64 parcel_id = 1 [(checked.rule) = true, deprecated = true, json_name = "id"];
  google.protobuf.Timestamp since = 2;
}`

func TestGRPCPlans(t *testing.T) {
	dir := t.TempDir()
	set, _ := proto.Marshal(&descriptorpb.FileDescriptorSet{File: []*descriptorpb.FileDescriptorProto{
		protodesc.ToFileDescriptorProto(grpc_health_v1.File_grpc_health_v1_health_proto),
	}})
	for name, text := range map[string]string{
		"api/depot/depot.proto":   "\ufeff" + strings.ReplaceAll(depotProto, "\n", "\r\n"),
		"api/shared/parcel.proto": `syntax = "proto3"; package shared; message Parcel { string name = 1; }`,
		"elsewhere/depot.proto":   depotProto,
		"broken.proto":            "syntax = \"proto3\";\nmessage {",
		"health.binpb":            string(set),
		"ids.csv":                 "id\n1\n2\nthree\n",
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	const depot, grpc, http = "proto: api/depot/depot.proto\n", "target: grpc://127.0.0.1:1\n", "target: http://127.0.0.1:1\n"
	find := func(keys string) string { return "requests: {a: {url: /depot.v1.Depot/Find, " + keys + "}}\n" }
	for text, want := range map[string]string{
		grpc + depot + find(`body: '{"id": ${seq}, "since": "2020-01-01T00:00:00Z"}', expect: [ok, NotFound]`):                           "",
		grpc + find("") + "connections: 4\nrejections: [INTERNAL, reset]\n":                                                              "",
		grpc + "proto: elsewhere/depot.proto\nproto_path: api\n" + find(""):                                                              "",
		grpc + "proto: [health.binpb, api/depot/depot.proto]\nrequests: {a: {url: /grpc.health.v1.Health/Watch}}\n":                      "",
		grpc + depot + "setup: {in: {url: /depot.v1.Depot/Find, capture: {n: {field: name}}}}\n" + find(`body: '{"id": ${setup.in.n}}'`): "",

		grpc + "proto: elsewhere/depot.proto\n" + find(""):                           "shared/parcel.proto",
		grpc + "proto: broken.proto\n" + find(""):                                    "broken.proto:2:",
		grpc + "proto: ids.csv\n" + find(""):                                         "no descriptor set",
		grpc + depot:                                                                 "names no gRPC method",
		grpc + depot + "requests: {a: {url: /depot.v1.Depot/Load}}\n":                "not supported",
		grpc + depot + find(`body: '{"since": 5}'`):                                  "field since takes",
		grpc + depot + "data: {d: ids.csv}\n" + find(`body: '{"id": ${data.d.id}}'`): "row 3",
		grpc + find("stream: sse"):                                                   "remove stream",
		grpc + find("keep_alive: false"):                                             "keep-alive",
		grpc + find("") + "gauges: {g: {url: /metrics, metric: m}}\n":                "not an http://",
		http + depot:                "no request goes to a grpc://",
		http + "connections: 4\n":   "HTTP/1.1 has a connection for each",
		http + find("stream: line"): `did you mean "lines"`,
	} {
		_, err := Read(Source{File: "p.yaml", Dir: dir, Data: []byte(text + "phases: [{burst: 1}]")})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s got %v, want %q", text, err, want)
		}
	}
}

func TestThresholdsOnEventsNeedAStream(t *testing.T) {
	for check, want := range map[string]string{
		"request.page.ok.gap.p99 < 1s": "not read as a stream", "ok.gap.count > 1": "has no count", "ok.firstevent.p99 < 1s": `"first_event"`,
	} {
		_, err := Read(Source{Data: []byte("target: http://127.0.0.1:1\nrequests: {page: {}, chat: {stream: sse}}\nphases: [{burst: 1, assert: [" + check + "]}]")})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", check, err, want)
		}
	}
}
