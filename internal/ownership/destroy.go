package ownership

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/internal/deployers"
	"github.com/keelson-sdk/keelson/internal/object"
)

// HoldsData reports whether deleting obj can destroy data that no manifest restores.
func HoldsData(obj *unstructured.Unstructured) bool {
	key := object.KeyOf(obj)
	if key.Group == "apps" && key.Kind == "StatefulSet" {
		return object.String(obj.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
	}
	return key.IsStorage() || key.IsNamespace() || key.IsCRD()
}

// AllowsDelete reports whether obj's author has lifted its protection.
func AllowsDelete(obj *unstructured.Unstructured) bool {
	return object.Lists(obj, object.AllowDeleteAnnotation, "true")
}

// MayDestroy reports whether data may go with live, be it its own or its dependents'.
func (r Rules) MayDestroy(live *unstructured.Unstructured) bool {
	return r.DeleteProtected || AllowsDelete(live)
}

// Protects reports whether live holds data that may not be destroyed.
func (r Rules) Protects(live *unstructured.Unstructured) bool {
	return HoldsData(live) && !r.MayDestroy(live)
}

// DataLoss is the objection to a delete that would destroy data.
func DataLoss(message string) *Objection {
	return &Objection{Protected, message,
		"To delete it anyway, annotate it with " + object.AllowDeleteAnnotation + `: "true", or allow deleting protected objects.`}
}

// ObjectionToRecreating returns why live may not make way for a new object of its name, or nil.
func (r Rules) ObjectionToRecreating(live *unstructured.Unstructured) *Objection {
	if object.IsTerminating(live) || !r.Protects(live) {
		return nil
	}
	why := DataLoss("re-creating it would delete data")
	if key := object.KeyOf(live); key.IsClaim() {
		why.Remedy = ImmutableRemedy(key)
	}
	return why
}

// ImmutableRemedy says what to do about a change that cannot be made in place.
// It never suggests re-creating a claim, which would lose what is on its volume.
func ImmutableRemedy(key object.Key) string {
	if key.IsClaim() {
		return "Undo the change, or add a claim of another name and copy the data to it."
	}
	return "Undo the change, or allow the object to be re-created."
}

// ObjectionToDeletingHook returns why no delete policy may take a hook's object, or nil.
// DeleteProtected is not enough for a Namespace or CRD, which would take kept objects along.
func (r Rules) ObjectionToDeletingHook(live *unstructured.Unstructured, followsHelm bool) *Objection {
	why := DataLoss("the hook holds data, so its delete policy was not followed")
	switch key := object.KeyOf(live); {
	case key.IsCRD() && followsHelm:
		why.Message, why.Remedy = "as in Helm, no delete policy takes a CRD", ""
	case key.IsNamespace() && key.Name == r.Owner.Namespace:
		why.Message, why.Remedy = "no delete policy takes the release's own Namespace", ""
	case (key.IsCRD() || key.IsNamespace()) && !AllowsDelete(live):
		why.Remedy = "To delete it with all that it holds, annotate it with " + object.AllowDeleteAnnotation + `: "true".`
	case !r.Protects(live):
		return nil
	}
	return why
}

// Prune is the removal of one object from a release.
type Prune struct {
	// Teardown says that the whole release is being deleted.
	Teardown bool
	// UID, unless empty, is the only object of the name that may go.
	UID types.UID
	// Manifest, unless nil, holds the annotations that the object was last given.
	Manifest *unstructured.Unstructured
	// FormerMarks are those of a deployment that the release has taken over.
	FormerMarks deployers.Marks
}

// ObjectionToPruning returns why live must be spared, or nil.
func (r Rules) ObjectionToPruning(live *unstructured.Unstructured, prune Prune) *Objection {
	switch kept := r.KeptBy(prune.Teardown, live, prune.Manifest); {
	case !r.Owns(live) && (r.IsAnothers(live) || !prune.FormerMarks.On(live)):
		return &Objection{Reason: NotOwned, Message: "it does not carry this release's mark"}
	case prune.UID != "" && prune.UID != live.GetUID():
		return &Objection{Reason: NotOwned, Message: "someone else has re-created it"}
	case kept != "":
		return &Objection{Reason: Kept, Message: "it is marked " + kept}
	case r.Protects(live):
		return DataLoss("it holds data")
	}
	return nil
}

// ObjectionToRetracting returns why an object that a superseded run created must
// stay, or nil. No run asked for this delete, so no opt-in applies to it, and
// what either a prune or a teardown would spare is spared.
func (r Rules) ObjectionToRetracting(live *unstructured.Unstructured) *Objection {
	if HoldsData(live) {
		return DataLoss("it holds data")
	}
	strict := Rules{Owner: r.Owner}
	return cmp.Or(strict.ObjectionToPruning(live, Prune{}), strict.ObjectionToPruning(live, Prune{Teardown: true}))
}

// KeptBy returns the annotation, on any of the versions of an object, that forbids removing it.
func (r Rules) KeptBy(teardown bool, versions ...*unstructured.Unstructured) string {
	options := []string{"Prune=false"}
	if teardown {
		options = []string{"Delete=false"}
	}
	if !r.DeleteConfirmed {
		options = append(options, "Prune=confirm")
		if teardown {
			options = append(options, "Delete=confirm")
		}
	}
	for _, obj := range versions {
		if obj == nil {
			continue
		}
		if object.Lists(obj, object.ResourcePolicyAnnotation, "keep") {
			return object.ResourcePolicyAnnotation + ": keep"
		}
		if by := object.NeverDeletedBy(obj); by != "" {
			return by
		}
		for _, option := range options {
			if object.HasSyncOption(obj, option) {
				return option
			}
		}
	}
	return ""
}

// RemovalAnnotations returns those of obj's annotations that say when and
// whether it is removed. A prune needs them after the manifest has gone.
func RemovalAnnotations(obj *unstructured.Unstructured) map[string]string {
	var kept map[string]string
	for _, key := range append(object.NeverDeleteKeys(),
		object.WaveAnnotation, object.SyncOptionsAnnotation, object.ResourcePolicyAnnotation,
		object.HelmHookAnnotation, object.ArgoHookAnnotation, object.WeightAnnotation, object.DependsOnAnnotation,
	) {
		if value := object.Annotation(obj, key); value != "" {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
		}
	}
	return kept
}
