package plan

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/overload/overload/assert"
	"github.com/overload/overload/faults"
)

const schemaFile = "../../schema/plan.schema.json"

type schemaNode struct {
	Defs       map[string]schemaNode `json:"$defs"`
	Properties map[string]schemaNode
	AnyOf      []schemaNode
	Enum       []string
	Required   []string
	MaxItems   int
}

func (n schemaNode) keys() []string { return slices.Collect(maps.Keys(n.Properties)) }

func wantSame(t *testing.T, what string, inSchema, inCode []string) {
	t.Helper()
	if got, want := slices.Sorted(slices.Values(inSchema)), slices.Sorted(slices.Values(inCode)); !slices.Equal(got, want) {
		t.Errorf("%s: the schema has %v, and the code %v", what, got, want)
	}
}

func TestSchemaHasTheKeysOfTheCode(t *testing.T) {
	var root schemaNode
	if err := json.Unmarshal([]byte(readText(t, schemaFile)), &root); err != nil {
		t.Fatal(err)
	}
	for kind, known := range keys {
		wantSame(t, kind, root.Defs[kind].keys(), known)
	}
	if got := root.Defs["plan"].Properties["phases"].MaxItems; got != maxPhases {
		t.Errorf("the schema allows %d phases", got)
	}

	wantSame(t, "checks by name", root.Defs["check"].AnyOf[0].Enum, assert.Names())
	wantSame(t, "checks", root.Defs["checks"].keys(), assert.Names())
	for name, check := range root.Defs["checks"].Properties {
		wantSame(t, name, check.keys(), assert.Settings(name))
	}

	var names []string
	for _, fault := range root.Defs["fault"].AnyOf[2:] {
		name := fault.Required[0]
		settings := fault.keys()
		for _, inner := range fault.Properties[name].keys() {
			settings = append(settings, name+"."+inner)
		}
		wantSame(t, name, settings, append(faults.Settings(name), name))
		names = append(names, name)
	}
	wantSame(t, "faults", names, faults.Names())
	bare := slices.DeleteFunc(append(faults.Names(), "none"), func(name string) bool { _, err := faults.Parse(name); return err != nil })
	wantSame(t, "faults by name", root.Defs["fault"].AnyOf[0].Enum, bare)
}

func readText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func fitSchema(t *testing.T, text string) error {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	var document any // as the validator takes it
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return err
	}
	return schema.Validate(document)
}

func TestReadyMadePlansAreValid(t *testing.T) {
	files, _ := fs.Glob(os.DirFS("../../plans"), "*.yaml")
	if len(files) == 0 {
		t.Fatal("found no plans")
	}
	for _, file := range files {
		wantValid(t, "plans/"+file, readText(t, "../../plans/"+file))
	}
	wantValid(t, "whole", whole)
}

func TestSchemaRefusesMistakes(t *testing.T) {
	for _, text := range []string{
		head, top("timout: 1s"), top("timeout: 2"), load("rate: 300, duration: 1s"), request("expect: {body: a}"),
		phase("assert: [queue_bound]"), phase("assert: [rejections_fast: {p9: 1s}]"),
		phase("faults: {target: {latncy: 1s}}"), phase("faults: {target: {refuse: true, share: 5%}}"),
	} {
		if fitSchema(t, text) == nil {
			t.Errorf("accepted:\n%s", strings.TrimSpace(text))
		}
	}
}
