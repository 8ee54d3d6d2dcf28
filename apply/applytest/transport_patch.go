package applytest

import (
	"encoding/json"
	"fmt"
	"net/http"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func patchFor(api *server, r *request) (fields, error) {
	live, err := liveFor(api, r)
	if err != nil {
		return nil, err
	}
	next, err := patched(r, live)
	if err != nil {
		return nil, err
	}
	if next, err = r.withKnownFields(next); err != nil {
		problem := field.Invalid(field.NewPath("patch"), "", err.Error())
		return nil, apierrors.NewInvalid(r.kind.GroupKind, r.ref.Name, field.ErrorList{problem})
	}
	return replace(api, r, api.store.byUID[view(live).GetUID()], next)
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
