package write

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
)

// Unchanged returns what to apply to an object that the preview showed as unchanged,
// when it must be written all the same, to hold back or restore a Job's time to live.
// The manifest would move the ignored values that are our own, so this repeats what
// we own instead.
func Unchanged(manifest, live *unstructured.Unstructured, fieldManager string) *unstructured.Unstructured {
	owned := &unstructured.Unstructured{Object: merge.Extract(live.Object, fieldManager)}
	if seconds, _ := object.ExpiresAfter(manifest); object.IsExpiryHeld(manifest, live) {
		// The time to live is being held back, and this is the write that restores it.
		return object.With(owned, seconds, "spec", "ttlSecondsAfterFinished")
	}
	return owned
}

// HoldsExpiry reports a Job whose time to live an unfinished run has held back. live may be nil.
func HoldsExpiry(manifest, live *unstructured.Unstructured, fieldManager string) bool {
	if live == nil || !object.IsExpiryHeld(manifest, live) {
		return false
	}
	seconds, _ := object.ExpiresAfter(live)
	applied := merge.AppliedFields(merge.Entries(live.Object), fieldManager)
	return seconds == object.HeldExpiry && object.Map(applied, "f:spec", "f:ttlSecondsAfterFinished") != nil
}
