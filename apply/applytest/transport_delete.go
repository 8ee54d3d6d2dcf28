package applytest

import (
	"encoding/json"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson-sdk/keelson/hooks"
)

func (c *Cluster) serveDelete(r *request) (*http.Response, error) {
	opts, dryRun, err := r.deleteOptions()
	if err != nil {
		return nil, err
	}
	verb := Delete
	if dryRun {
		verb = DryRun
	}
	return c.serveContent(r, verb, func() (fields, error) {
		success := fields{"apiVersion": "v1", "kind": "Status", "status": metav1.StatusSuccess}
		if r.ref.Name != "" {
			e, err := c.delete(r.ref, opts, dryRun)
			if err != nil || e.gone {
				return success, err
			}
			return e.content, nil
		}
		q, err := c.queryFor(r)
		if err != nil {
			return nil, err
		}
		for _, e := range c.matching(q) {
			ref := r.ref
			ref.Name = e.key.Name
			if _, err := c.delete(ref, opts, dryRun); err != nil {
				return nil, err
			}
		}
		return success, nil
	})
}

// deleteOptions come from the body, or from the query if there is no body.
func (r *request) deleteOptions() (opts hooks.DeleteOptions, dryRun bool, err error) {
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
