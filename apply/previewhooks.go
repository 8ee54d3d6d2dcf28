package apply

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// hookChanges says how each hook differs from the one last synced. It goes by the digests in the record.
func hookChanges(ctx context.Context, in *intent, o *observer) []diff.Result {
	changes := append(compareHooks(ctx, in, o), funcChanges(in)...)
	for i := range changes {
		changes[i].Hook = true
	}
	return changes
}

func compareHooks(ctx context.Context, in *intent, o *observer) []diff.Result {
	former := slices.Clone(in.record.Hooks)
	take := func(matches func(savedHook) bool) (taken savedHook, found bool) {
		i := slices.IndexFunc(former, matches)
		if i < 0 {
			return taken, false
		}
		taken = former[i]
		former = slices.Delete(former, i, i+1)
		return taken, true
	}
	// Hooks can share a name, so the unchanged ones are paired off first.
	changes := make([]diff.Result, len(in.desired.hooks))
	for i, m := range in.desired.hooks {
		changes[i].Ref = diff.Ref(m.ref)
		digest := in.record.sealed(m)
		if _, same := take(func(hook savedHook) bool { return hook.Digest == digest }); same || in.sameRendering() {
			changes[i].Action = diff.ActionNone
		}
	}
	if in.sameRendering() {
		return changes
	}
	for i, m := range in.desired.hooks {
		if changes[i].Action == diff.ActionNone {
			continue
		}
		if old, found := take(func(hook savedHook) bool { return keyOf(hook.Ref) == keyOf(m.ref) }); found {
			changes[i] = asHookChange(compareHook(ctx, in, o, old, m), m.ref, diff.ActionUpdate)
		} else {
			whole, _ := o.predictor.localDiffer.Compare(ctx, nil, m.obj)
			changes[i] = asHookChange(whole, m.ref, diff.ActionCreate)
		}
	}
	for _, hook := range former {
		changes = append(changes, diff.Result{Ref: diff.Ref(hook.Ref), Action: diff.ActionDelete})
	}
	return changes
}

// compareHook finds the changed fields from the old manifest, which the record
// holds for delete and test hooks, or else from what the hook's last run left.
func compareHook(ctx context.Context, in *intent, o *observer, old savedHook, m *manifest) diff.Result {
	differ := tuned(o.predictor.localDiffer, in)
	if old.Manifest != nil {
		result, _ := differ.Compare(ctx, old.Manifest, m.obj)
		return result
	}
	if m.obj.GetName() == "" {
		return diff.Result{}
	}
	live, _ := o.reader.read(ctx, m.ref)
	if live == nil || !in.release.rules().Owns(live) || !hooks.IsHook(live) {
		return diff.Result{}
	}
	result, _ := differ.Diff(ctx, withAddedLabels(m.obj, live), live)
	return result
}

// withAddedLabels gives a manifest the labels that live got when it was created,
// ours and a Job's from the server, so that they make no difference.
func withAddedLabels(obj, live *unstructured.Unstructured) *unstructured.Unstructured {
	paths := [][]string{{"metadata", "labels", object.ReleaseLabel}}
	for _, label := range []string{"job-name", "controller-uid", "batch.kubernetes.io/job-name", "batch.kubernetes.io/controller-uid"} {
		paths = append(paths, []string{"spec", "template", "metadata", "labels", label})
	}
	for label := range object.InheritedLabels(obj) {
		paths = append(paths, []string{"metadata", "labels", label})
	}
	for _, path := range paths {
		if value := object.String(live.Object, path...); value != "" && object.Field(obj.Object, path...) == nil {
			obj = object.With(obj, value, path...)
		}
	}
	return obj
}

// asHookChange keeps only a comparison's fields. The rest is about an apply, and
// the digests have shown the change even if the comparison failed.
func asHookChange(result diff.Result, ref hooks.Ref, action diff.Action) diff.Result {
	result.Ref, result.Action, result.Err = diff.Ref(ref), action, nil
	result.Ownership, result.TakeOver, result.Foreign, result.Notes = nil, nil, nil, nil
	return result
}
