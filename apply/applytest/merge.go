package applytest

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// mergeApplied returns the outcome of an apply, with the server's errors. live may be nil.
func mergeApplied(k *kind, live, config fields, subresource string, opts hooks.ApplyOptions, now time.Time) (fields, error) {
	write := merge.Write{Manager: opts.FieldManager, Force: opts.Force, Subresource: subresource, Time: now}
	merged, err := merge.Apply(k.schemaOf(config), live, config, write)
	var conflicts merge.Conflicts
	if errors.As(err, &conflicts) {
		causes := make([]metav1.StatusCause, len(conflicts))
		for i, conflict := range conflicts {
			causes[i] = metav1.StatusCause{Type: metav1.CauseTypeFieldManagerConflict, Field: conflict.Field, Message: fmt.Sprintf("conflict with %q", conflict.Manager)}
			if conflict.Operation == merge.OperationUpdate {
				causes[i].Message += " using " + conflict.APIVersion
			}
		}
		return nil, apierrors.NewApplyConflict(causes, fmt.Sprintf("Apply failed with %d conflict(s): %v", len(conflicts), conflicts))
	}
	if err != nil {
		return nil, serverError(fmt.Sprintf("failed to create typed patch object (%s): %v", object.KeyOf(view(config)), err))
	}
	return withPreconditionsOf(config, merged), nil
}

// mergeUpdated returns the outcome of a create or an update. Where status has a
// subresource, it is written only if withStatus is set.
func mergeUpdated(k *kind, live, next fields, manager string, withStatus bool, now time.Time) (fields, error) {
	shape, write := k.schemaOf(next), merge.Write{Manager: cmp.Or(manager, "unknown"), Time: now}
	merged, err := merge.Update(shape, live, next, write)
	if err == nil && withStatus && differs(merged, next, "status") {
		write.Subresource = "status"
		merged, err = merge.Update(shape, merged, next, write)
	}
	if err != nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("%s cannot be handled as a %s: %v", object.KeyOf(view(next)), k.Kind, err))
	}
	return withPreconditionsOf(next, merged), nil
}

func withPreconditionsOf(request, merged fields) fields {
	for _, name := range []string{"uid", "resourceVersion"} {
		merged = tree.With(merged, metaString(request, name), "metadata", name)
	}
	return merged
}
