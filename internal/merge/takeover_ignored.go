package merge

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/internal/jsonpointer"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// VisitIgnored calls visit with the JSON pointer of each field of obj that an ignore
// rule covers. other is the other side of the comparison.
type VisitIgnored func(obj, other *unstructured.Unstructured, visit func(pointer, rule string) bool) error

// Sparing returns a take-over that changes no ignored value. An ignored field in
// which live differs from the manifest stays with its manager, so that this apply
// and every later one see it as another's. One in which they agree is taken.
func (t TakeOver) Sparing(visit VisitIgnored, manifest, live map[string]any) (TakeOver, error) {
	if visit == nil || manifest == nil || !slices.ContainsFunc(Entries(live), t.takesFromAnother) {
		return t, nil
	}
	ignored := &ignoredFields{manifest: manifest, inLive: pointerSet{}, inManifest: pointerSet{}}
	desired, found := &unstructured.Unstructured{Object: manifest}, &unstructured.Unstructured{Object: live}
	if err := visit(found, desired, ignored.inLive.add); err != nil {
		return t, err
	}
	if err := visit(desired, found, ignored.inManifest.add); err != nil {
		return t, err
	}
	if len(ignored.inLive)+len(ignored.inManifest) > 0 {
		t.ignored = ignored
	}
	return t, nil
}

func (t TakeOver) takesFromAnother(entry Entry) bool {
	return entry.Manager != t.Manager && t.Takes(entry)
}

type ignoredFields struct {
	manifest           map[string]any
	inLive, inManifest pointerSet
}

// pointerSet maps an ignored field to true, and each of its parents to false.
type pointerSet map[string]bool

func (s pointerSet) add(pointer, _ string) bool {
	s[pointer] = true
	for end := strings.LastIndexByte(pointer, '/'); end >= 0; end = strings.LastIndexByte(pointer[:end], '/') {
		if _, known := s[pointer[:end]]; !known {
			s[pointer[:end]] = false
		}
	}
	return true
}

// split returns the managedFields of live without the fields that the take-over
// spares, and those fields as entries of their managers.
func (t TakeOver) split(live map[string]any) (rest, spared []Entry) {
	if t.ignored == nil {
		return Entries(live), nil
	}
	kind, version := StructureOf(live), object.String(live, "apiVersion")
	// Both are compared as they would be stored, so that a default or another spelling is no difference.
	root := sides{t: kind.Type, live: kind.Type.StoredObject(Content(live)), manifest: kind.Type.StoredObject(Content(t.ignored.manifest))}
	for _, entry := range Entries(live) {
		var theirs Fields
		fields := ownedAsData(Translate(entry.Fields, entry.APIVersion, version), live)
		if t.takesFromAnother(entry) {
			theirs = t.ignored.spared(fields, root)
		}
		if theirs == nil {
			rest = append(rest, entry)
			continue
		}
		stays := entry
		stays.APIVersion, stays.Fields = version, theirs
		if twin := slices.IndexFunc(spared, func(e Entry) bool { return e.identity() == stays.identity() }); twin >= 0 {
			spared[twin].Fields = Union(spared[twin].Fields, theirs)
		} else {
			spared = append(spared, stays)
		}
		// If all its fields are spared, the entry is unchanged and must not count as taken
		// over. Otherwise every later sync would find a take-over still to do.
		isRewritten := entry.APIVersion != version || !tree.Same(fields, entry.Fields)
		if taken := Subtract(fields, theirs); len(taken) > 0 || isRewritten {
			// The annotation by which a client-side apply is known is never spared, so the rest is still taken.
			entry.APIVersion, entry.Fields = version, taken
			rest = append(rest, entry)
		}
	}
	return rest, spared
}

// StructureOf returns a schema for live that needs no CRD. It is enough to match list items.
func StructureOf(live map[string]any) *schema.Kind {
	gvk := kschema.FromAPIVersionAndKind(object.String(live, "apiVersion"), object.String(live, "kind"))
	if kind := schema.Builtin(gvk); kind != nil {
		return kind
	}
	return schema.Infer(gvk, live)
}

// sides is one field in the live object and in the manifest.
type sides struct {
	t                            *schema.Type
	live, manifest               any
	livePointer, manifestPointer string
	// covered says that a rule covers a parent of the field.
	covered bool
}

// spared returns the part of owned that holds ignored values which the manifest does not share, or nil.
func (f *ignoredFields) spared(owned Fields, at sides) Fields {
	coveredInLive, reachedInLive := f.inLive[at.livePointer]
	coveredInManifest, reachedInManifest := f.inManifest[at.manifestPointer]
	if !at.covered && !reachedInLive && !reachedInManifest || at.live == nil || tree.Equal(at.live, at.manifest) {
		return nil
	}
	at.covered = at.covered || coveredInLive || coveredInManifest
	// To own a map or list is not to own its parts, if those have owners of their own.
	fields, isMap := at.live.(map[string]any)
	hasParts := at.t.Associative() || isMap && (len(fields) == 0 || at.t != nil && !at.t.Atomic)
	if len(owned) == 0 && !hasParts {
		return Fields{}
	}
	spared := Fields{}
	if at.t.Associative() {
		f.spareItems(spared, owned, at)
	} else {
		f.spareFields(spared, owned, at)
	}
	if len(spared) == 0 {
		return nil
	}
	return spared
}

func (f *ignoredFields) spareFields(spared, owned Fields, at sides) {
	live, _ := at.live.(map[string]any)
	manifest, _ := at.manifest.(map[string]any)
	for key := range owned {
		name, isField := strings.CutPrefix(key, "f:")
		if !isField || object.IsReserved(at.livePointer, name) {
			continue
		}
		below := sides{
			t: at.t.Child(name), live: live[name], manifest: manifest[name], covered: at.covered,
			livePointer: jsonpointer.Key(at.livePointer, name), manifestPointer: jsonpointer.Key(at.manifestPointer, name),
		}
		if part := f.spared(object.Map(owned, key), below); part != nil {
			spared[key] = part
		}
	}
}

func (f *ignoredFields) spareItems(spared, owned Fields, at sides) {
	live, _ := at.live.([]any)
	manifest, _ := at.manifest.([]any)
	stated := make(map[string]int, len(manifest))
	for i, key := range at.t.ItemKeys(manifest) {
		stated[key] = i
	}
	for j, key := range at.t.ItemKeys(live) {
		node, isOwned := owned[key].(Fields)
		if !isOwned {
			continue
		}
		// An item that the manifest lacks gets an index past the end, where no rule matches.
		i, isStated := stated[key]
		below := sides{t: at.t.Elem, live: live[j], covered: at.covered, livePointer: jsonpointer.Item(at.livePointer, j)}
		if below.manifestPointer = jsonpointer.Item(at.manifestPointer, len(manifest)); isStated {
			below.manifest, below.manifestPointer = manifest[i], jsonpointer.Item(at.manifestPointer, i)
		}
		if part := f.spared(node, below); part != nil && isStated {
			spared[key] = part
		} else if part != nil {
			// Removing the item would take the ignored value along.
			spared[key] = node
		}
	}
}
