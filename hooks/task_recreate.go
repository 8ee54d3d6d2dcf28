package hooks

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/pods"
	"github.com/keelson-sdk/keelson/internal/statefulset"
)

// refused deals with the error of a write to live, which is nil if the object was absent.
func (t applyTask) refused(w writer, err error, live *unstructured.Unstructured) result {
	if live == nil || !t.run.recreateImmutable && !t.forcesReplace && !object.RecreatesImmutable(t.obj, live) {
		return fromWriteError(t.run, t.task, t.ref, err, live)
	}
	// The successor is judged as it will be sent, which may differ from what the old object was sent.
	successor := func() (*unstructured.Unstructured, error) {
		write, err := w.prepare(t.ref, t.obj, nil)
		if err != nil {
			return nil, err
		}
		return tidied(t.task, write.Object), nil
	}
	switch needed, r := needsNewObject(w, t.ref, err, live, successor); {
	case !r.finished():
		return r
	case !needed:
		return fromWriteError(t.run, t.task, t.ref, err, live)
	}
	if r := objected(t.ref, t.run.rules.ObjectionToRecreating(live)); !r.finished() {
		return r
	}
	plan := statefulset.PlanReplacement(t.obj, live)
	// The claims come first: once the old set is gone, nothing tells that their template grew.
	for _, growth := range plan.Growths {
		if r := growClaims(w, live, growth); !r.finished() {
			return r
		}
	}
	for _, warning := range plan.Warnings {
		w.warn(Diagnosis{Object: t.ref, Reason: ReasonNoEffect, Message: warning})
	}
	if !plan.KeepsPods {
		return t.recreate(w, live)
	}
	if r := judgeRemoval(w.reader, t.run, t.ref, live, w.ask(call{question: about(verbOrphan, t.ref, live), live: live})); !r.finished() {
		return r
	}
	return t.write(w, nil)
}

func (t applyTask) recreate(w writer, live *unstructured.Unstructured) result {
	if r := objected(t.ref, t.run.rules.ObjectionToRecreating(live)); !r.finished() {
		return r
	}
	if r := w.remove(t.run, t.ref, live); !r.finished() {
		return r
	}
	return t.write(w, nil)
}

// needsNewObject reports whether a refusal is only of the change. Where its wording
// does not say so, a dry run of the successor under a free name does.
func needsNewObject(
	w writer, ref Ref, refusal error, live *unstructured.Unstructured, successor func() (*unstructured.Unstructured, error),
) (bool, result) {
	if apierr.IsImmutable(refusal) {
		return true, result{}
	}
	trial := ref
	if trial.Name = object.TrialName(live); trial.Name == "" || !apierr.MayBeImmutable(refusal) || ref.key().IsStorage() {
		return false, result{}
	}
	manifest, err := successor()
	if err == nil {
		manifest = object.With(manifest, trial.Name, "metadata", "name")
		err = w.ask(call{question: about(verbDryRun, trial, nil), object: manifest}).err
	}
	if r := fromError(ref, "try a successor to", err, manifest); r.isWait() {
		return false, r
	}
	return err == nil || apierr.MeetsOnlyItsPredecessor(err), result{}
}

// growClaims asks for more room in each claim of one template. A claim that cannot grow gives a warning.
func growClaims(w writer, set *unstructured.Unstructured, growth statefulset.Growth) result {
	refOf := func(name string) Ref {
		return Ref{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: set.GetNamespace(), Name: name}
	}
	// Only a list finds the claims that a scale-down has left. Without that right, the others are still read by name.
	claims, err := w.list(verbList, ListOptions{
		APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: set.GetNamespace(), LabelSelector: pods.Selector(claimLabelsOf(set)),
	})
	if r := fromError(RefOf(set), "list the claims of", err); r.isWait() {
		return r
	}
	tolerate := func(r result) result {
		if r.kind != failed {
			return r
		}
		// The server follows its reason with a diff of the whole spec.
		cause, _, _ := strings.Cut(r.why.Message, "\n")
		w.warn(Diagnosis{
			Object: r.why.Object, Reason: ReasonNoEffect,
			Message: fmt.Sprintf("it keeps its size, although its template now asks for %s: %s", &growth.Size, cause),
			Remedy:  "Grow it by hand. That needs the right to patch it, a bound volume, and a StorageClass that allows expansion.",
		})
		return result{}
	}
	claims = slices.Clone(claims)
	for _, name := range growth.ClaimsInUse(set) {
		if slices.ContainsFunc(claims, func(claim *unstructured.Unstructured) bool { return claim.GetName() == name }) {
			continue
		}
		claim, r := w.get(refOf(name))
		if r = tolerate(r); !r.finished() {
			return r
		}
		if claim != nil {
			claims = append(claims, claim)
		}
	}
	for _, claim := range claims {
		if ref := refOf(claim.GetName()); growth.IsDue(claim) {
			// The version keeps the patch from shrinking a claim that someone has just grown further.
			_, err := w.patchAsRead(ref, claim, growth.Patch())
			if r := tolerate(fromError(ref, "grow", err)); !r.finished() {
				return r
			}
		}
	}
	return result{}
}

// claimLabelsOf returns set with only the part of its selector that the controller copies to its claims.
func claimLabelsOf(set *unstructured.Unstructured) *unstructured.Unstructured {
	return object.With(set, nil, "spec", "selector", "matchExpressions")
}

// isReleasingPods reports a StatefulSet that was deleted without its pods so lately that the wait is no cause for alarm.
func isReleasingPods(live *unstructured.Unstructured, now time.Time) bool {
	deleted := live.GetDeletionTimestamp()
	return statefulset.Is(live) && slices.Equal(live.GetFinalizers(), []string{metav1.FinalizerOrphanDependents}) &&
		deleted != nil && now.Sub(deleted.Time) < collectorDelay
}
