package apply

import (
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// pruneTargets leaves out the Namespace that holds the record.
func pruneTargets(release *Release, entries []*entry) []hooks.PruneTarget {
	targets := make([]hooks.PruneTarget, 0, len(entries))
	for _, e := range entries {
		if !release.isOwnNamespace(e.Ref) {
			targets = append(targets, hooks.PruneTarget{Object: e.Ref, UID: e.UID, Annotations: e.Annotations, FormerMarks: e.FormerMarks})
		}
	}
	return targets
}

// liveTargets is pruneTargets without the recorded annotations that keep an object, so that only the live
// ones count. A user who wants it pruned has no manifest left to edit, and removes the annotation from the object.
func liveTargets(release *Release, entries []*entry) []hooks.PruneTarget {
	targets := pruneTargets(release, entries)
	for i, target := range targets {
		targets[i].Annotations = map[string]string{object.DependsOnAnnotation: target.Annotations[object.DependsOnAnnotation]}
	}
	return targets
}

// judgeRemoved returns a verdict for each entry, in their order. It adds the
// reasons to spare an object that the machine cannot know.
func judgeRemoved(release *Release, entries []*entry, found []hooks.PruneVerdict) []hooks.PruneVerdict {
	byKey := make(map[object.Key]hooks.PruneVerdict, len(found))
	for _, verdict := range found {
		byKey[keyOf(verdict.Object)] = verdict
	}
	verdicts := make([]hooks.PruneVerdict, len(entries))
	for i, e := range entries {
		verdict := byKey[keyOf(e.Ref)]
		verdict.Object = e.Ref
		switch {
		case release.isOwnNamespace(e.Ref):
			verdict.Spared = &hooks.Diagnosis{Object: e.Ref, Reason: hooks.ReasonInUse, Message: "it holds the release's record"}
		case !release.Prune && isDoomed(verdict):
			verdict.Spared = pruningIsOff(e.Ref)
		}
		verdicts[i] = verdict
	}
	return verdicts
}

func pruningIsOff(ref hooks.Ref) *hooks.Diagnosis {
	return &hooks.Diagnosis{Object: ref, Reason: hooks.ReasonKept, Message: "the manifests no longer hold it, and pruning is off"}
}

func isGone(verdict hooks.PruneVerdict) bool {
	return verdict.Live == nil && verdict.Err == nil && verdict.Spared == nil
}

// isDoomed reports an object that a prune would try to delete.
func isDoomed(verdict hooks.PruneVerdict) bool { return verdict.Spared == nil && !isGone(verdict) }
