package applytest

import (
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
)

const crdCleanup = "customresourcecleanup.apiextensions.k8s.io"

// delete checks the request, starts to delete the object unless dryRun is set, and returns it.
func (s *server) delete(ref hooks.Ref, opts hooks.DeleteOptions, dryRun bool) (*entry, error) {
	if opts.Propagation != "" {
		if problems := metavalidation.ValidateDeleteOptions(&metav1.DeleteOptions{PropagationPolicy: &opts.Propagation}); len(problems) > 0 {
			return nil, apierrors.NewInvalid(metav1.SchemeGroupVersion.WithKind("DeleteOptions").GroupKind(), "", problems)
		}
	}
	e, err := s.existing(ref)
	if err != nil {
		return nil, err
	}
	for _, precondition := range []struct{ name, want, have string }{
		{"UID", string(opts.UID), string(e.uid)},
		{"ResourceVersion", opts.ResourceVersion, metaString(e.content, "resourceVersion")},
	} {
		if precondition.want != "" && precondition.want != precondition.have {
			return nil, apierrors.NewConflict(e.kind.resource(), ref.Name, fmt.Errorf("the %s in the precondition (%s) does not match the %[1]s in record (%[3]s)",
				precondition.name, precondition.want, precondition.have))
		}
	}
	if e.key == namespaceKey("default") || e.key == namespaceKey("kube-system") {
		return nil, apierrors.NewForbidden(e.kind.resource(), ref.Name, errors.New("this namespace may not be deleted"))
	}
	if opts.ResourceVersion != "" && dropsLastFinalizer(e, opts.Propagation) {
		// The real server loses the version on this path, and then finds that it does not match.
		return nil, apierrors.NewConflict(e.kind.resource(), ref.Name,
			fmt.Errorf("precondition failed: ResourceVersion in precondition: , ResourceVersion in object meta: %s", opts.ResourceVersion))
	}
	if !dryRun {
		s.store.terminate(e, opts.Propagation)
	}
	return e, nil
}

func dropsLastFinalizer(e *entry, policy metav1.DeletionPropagation) bool {
	held := finalizersOf(e.content)
	return policy == metav1.DeletePropagationBackground && len(held) == 1 && e.kind.GroupKind != namespaceKind && !e.work.stopping &&
		(held[0] == metav1.FinalizerDeleteDependents || held[0] == metav1.FinalizerOrphanDependents)
}

// terminate starts to delete e. A stated policy replaces the collector's
// finalizers, even on an object that is already terminating.
func (s *store) terminate(e *entry, policy metav1.DeletionPropagation) {
	content, again := e.content, isTerminating(e.content)
	if e.gone || again && (e.kind.GroupKind == namespaceKind || e.work.stopping) {
		return
	}
	if policy == "" {
		policy = impliedPropagation(e)
	}
	content = withFinalizer(content, metav1.FinalizerOrphanDependents, policy == metav1.DeletePropagationOrphan)
	content = withFinalizer(content, metav1.FinalizerDeleteDependents, policy == metav1.DeletePropagationForeground)
	if again {
		if differs(content, e.content, "metadata", "finalizers") {
			s.save(e, content)
		}
		return
	}
	var grace int64
	switch e.kind.GroupKind {
	case namespaceKind:
		content = tree.With(content, "Terminating", "status", "phase")
	case crdKind:
		content = withFinalizer(content, crdCleanup, true)
	case podKind:
		if phaseOf(content) == "Running" {
			grace = intOr(30, content, "spec", "terminationGracePeriodSeconds")
			e.work.stopping, e.work.stopsAt = grace > 0, s.clock.now.Add(podShutdown)
		}
	}
	content = tree.With(content, s.clock.now.Add(time.Duration(grace)*time.Second).Format(time.RFC3339), "metadata", "deletionTimestamp")
	s.save(e, nextGeneration(tree.With(content, grace, "metadata", "deletionGracePeriodSeconds")))
}

// impliedPropagation is the policy of a delete that states none.
func impliedPropagation(e *entry) metav1.DeletionPropagation {
	switch {
	case hasFinalizer(e.content, metav1.FinalizerDeleteDependents):
		return metav1.DeletePropagationForeground
	case hasFinalizer(e.content, metav1.FinalizerOrphanDependents),
		e.kind.GroupKind == jobKind, e.key.Group == "" && e.key.Kind == "ReplicationController":
		return metav1.DeletePropagationOrphan
	}
	return metav1.DeletePropagationBackground
}

// isHeld reports whether something keeps a terminating object from going.
func isHeld(e *entry) bool {
	return len(finalizersOf(e.content)) > 0 || e.work.stopping ||
		e.kind.GroupKind == namespaceKind && object.Field(e.content, "spec", "finalizers") != nil
}

func (s *store) release(e *entry, finalizer string) {
	if !e.gone && hasFinalizer(e.content, finalizer) {
		s.save(e, withFinalizer(e.content, finalizer, false))
	}
}
