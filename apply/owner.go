package apply

import (
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/ownership"
)

// OwnerRef names the host's own resource that a release is made for, such as an operator's
// custom resource. The release's objects, its record and its history get an owner reference
// to it, so Kubernetes' garbage collector deletes them when that resource is deleted.
//
// An object gets no reference if it is annotated to be kept, holds data, is a delete hook, is
// the release's own Namespace, or lies outside the namespace of a namespaced owner. One that a
// prune or a delete spares loses its reference. If the resource is re-created with another
// UID, the release starts again with an install.
type OwnerRef struct {
	// Ref has the release's namespace, or none for a cluster-scoped resource.
	hooks.Ref
	UID types.UID `json:"uid"`
}

func (o OwnerRef) check(release Release) error {
	switch {
	case o == OwnerRef{}:
		return nil
	case o.APIVersion == "" || o.Kind == "" || o.Name == "" || o.UID == "":
		return errors.New("the release's owner needs an apiVersion, a kind, a name and a UID")
	case o.Namespace != "" && o.Namespace != release.Namespace:
		return fmt.Errorf("the release's owner %s cannot own anything in the namespace %s", o.Ref, release.Namespace)
	}
	return nil
}

// reference does not block the owner's deletion, since that would take the right to update its finalizers.
func (o OwnerRef) reference() metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: o.APIVersion, Kind: o.Kind, Name: o.Name, UID: o.UID}
}

// mayOwn reports whether an object may get the owner reference. It ignores the
// release's opt-ins for deletes, since the garbage collector would not check them.
func (o OwnerRef) mayOwn(release *Release, m *manifest) bool {
	var strict ownership.Rules
	isInReach := o.Namespace == "" || o.Namespace == m.ref.Namespace
	isKept := strict.KeptBy(true, m.obj) != "" || strict.KeptBy(false, m.obj) != "" || strict.Protects(m.obj)
	// A delete in the foreground would collect a delete hook as soon as it was made.
	return isInReach && !isKept && !release.isOwnNamespace(m.ref) && !hooks.RunsOn(m.obj, hooks.Delete, release.Dialect)
}

// own adds the reference to a manifest, as its controller unless it has one. That is no part of its digest, so it makes no new revision.
func (o OwnerRef) own(release *Release, m *manifest) {
	isOwner := func(ref metav1.OwnerReference) bool { return ref.UID == o.UID }
	if o.UID == "" || !o.mayOwn(release, m) || slices.ContainsFunc(m.obj.GetOwnerReferences(), isOwner) {
		return
	}
	reference := map[string]any{"apiVersion": o.APIVersion, "kind": o.Kind, "name": o.Name, "uid": string(o.UID)}
	if metav1.GetControllerOfNoCopy(m.obj) == nil {
		reference["controller"] = true
	}
	references, _ := object.Field(m.obj.Object, "metadata", "ownerReferences").([]any)
	m.obj = object.With(m.obj, append(slices.Clip(references), reference), "metadata", "ownerReferences")
}

// ownerReferences returns [Record].OwnerReferences.
func (r *record) ownerReferences() []metav1.OwnerReference {
	switch {
	case r.Owner == nil:
		return nil
	case r.Owner.UID == "":
		return []metav1.OwnerReference{}
	}
	return []metav1.OwnerReference{r.Owner.reference()}
}

// noteOwner keeps the owner of a sync that begins.
func (r *record) noteOwner(owner OwnerRef) {
	if r.Owner != nil || owner.UID != "" {
		r.Owner = &owner
	}
}

// startOverFor forgets what was done for an earlier resource of the owner's name. The collector
// may not have taken the record yet, and never does from a host's own store. The inventory
// stays, since the objects may still be there.
func (r *record) startOverFor(owner OwnerRef) {
	if owner.UID == "" || r.Owner == nil || r.Owner.UID == "" || r.Owner.UID == owner.UID {
		return
	}
	for i := range r.Inventory {
		e := &r.Inventory[i]
		e.Since, e.Completed, e.Presumed, e.Stays = 0, false, false, false
	}
	*r = record{
		Format: r.Format, Release: r.Release, Salt: r.Salt, Origin: r.Origin, Inventory: r.Inventory, Owner: &owner,
		History: history{Dropped: r.History.snapshotIDs()},
	}
}
