package diff_test

import (
	"encoding/json"
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/google/go-cmp/cmp"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/tree"
	"github.com/keelson-sdk/keelson/internal/write"
)

func load(t testing.TB, name string) []*object {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	if name != "testdata/kinds.yaml" {
		return []*object{parse(t, string(data))}
	}
	var objects []*object
	for i, document := range strings.Split(string(data), "\n---\n") {
		objects = append(objects, parse(t, document))
		objects[i].SetName("random-" + strconv.Itoa(i))
	}
	return objects
}

// setting reads a number from the environment, for longer or other random runs.
func setting(name string, fallback int) int {
	if number, err := strconv.Atoi(os.Getenv(name)); err == nil {
		return number
	}
	return fallback
}

// editor makes the edits that people make, and some that they should not.
type editor struct {
	*rand.Rand
	kind *schema.Kind
}

func newEditor(t testing.TB, seed *object, stream int) editor {
	kind := schema.Builtin(seed.GroupVersionKind())
	if kind == nil {
		kind = schema.FromCRD(load(t, "testdata/widgets.yaml")[0].Object)[0]
	}
	return editor{rand.New(rand.NewPCG(uint64(setting("KEELSON_SEED", 1)), uint64(stream))), kind}
}

// spot is a value that can be edited.
type spot struct {
	t      *schema.Type
	value  any
	set    func(any)
	remove func()
}

func (e editor) edit(obj *object, times int) *object {
	obj = &object{Object: tree.CopyMap(obj.Object)}
	for range times {
		if found := spots(e.kind.Type, obj.Object, 0); len(found) > 0 {
			e.change(found[e.IntN(len(found))])
		}
	}
	return obj
}

func spots(t *schema.Type, fields map[string]any, depth int) []spot {
	var found []spot
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		switch {
		case depth == 0 && name == "metadata":
			found = append(found, spots(t.Child(name), fields[name].(map[string]any), -1)...)
		case depth == 0 && (name == "apiVersion" || name == "kind" || name == "status"), depth == -1 && merge.Unowned(name):
		case name == "clientConfig": // No edit may point a webhook elsewhere.
		default:
			found = append(found, below(spot{t.Child(name), fields[name], func(v any) { fields[name] = v }, func() { delete(fields, name) }})...)
		}
	}
	return found
}

func below(s spot) []spot {
	found := []spot{s}
	switch value := s.value.(type) {
	case map[string]any:
		found = append(found, spots(s.t, value, 1)...)
	case []any:
		for i, item := range value {
			found = append(found, below(spot{s.t.Item(), item, func(v any) { value[i] = v }, func() { s.set(slices.Delete(value, i, i+1)) }})...)
		}
	}
	return found
}

func (e editor) change(s spot) {
	switch roll := e.IntN(10); {
	case roll < 4:
		s.remove()
	case roll == 4:
		s.set(nil)
	case roll == 5:
		s.set(zeroOf(s.t))
	default:
		s.set(e.vary(s))
	}
}

func (e editor) vary(s spot) any {
	switch value := s.value.(type) {
	case string:
		if others := map[string][]any{
			"NodePort": {"ClusterIP", "LoadBalancer"}, "RollingUpdate": {"Recreate", "OnDelete"}, "UDP": {"TCP"}, "1Gi": {"1024Mi", "1G", int64(1 << 30)},
			"2000m": {int64(2), "2", "1.9999"}, "Never": {"Always"}, "Local": {"Cluster"}, "ClientIP": {"None"}, "a:1": {"a:2", "a"}, "YQ==": {"eA=="},
		}[value]; others != nil {
			return others[e.IntN(len(others))]
		}
		return value + "x"
	case int64:
		return value + 1
	case bool:
		return !value
	case []any:
		e.Shuffle(len(value), func(i, j int) { value[i], value[j] = value[j], value[i] })
		if len(value) > 0 && e.IntN(3) == 0 {
			item := tree.Copy(value[0])
			if fields, ok := item.(map[string]any); ok && fields["name"] != nil {
				fields["name"] = "extra"
			}
			return slices.Insert(value, e.IntN(len(value)+1), item)
		}
	case map[string]any:
		if s.t == nil || len(s.t.Fields) == 0 {
			value["extra"] = "1"
			break
		}
		names := slices.Sorted(maps.Keys(s.t.Fields))
		if name := names[e.IntN(len(names))]; value[name] == nil && name != "clientConfig" {
			value[name] = zeroOf(s.t.Child(name))
		}
	}
	return s.value
}

func zeroOf(t *schema.Type) any {
	if t == nil {
		return map[string]any{}
	}
	return map[schema.Shape]any{
		schema.Object: map[string]any{}, schema.List: []any{}, schema.String: "", schema.Bytes: "", schema.Boolean: false,
		schema.Integer: int64(0), schema.IntOrString: int64(0), schema.Quantity: int64(0), schema.MilliQuantity: int64(0),
	}[t.Shape]
}

// valuesOf returns what is compared of an object from a server. A built-in kind
// has no way to tell null from an empty list.
func valuesOf(obj *object) map[string]any {
	values := tree.CopyMap(obj.Object)
	delete(values, "status")
	metadata := values["metadata"].(map[string]any)
	maps.DeleteFunc(metadata, func(name string, _ any) bool { return merge.Unowned(name) })
	if annotations, _ := metadata["annotations"].(map[string]any); annotations != nil {
		if delete(annotations, "deprecated.daemonset.template.generation"); len(annotations) == 0 {
			delete(metadata, "annotations")
		}
	}
	if obj.GetKind() != "Widget" {
		dropEmptyLists(values)
	}
	return values
}

func dropEmptyLists(value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, child := range value {
			if items, isList := child.([]any); child == nil || isList && len(items) == 0 {
				delete(value, name)
			}
			dropEmptyLists(child)
		}
	case []any:
		for _, item := range value {
			dropEmptyLists(item)
		}
	}
}

func asJSON(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

// The oracle is merge.Apply, which always takes the merge library's whole route.
func TestShortcutsAgreeWithTheFullMerge(t *testing.T) {
	crds := load(t, "testdata/widgets.yaml")
	with := diff.New(diff.Options{FieldManager: "app", CRDs: crds})
	without := diff.New(diff.Options{FieldManager: "app"})
	walks := 0
	for i, seed := range load(t, "testdata/kinds.yaml") {
		e := newEditor(t, seed, i)
		var live, last *object
		for range setting("KEELSON_ROUNDS", 6) {
			manager, written := []string{"app", "app", "other"}[e.IntN(3)], e.edit(seed, e.IntN(3))
			stored, err := merge.Apply(e.kind, content(live), written.Object, merge.Write{Manager: manager, Force: true})
			if err != nil {
				continue
			}
			if live = (&object{Object: stored}); manager == "app" || last == nil {
				last = written
			}
			for edits := range 4 {
				desired := e.edit(last, min(edits, 1))
				untouched := asJSON([]any{desired, live})
				after, refusal := merge.Apply(e.kind, live.Object, asSent(e.kind, desired, live).Object,
					merge.Write{Manager: "app", Force: true})
				if refusal == nil {
					after = merge.WithPendingPorts(e.kind, live.Object, after)
				}
				for _, differ := range []*diff.Differ{with, without} {
					result, _ := differ.Diff(t.Context(), desired, live)
					if result.Step == diff.StepWalk {
						walks++
					} else if differ == without {
						continue
					}
					if problem := disagreement(result, live, &object{Object: after}, refusal); problem != "" {
						t.Fatalf("%s by %s: %s\ndesired %s\nlive %s", result, result.Step, problem, asJSON(desired), asJSON(live))
					}
				}
				if asJSON([]any{desired, live}) != untouched {
					t.Fatal("an input was modified")
				}
			}
		}
	}
	if walks < 100 {
		t.Errorf("only %d answers came from the walk", walks)
	}
}

// asSent returns a manifest without the nulls that mean absent, as manager "app" is predicted to apply it.
func asSent(kind *schema.Kind, desired, live *object) *object {
	tidied := tree.WithoutNullsBy(desired.Object, kind.Type)
	owned := merge.AppliedFields(merge.Entries(live.Object), "app")
	return &object{Object: write.WithAppliedNulls(kind.Type, tidied, desired.Object, live.Object, owned)}
}

// disagreement compares a result with the true outcome of the apply.
func disagreement(result diff.Result, live, after *object, refusal error) string {
	switch {
	case note(result, diff.NoteWorkaround) != "":
		// The plain apply is not the one that was predicted. Package e2e holds the cures to the server.
		return ""
	case refusal != nil && result.Changed():
		return ""
	case refusal != nil:
		return "the apply is refused: " + refusal.Error()
	case result.Err != nil:
		return result.Err.Error()
	}
	_, shown := result.Objects()
	if live.GetKind() == "Secret" {
		patch, err := result.UnmaskedMergePatch()
		patched, patchErr := jsonpatch.MergePatch([]byte(asJSON(live)), patch)
		if err := errors.Join(err, patchErr, shown.UnmarshalJSON(patched)); err != nil {
			return err.Error()
		}
	}
	if d := cmp.Diff(valuesOf(after), valuesOf(shown)); d != "" {
		return "the object after the apply differs (-true +shown):\n" + d
	}
	if changed := !tree.Equal(valuesOf(live), valuesOf(after)); changed != result.Changed() {
		return "the verdict is wrong:\n" + summary(result)
	}
	return ""
}
