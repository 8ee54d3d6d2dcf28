package hooks

import (
	"slices"
	"strings"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/refs"
)

// Dependency says that Object is written only once On is healthy, and is deleted before it.
type Dependency struct {
	Object Ref `json:"object"`
	// On is the object waited for. If it is not among the manifests, its version is unknown,
	// and its APIVersion names only the group.
	On Ref `json:"on"`
	// Outside says that the plan neither writes nor deletes On, and only waits for it.
	Outside bool `json:"outside,omitempty"`
	// Inferred says that Object uses On, which has dependencies itself. It waits only until On is written.
	Inferred bool `json:"inferred,omitempty"`
}

// Dependencies returns those that the plan heeds, in its order.
func (p *Plan) Dependencies() []Dependency { return slices.Clone(p.orZero().dependencies) }

// need is what one task waits for before it writes.
type need struct {
	target *task
	// inferred says that the target need only be written.
	inferred bool
}

// unversioned names an object of which only the key is known.
func unversioned(key object.Key) Ref {
	ref := Ref{APIVersion: key.Group + "/", Kind: key.Kind, Namespace: key.Namespace, Name: key.Name}
	if key.Group == "" {
		ref.APIVersion = "v1"
	}
	return ref
}

// checkReferences settles the namespace of each reference, and finds those that are
// malformed or that are surely meant for an object of the manifests and miss it.
func checkReferences(tasks []*task, keys *keyIndex) (faults []*Diagnosis) {
	known, hasReferences := make([]bool, keys.size()), false
	for _, t := range tasks {
		known[t.keyID], hasReferences = true, hasReferences || len(t.dependsOn) > 0 || t.malformed != nil
	}
	if !hasReferences {
		return nil
	}
	// suspects may be at fault. namesakes has an entry for the name in each reference that misses.
	var suspects []*task
	namesakes := map[string][]object.Key{}
	for _, t := range tasks {
		missed := settleReferences(t, keys, known)
		for _, name := range missed {
			namesakes[name] = nil
		}
		if len(missed) > 0 || t.malformed != nil {
			suspects = append(suspects, t)
		}
	}
	for _, t := range tasks {
		if others, isMissed := namesakes[t.key.Name]; isMissed {
			namesakes[t.key.Name] = append(others, t.key)
		}
	}
	for _, t := range suspects {
		if t.malformed != nil {
			faults = append(faults, invalid(t.ref, strings.ReplaceAll(t.malformed.Error(), "\n", "; ")))
		}
		for i, target := range t.dependsOn {
			if known[t.dependsOnIDs[i]] {
				continue
			}
			if j := slices.IndexFunc(namesakes[target.Name], func(key object.Key) bool { return isSlipFor(target, key) }); j >= 0 {
				meant := refs.Reference(namesakes[target.Name][j])
				faults = append(faults, invalid(t.ref, "it depends on "+refs.Reference(target)+", which cannot exist; did you mean "+meant+"?"))
			}
		}
	}
	return faults
}

// settleReferences drops the namespace from each of t's references that finds a
// manifest only without one. It returns the names in those that find none.
func settleReferences(t *task, keys *keyIndex, known []bool) (missed []string) {
	for i, id := range t.dependsOnIDs {
		if known[id] {
			continue
		}
		bare := t.dependsOn[i]
		bare.Namespace = ""
		if bareID, found := keys.find(bare); found && known[bareID] {
			// The kind is cluster-scoped, or the manifests have not been given their namespace yet.
			t.dependsOn[i], t.dependsOnIDs[i] = bare, bareID
		} else {
			missed = append(missed, bare.Name)
		}
	}
	return missed
}

// isSlipFor reports a reference to key that lacks its namespace or its group, or has its kind in the wrong case.
func isSlipFor(target, key object.Key) bool {
	return strings.EqualFold(target.Kind, key.Kind) && (target.Namespace == key.Namespace || target.Namespace == "") &&
		(target.Group == key.Group || !object.IsCustomGroup(target.Group) && !object.IsCustomGroup(key.Group))
}
