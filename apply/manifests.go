package apply

import (
	"cmp"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/parallel"
	"github.com/keelson-sdk/keelson/internal/refs"
)

// desiredSet is a release's manifests as they will be applied.
type desiredSet struct {
	revision string
	// objects and all hold every one of them, and ordinary and hooks divide them; each in input order.
	objects         []*unstructured.Unstructured
	ordinary, hooks []*manifest
	all             []*manifest
	byKey           map[object.Key]*manifest
	// crds are those of objects that define a kind.
	crds  []*unstructured.Unstructured
	kinds *kinds
	// autoscalers maps each object that an autoscaler among the manifests targets to that autoscaler.
	autoscalers map[object.Key]object.Key
}

type manifest struct {
	obj  *unstructured.Unstructured
	ref  hooks.Ref
	kind schema.GroupVersionKind
	// digest is of the object as the host gave it, so it does not depend on the cluster.
	digest string
	isHook bool
	// scales is what an autoscaler targets, in whichever namespace the autoscaler ends up. It is zero for any other object.
	scales object.Key
	// unserved is why the cluster cannot take the object now, if it cannot.
	unserved error
}

// with returns a copy of m whose object has value at path. The digest stays that of what the host gave.
func (m *manifest) with(value any, path ...string) *manifest {
	changed := *m
	changed.obj = object.With(m.obj, value, path...)
	return &changed
}

func newDesiredSet(release *Release, manifests []*manifest, known *kinds) (*desiredSet, error) {
	set := &desiredSet{byKey: make(map[object.Key]*manifest, len(manifests)), kinds: known, all: manifests}
	reserved := keyOf(recordSecrets.ref(release.id()))
	set.objects, set.ordinary = make([]*unstructured.Unstructured, 0, len(manifests)), make([]*manifest, 0, len(manifests))
	for _, m := range manifests {
		known.place(m, release.Namespace)
		release.OwnerRef.own(release, m)
		key := keyOf(m.ref)
		if key == reserved {
			return nil, invalid(m.ref, "that name is reserved for the release's record")
		}
		set.objects = append(set.objects, m.obj)
		if key.IsCRD() {
			set.crds = append(set.crds, m.obj)
		}
		if m.isHook {
			set.hooks = append(set.hooks, m)
			set.byKey[key] = cmp.Or(set.byKey[key], m)
		} else {
			set.ordinary = append(set.ordinary, m)
			set.byKey[key] = m
		}
	}
	set.autoscalers = autoscalersIn(set.ordinary)
	set.revision = revisionName(release, manifests)
	return set, nil
}

// revisionName returns the host's name for the manifests, or else a digest of them and the functions.
func revisionName(release *Release, manifests []*manifest) string {
	return cmp.Or(release.Revision, object.Revision(digestsOf(manifests, release.Funcs)))
}

// digestsOf returns those of the manifests in their order, and then those of the functions.
func digestsOf(manifests []*manifest, funcs []hooks.Func) []string {
	digests := make([]string, len(manifests))
	for i, m := range manifests {
		digests[i] = m.digest
	}
	return append(digests, funcDigests(funcs)...)
}

func readManifests(given []*unstructured.Unstructured, concurrency int) ([]*manifest, error) {
	manifests, faults := make([]*manifest, len(given)), make([]error, len(given))
	parallel.Each(len(given), concurrency, func(i int) { manifests[i], faults[i] = readManifest(given[i], i) })
	return manifests, errors.Join(faults...)
}

func readManifest(obj *unstructured.Unstructured, index int) (*manifest, error) {
	if obj == nil {
		return nil, invalid(hooks.Ref{}, fmt.Sprintf("object %d is nil", index+1))
	}
	obj, err := object.Plain(obj)
	if err != nil {
		return nil, invalid(hooks.Ref{}, err.Error())
	}
	if obj.GetAPIVersion() == "" || obj.GetKind() == "" || obj.GetName()+obj.GetGenerateName() == "" {
		return nil, invalid(hooks.Ref{}, fmt.Sprintf("object %d (%s) needs an apiVersion, a kind and a name", index+1, hooks.RefOf(obj)))
	}
	m := &manifest{obj: &unstructured.Unstructured{Object: merge.Prepare(obj.Object)}, digest: object.Digest(obj)}
	m.isHook = hooks.IsHook(m.obj)
	m.scales, _ = refs.ScaleTarget(m.obj)
	if obj.GetName() == "" && !m.isHook {
		m.obj = object.With(m.obj, object.GeneratedName(obj.GetGenerateName(), m.digest), "metadata", "name")
	}
	m.ref = hooks.RefOf(m.obj)
	m.kind = m.ref.GroupVersionKind()
	m.ref.Name = cmp.Or(m.ref.Name, obj.GetGenerateName())
	return m, nil
}

func invalid(ref hooks.Ref, message string) *hooks.Diagnosis {
	return &hooks.Diagnosis{Object: ref, Reason: hooks.ReasonInvalid, Message: message}
}
