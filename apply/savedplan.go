package apply

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
)

const (
	savedPlanFormat = 1
	// maxPlanEntries bounds the memory of a plan that is read, where three bytes of JSON can make a whole PlannedObject.
	maxPlanEntries = 2_000_000
)

// SavedPlan is what a [Preview] showed, in a form that holds a later sync to it.
// Store it as JSON, and give it to that sync as [Release].SavedPlan.
//
// It names objects and fields, and holds digests in place of all values. Those that
// cover a Secret's values are keyed with a secret from the release's record. A release
// that has no record yet has no key, so its plan binds a Secret's keys and not their values.
type SavedPlan struct {
	// Format is 1.
	Format int `json:"format"`
	// Release is the namespace and the name, as in "shop/web".
	Release string `json:"release"`
	// Keyed says that the digests are keyed.
	Keyed bool `json:"keyed,omitempty"`
	// Manifests is the digest of all of them.
	Manifests string `json:"manifests"`
	// Objects are the ordinary objects that would be written or pruned.
	Objects []PlannedObject `json:"objects"`
	// Hooks are those that would be written or run, the ones for a failure included.
	Hooks []PlannedHook `json:"hooks,omitempty"`
}

// PlannedObject is one write or prune of a [SavedPlan].
type PlannedObject struct {
	hooks.Ref
	Action diff.Action `json:"action"`
	// Adopts says that the object is not yet the release's.
	Adopts bool `json:"adopts,omitempty"`
	// Restarts says that its pods are rolled for a change of their configuration.
	Restarts bool `json:"restarts,omitempty"`
	// Manifest is the digest of what a create or a replace makes.
	Manifest string `json:"manifest,omitempty"`
	// Fields maps each field that changes to a digest of its old and its new value.
	Fields map[string]string `json:"fields,omitempty"`
}

// PlannedHook is one hook of a [SavedPlan], in one phase.
type PlannedHook struct {
	hooks.Ref
	Phase hooks.Phase `json:"phase"`
	// Manifest is the digest of its manifest, or of all those that have its name.
	Manifest string `json:"manifest"`
}

// UnmarshalJSON refuses anything but a saved plan in a format that this Keelson knows.
func (p *SavedPlan) UnmarshalJSON(data []byte) error {
	if bytes.Count(data, []byte(",")) > maxPlanEntries {
		return fmt.Errorf("the saved plan has more than %d entries", maxPlanEntries)
	}
	type fields SavedPlan
	var read fields
	// A field of another type leaves the rest decoded, the format included.
	err := json.Unmarshal(data, &read)
	if formatErr := (*SavedPlan)(&read).check(); formatErr != nil || err != nil {
		return errors.Join(formatErr, err)
	}
	*p = SavedPlan(read)
	return nil
}

func (p *SavedPlan) check() error {
	switch {
	case p.Format > savedPlanFormat:
		return fmt.Errorf("the saved plan has format %d, and this Keelson reads up to %d; upgrade Keelson", p.Format, savedPlanFormat)
	case p.Format < 1 || p.Release == "":
		return errors.New("this is not a saved plan: it lacks a format or a release")
	}
	return nil
}
