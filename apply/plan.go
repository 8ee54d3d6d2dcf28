package apply

import (
	"cmp"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
	shape "github.com/keelson-sdk/keelson/internal/schema"
)

// Plan orders release.Objects for release.Operation, an install by default,
// without a cluster or a record. So it holds no prune, and every hook of the
// operation. [Engine.Preview] tells what a sync would do now.
//
// release.Namespace, unless empty, goes to the objects that name none and whose
// kind is namespaced: a built-in one, or one whose CRD is among the objects.
func Plan(release Release) (*hooks.Plan, error) {
	customScopes := map[schema.GroupKind]bool{}
	manifests, faults := make([]*manifest, len(release.Objects)), make([]error, len(release.Objects))
	for i, obj := range release.Objects {
		if manifests[i], faults[i] = readManifest(obj, i); faults[i] == nil && keyOf(manifests[i].ref).IsCRD() {
			customScopes[object.DefinedKind(manifests[i].obj)] = definesNamespaced(manifests[i].obj)
		}
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	objects, digests := make([]*unstructured.Unstructured, len(manifests)), make([]string, len(manifests))
	for i, m := range manifests {
		gvk := m.ref.GroupVersionKind()
		if builtin := shape.Builtin(gvk); builtin != nil {
			m.place(builtin.Namespaced, release.Namespace)
		} else if namespaced, known := customScopes[gvk.GroupKind()]; known {
			m.place(namespaced, release.Namespace)
		}
		objects[i], digests[i] = m.obj, m.digest
	}
	return hooks.NewPlan(objects, cmp.Or(release.Operation, hooks.Install), hooks.PlanOptions{
		Revision: cmp.Or(release.Revision, object.Revision(digests)), Dialect: release.Dialect, SkipHooks: release.SkipHooks,
		NoWait: release.NoWait, HealthBeforePostHooks: release.HealthBeforePostHooks,
	})
}
