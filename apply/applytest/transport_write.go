package applytest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	shape "github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/tree"
)

var (
	// createdByUpdate are the resources of which an update makes the object if there is none.
	createdByUpdate = []string{
		"endpoints", "events", "limitranges", "services", "leases.coordination.k8s.io", "runtimeclasses.node.k8s.io",
		"roles.rbac.authorization.k8s.io", "rolebindings.rbac.authorization.k8s.io",
		"clusterroles.rbac.authorization.k8s.io", "clusterrolebindings.rbac.authorization.k8s.io",
	}
	// versionedGroups are the built-in groups in which, as for custom resources, an update must name a resourceVersion.
	versionedGroups = []string{"admissionregistration.k8s.io", "apiextensions.k8s.io", "coordination.k8s.io", "node.k8s.io", "policy"}
)

// The functions whose names end in For carry out one write that came through the transport.

func createFor(api *server, r *request, content fields) (fields, error) {
	k, content, err := api.decode(view(content))
	if err != nil {
		return nil, err
	}
	if content, err = r.withKnownFields(content); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	r.created = true
	return api.create(k, content, r.manager(), r.isDryRun())
}

func updateFor(api *server, r *request, next fields) (fields, error) {
	e, err := api.existing(r.ref)
	uid := metaString(next, "uid")
	if apierrors.IsNotFound(err) && uid == "" && r.subresource == "" && slices.Contains(createdByUpdate, r.kind.resource().String()) {
		return createFor(api, r, tree.With(next, nil, "metadata", "resourceVersion"))
	}
	if err != nil {
		return nil, err
	}
	if next, err = r.withKnownFields(next); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	switch needsVersion := e.kind.definition != nil || slices.Contains(versionedGroups, e.kind.Group); {
	case uid != "" && uid != string(e.uid):
		return nil, apierrors.NewConflict(e.kind.resource(), e.key.Name,
			fmt.Errorf("precondition failed: UID in precondition: %s, UID in object meta: %s", uid, e.uid))
	case needsVersion && metaString(next, "resourceVersion") == "":
		return nil, apierrors.NewInvalid(e.kind.GroupKind, e.key.Name,
			field.ErrorList{field.Invalid(field.NewPath("metadata", "resourceVersion"), 0, "must be specified for an update")})
	}
	return replace(api, r, e, next)
}

// replace stores next as the outcome of an update or a patch, of the object or of its status.
func replace(api *server, r *request, e *entry, next fields) (fields, error) {
	if object.KeyOf(view(next)) != e.key || next["apiVersion"] != r.ref.APIVersion {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("an update cannot change the type, namespace or name of %s", e.key))
	}
	live := tree.With(e.content, r.ref.APIVersion, "apiVersion")
	write := merge.Write{Manager: r.manager(), Subresource: r.subresource, Time: api.clock.now}
	merged, err := merge.Update(r.kind.schemaOf(next), live, next, write)
	if err != nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("%s cannot be handled as a %s: %v", e.key, e.key.Kind, err))
	}
	return api.commit(e, withPreconditionsOf(next, merged), r.isDryRun())
}

func applyFor(api *server, r *request, config fields) (fields, error) {
	opts := hooks.ApplyOptions{FieldManager: r.query.Get("fieldManager"), Force: r.query.Get("force") == "true", DryRun: r.isDryRun()}
	_, absent := api.existing(r.ref)
	if absent != nil && r.subresource != "" {
		return nil, absent
	}
	r.created = absent != nil
	return api.apply(view(config), r.subresource, opts)
}

// withKnownFields drops the fields that the schema lacks, or refuses them if the request asks for strict validation.
func (r *request) withKnownFields(content fields) (fields, error) {
	served := r.kind.version(r.groupVersion.Version)
	unknown := slices.DeleteFunc(served.Type.Validate(content), func(p shape.Problem) bool { return p.Fault != shape.UnknownField })
	if len(unknown) == 0 {
		return content, nil
	}
	if r.query.Get("fieldValidation") == metav1.FieldValidationStrict {
		return nil, errors.New("strict decoding error: " + unknown.Error())
	}
	var removals []fields
	for _, problem := range unknown {
		removals = append(removals, fields{"op": "remove", "path": problem.Pointer})
	}
	patch, err := json.Marshal(removals)
	if err != nil {
		return nil, err
	}
	return applyJSONPatch(content, patch)
}

// deleteFor deletes the object that r names, or all that it selects.
func deleteFor(api *server, r *request, opts hooks.DeleteOptions, dryRun bool) (fields, error) {
	success := fields{"apiVersion": "v1", "kind": "Status", "status": metav1.StatusSuccess}
	if r.ref.Name != "" {
		e, err := api.delete(r.ref, opts, dryRun)
		if err != nil || e.gone {
			return success, err
		}
		return e.content, nil
	}
	q, err := queryFor(api, r)
	if err != nil {
		return nil, err
	}
	for _, e := range q.findIn(api.store) {
		ref := r.ref
		ref.Name = e.key.Name
		if _, err := api.delete(ref, opts, dryRun); err != nil {
			return nil, err
		}
	}
	return success, nil
}

// deleteOptions come from the body, or from the query if there is no body.
func deleteOptions(r *request) (opts hooks.DeleteOptions, dryRun bool, err error) {
	var sent metav1.DeleteOptions
	if len(r.body) > 0 {
		err = json.Unmarshal(r.body, &sent)
	} else {
		err = metav1.Convert_url_Values_To_v1_DeleteOptions(&r.query, &sent, nil)
	}
	if err != nil {
		return opts, false, apierrors.NewBadRequest("the options of the delete: " + err.Error())
	}
	opts.Propagation = orZero(sent.PropagationPolicy)
	preconditions := orZero(sent.Preconditions)
	opts.UID, opts.ResourceVersion = orZero(preconditions.UID), orZero(preconditions.ResourceVersion)
	return opts, len(sent.DryRun) > 0, nil
}

func orZero[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

func patchFor(api *server, r *request) (fields, error) {
	e, err := api.existing(r.ref)
	if err != nil {
		return nil, err
	}
	next, err := patched(r, tree.With(e.content, r.ref.APIVersion, "apiVersion"))
	if err != nil {
		return nil, err
	}
	if next, err = r.withKnownFields(next); err != nil {
		problem := field.Invalid(field.NewPath("patch"), "", err.Error())
		return nil, apierrors.NewInvalid(r.kind.GroupKind, r.ref.Name, field.ErrorList{problem})
	}
	return replace(api, r, e, next)
}

// patched returns live with the request's patch applied. Its errors quote no value, which could be a Secret's.
func patched(r *request, live fields) (fields, error) {
	patchType := types.PatchType(r.mediaType)
	if patchType == types.JSONPatchType {
		return applyJSONPatch(live, r.body)
	}
	if patchType != types.MergePatchType && (patchType != types.StrategicMergePatchType || r.kind.definition != nil) {
		return nil, unsupportedMedia(fmt.Sprintf("%s cannot be patched with %q", r.kind.resource(), r.mediaType))
	}
	var patch fields
	if err := utiljson.Unmarshal(r.body, &patch); err != nil || patch == nil {
		return nil, apierrors.NewBadRequest("the patch is not a JSON object")
	}
	if patchType == types.MergePatchType {
		return mergePatch(live, r.body)
	}
	return mergeStrategically(r.kind.version(r.groupVersion.Version).Type, live, patch)
}

func applyJSONPatch(live fields, body []byte) (next fields, err error) {
	operations, err := jsonpatch.DecodePatch(body)
	if err != nil {
		return nil, apierrors.NewBadRequest("the patch is not a list of JSON patch operations")
	}
	document, err := json.Marshal(live)
	if err != nil {
		return nil, err
	}
	if document, err = operations.Apply(document); err != nil || utiljson.Unmarshal(document, &next) != nil {
		return nil, refusal(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid,
			"the JSON patch does not apply: a test failed, or a path leads nowhere")
	}
	return next, nil
}
