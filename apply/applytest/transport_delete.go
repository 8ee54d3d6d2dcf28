package applytest

import (
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson-sdk/keelson/hooks"
)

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
