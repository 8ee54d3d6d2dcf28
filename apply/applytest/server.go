package applytest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// server is the API server: it merges, admits and validates a client's request, and then has the store carry it out.
type server struct {
	store *store
	kinds catalog
	clock *clock
}

func (s *server) existing(ref hooks.Ref) (*entry, error) {
	k, key, err := s.kinds.locate(ref)
	if err != nil {
		return nil, err
	}
	e := s.store.objects[key]
	if e == nil {
		return nil, apierrors.NewNotFound(k.resource(), ref.Name)
	}
	return e, nil
}

func (s *server) get(ref hooks.Ref) (fields, error) {
	e, err := s.existing(ref)
	if err != nil {
		return nil, err
	}
	return e.content, nil
}

// decode returns the kind of a caller's object and its content.
func (s *server) decode(obj *unstructured.Unstructured) (*kind, fields, error) {
	content, err := receive(obj)
	if err != nil {
		return nil, nil, err
	}
	k, _, err := s.kinds.locate(hooks.RefOf(view(content)))
	if err != nil {
		return nil, nil, err
	}
	if k.clusterScoped {
		content = tree.With(content, nil, "metadata", "namespace")
	}
	return k, content, nil
}

// create takes what decode has returned.
func (s *server) create(k *kind, content fields, manager string, dryRun bool) (_ fields, err error) {
	if metaString(content, "resourceVersion") != "" {
		return nil, serverError("resourceVersion should not be set on objects to be created")
	}
	if prefix := metaString(content, "generateName"); prefix != "" && metaString(content, "name") == "" {
		content = tree.With(content, s.store.generateName(object.KeyOf(view(content)), prefix), "metadata", "name")
	}
	if content, err = mergeUpdated(k, nil, content, manager, false, s.clock.now); err != nil {
		return nil, err
	}
	return s.commitNew(k, content, dryRun)
}

func (s *server) apply(obj *unstructured.Unstructured, subresource string, opts hooks.ApplyOptions) (fields, error) {
	k, config, err := s.decode(obj)
	if err != nil {
		return nil, err
	}
	key := object.KeyOf(view(config))
	e := s.store.objects[key]
	switch uid := metaString(config, "uid"); {
	case opts.FieldManager == "":
		return nil, apierrors.NewInvalid(metav1.SchemeGroupVersion.WithKind("PatchOptions").GroupKind(), "",
			field.ErrorList{field.Required(field.NewPath("fieldManager"), "is required for apply patch")})
	case object.Field(config, "metadata", "managedFields") != nil:
		return nil, apierrors.NewBadRequest("metadata.managedFields must be nil")
	case e == nil && uid != "":
		return nil, apierrors.NewConflict(k.resource(), key.Name,
			fmt.Errorf("uid mismatch: the provided object specified uid %s, and no existing object was found", uid))
	}
	var live fields
	if e != nil {
		live = tree.With(e.content, config["apiVersion"], "apiVersion")
	}
	merged, err := mergeApplied(k, live, config, subresource, opts, s.clock.now)
	if err != nil {
		return nil, err
	}
	if e == nil {
		return s.commitNew(k, merged, opts.DryRun)
	}
	return s.commit(e, merged, opts.DryRun)
}

func (s *server) patch(ref hooks.Ref, patch []byte, manager string) (fields, error) {
	e, err := s.existing(ref)
	if err != nil {
		return nil, err
	}
	live := tree.With(e.content, ref.APIVersion, "apiVersion")
	next, err := mergePatch(live, patch)
	if err != nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the patch for %s is not a JSON merge patch: %v", ref, err))
	}
	return s.update(e, next, manager, false)
}

// update replaces e's content, and gives manager the fields that changed.
func (s *server) update(e *entry, next fields, manager string, withStatus bool) (fields, error) {
	if object.KeyOf(view(next)) != e.key || e.kind.schemaOf(next) == nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("an update cannot change the type, namespace or name of %s", e.key))
	}
	live := tree.With(e.content, next["apiVersion"], "apiVersion")
	tracked, err := mergeUpdated(e.kind, live, next, manager, withStatus, s.clock.now)
	if err != nil {
		return nil, err
	}
	return s.commit(e, tracked, false)
}

func (s *server) commitNew(k *kind, content fields, dryRun bool) (fields, error) {
	key := object.KeyOf(view(content))
	if err := admit(s.store, k, key, content); err != nil {
		return nil, err
	}
	content = prepareNew(k, content, s.store.nextUID(key), s.clock.timestamp())
	if problems := validate(k, nil, content); len(problems) > 0 {
		return nil, apierrors.NewInvalid(k.GroupKind, key.Name, problems)
	}
	if taken := s.store.objects[key]; taken != nil {
		err := apierrors.NewAlreadyExists(k.resource(), key.Name)
		if isTerminating(taken.content) {
			err.ErrStatus.Message = "object is being deleted: " + err.ErrStatus.Message
		}
		return nil, err
	}
	if dryRun {
		return content, nil
	}
	return s.store.insert(k, content).content, nil
}

func (s *server) commit(e *entry, next fields, dryRun bool) (fields, error) {
	if version := metaString(next, "resourceVersion"); version != "" && version != metaString(e.content, "resourceVersion") {
		return nil, apierrors.NewConflict(e.kind.resource(), e.key.Name,
			errors.New("the object has been modified; please apply your changes to the latest version and try again"))
	}
	next = prepareChanged(e, next)
	if problems := validate(e.kind, e.content, next); len(problems) > 0 {
		return nil, apierrors.NewInvalid(e.kind.GroupKind, e.key.Name, problems)
	}
	switch {
	case sameButForTimes(e.content, next):
	case dryRun:
		return next, nil
	default:
		s.store.save(e, next)
	}
	return e.content, nil
}

// sameButForTimes reports a write that would only move the times in managedFields.
func sameButForTimes(a, b fields) bool {
	timeless := func(content fields) fields {
		entries := object.Maps(content, "metadata", "managedFields")
		for i, entry := range entries {
			entries[i] = without(entry, "time")
		}
		return tree.With(content, listOf(entries), "metadata", "managedFields")
	}
	return tree.Equal(timeless(a), timeless(b))
}

// serverError is the 500 with no reason that the server gives for errors that it did not classify.
func serverError(message string) error {
	return refusal(http.StatusInternalServerError, metav1.StatusReasonUnknown, message)
}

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
	shape, write := k.schemaOf(next), merge.Write{Manager: manager, Time: now}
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

// mergePatch applies patch to live. The result has managedFields only if the patch sets them.
func mergePatch(live fields, patch []byte) (fields, error) {
	document, err := json.Marshal(tree.With(live, nil, "metadata", "managedFields"))
	if err != nil {
		return nil, err
	}
	if document, err = jsonpatch.MergePatch(document, patch); err != nil {
		return nil, err
	}
	var next fields
	err = utiljson.Unmarshal(document, &next)
	return next, err
}

// withPreconditionsOf gives merged the uid and resourceVersion that the request named, for commit to check.
func withPreconditionsOf(request, merged fields) fields {
	for _, name := range []string{"uid", "resourceVersion"} {
		merged = tree.With(merged, metaString(request, name), "metadata", name)
	}
	return merged
}
