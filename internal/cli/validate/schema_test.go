package validate

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"
	checker "github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/providers/profile"
	"github.com/capsize-e2e/capsize/internal/scenarios"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const root = "../../.."

var update = flag.Bool("update", false, "rewrite the schemas")

// schemaOf reflects a file's Go type, whose comments become the descriptions.
func schemaOf(t *testing.T, kind string, file any) []byte {
	reflector := &jsonschema.Reflector{
		FieldNameTag:               "yaml",
		Anonymous:                  true,
		ExpandedStruct:             true,
		RequiredFromJSONSchemaTags: true,
		Mapper:                     schemaOfScalar,
	}
	for _, dir := range []string{"chaos", "internal"} {
		if err := reflector.AddGoComments("github.com/capsize-e2e/capsize", dir); err != nil {
			t.Fatal(err)
		}
	}
	schema := reflector.Reflect(file)
	schema.Title = "Capsize " + kind
	schema.Required = []string{"formatVersion", "kind", "name"}
	schema.Properties.Value("formatVersion").Const = 1
	schema.Properties.Value("kind").Const = kind
	if step := schema.Definitions["Step"]; step != nil {
		names := slices.Sorted(maps.Keys(faults.NewCatalog(nil).Definitions))
		for _, key := range []string{"inject", "confirm", "lift"} {
			step.Properties.Value(key).Examples = listOf(names)
		}
		step.Properties.Value("expect").Enum = listOf(check.Expectable())
	}
	data, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return append(data, '\n')
}

// schemaOfScalar covers the types that a file does not write as Go has them.
func schemaOfScalar(t reflect.Type) *jsonschema.Schema {
	switch t {
	case reflect.TypeFor[string]():
		// YAML reads 3 and true as text where text is wanted.
		return &jsonschema.Schema{Extras: map[string]any{"type": []string{"string", "number", "boolean"}}}
	case reflect.TypeFor[chaos.Trigger]():
		return &jsonschema.Schema{Type: "string", Examples: []any{"Cluster ready", "Machine deleting", "Cluster gone"}}
	case reflect.TypeFor[chaos.Role]():
		return &jsonschema.Schema{Type: "string", Examples: listOf(timeline.ObjectRoles())}
	case reflect.TypeFor[chaos.Place]():
		return &jsonschema.Schema{Enum: []any{chaos.Management, chaos.Workload}}
	case reflect.TypeFor[chaos.Selector]():
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, {Type: "object"}}}
	}
	return nil
}

func listOf[S ~string](names []S) []any {
	var list []any
	for _, name := range names {
		list = append(list, name)
	}
	return list
}

func TestTheSchemasFollowTheCode(t *testing.T) {
	t.Chdir(root)
	for kind, file := range map[string]any{"Scenario": &scenarios.File{}, "Profile": &profile.File{}} {
		path := filepath.Join("schemas", strings.ToLower(kind)+".json")
		want := schemaOf(t, kind, file)
		if *update {
			if err := os.WriteFile(path, want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := os.ReadFile(path); err != nil || string(got) != string(want) {
			t.Errorf("%s is out of date; run make generate (%v)", path, err)
		}
	}
}

func validateBySchema(t *testing.T, name string, data []byte) error {
	schema, err := checker.NewCompiler().Compile(filepath.Join(root, "schemas", name+".json"))
	if err != nil {
		t.Fatal(err)
	}
	var value any
	if err := yaml.Unmarshal(data, &value); err != nil {
		t.Fatal(err)
	}
	return schema.Validate(value)
}

func TestTheSchemasAcceptEveryFileThatShips(t *testing.T) {
	for name, patterns := range map[string][]string{
		"scenario": {"fixtures/scenarios/*/*.yaml", "examples/scenarios/*.yaml"},
		"profile":  {"config/profiles/*.yaml", "examples/*/capsize.yaml"},
	} {
		for _, pattern := range patterns {
			paths, _ := filepath.Glob(filepath.Join(root, pattern))
			if len(paths) == 0 {
				t.Errorf("%s matches nothing", pattern)
			}
			for _, path := range paths {
				data, err := os.ReadFile(path)
				if err != nil {
					t.Fatal(err)
				}
				if err := validateBySchema(t, name, data); err != nil {
					t.Errorf("%s: %v", path, err)
				}
			}
		}
	}
}

func TestTheSchemasRefuseSlips(t *testing.T) {
	const scenario = "formatVersion: 1\nkind: Scenario\nname: mine\n"
	for text, name := range map[string]string{
		scenario + "steps: [{craete: Manifest}]":                   "scenario",
		scenario + "steps: [{expect: recover}]":                    "scenario",
		scenario + "steps: [{in: worklod}]":                        "scenario",
		scenario + "cluster: {count: two}":                         "scenario",
		scenario:                                                   "profile",
		"formatVersion: 1\nkind: Profile\nname: mine\nmanager: []": "profile",
	} {
		if validateBySchema(t, name, []byte(text)) == nil {
			t.Errorf("the %s schema accepts:\n%s", name, text)
		}
	}
}
