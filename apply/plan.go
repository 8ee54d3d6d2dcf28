package apply

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/schema"
)

// Plan orders release.Objects for release.Operation, an install by default,
// without a cluster or a record. So it holds no prune, and every hook of the
// operation. [Engine.Preview] tells what a sync would do now.
//
// release.Namespace, unless empty, goes to the objects that name none and whose
// kind is namespaced: a built-in one, or one whose CRD is among the objects.
func Plan(release Release) (*hooks.Plan, error) {
	manifests, err := readManifests(release.Objects, 1)
	if err != nil {
		return nil, err
	}
	known, _ := kindsIn(manifests)
	objects := make([]*unstructured.Unstructured, len(manifests))
	for i, m := range manifests {
		gvk := m.kind
		if builtin := schema.Builtin(gvk); builtin != nil {
			m.place(builtin.Namespaced, release.Namespace)
		} else if crd := known.crds[gvk.GroupKind()]; crd != nil {
			m.place(definesNamespaced(crd), release.Namespace)
		}
		objects[i] = m.obj
	}
	revision := revisionName(&release, manifests)
	return hooks.NewPlan(objects, cmp.Or(release.Operation, hooks.Install), release.planOptions(revision))
}
