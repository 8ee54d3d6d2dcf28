package cluster_test

import (
	"context"
	"errors"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/ownership"
)

func page(code int, body string) error {
	return apierrors.NewGenericServerResponse(code, "get", schema.GroupResource{}, "a", body, 0, true)
}

var (
	notFound   = apierrors.NewNotFound(schema.GroupResource{}, "a")
	forbidden  = apierrors.NewForbidden(schema.GroupResource{}, "a", errors.New("no role"))
	unknownURL = page(404, "404 page not found")
	widget     = cluster.Ref{APIVersion: "example.com/v1", Kind: "Widget", Name: "a"}
	deployment = cluster.Ref{APIVersion: "apps/v1", Kind: "Deployment", Name: "a"}
)

// replying returns a gateway whose reads give these errors in turn, and then the last one for ever.
func replying(opts cluster.Options, replies ...error) (g *cluster.Gateway, calls *int) {
	calls, opts.Clock = new(int), &instantClock{now: epoch}
	return cluster.New(cluster.Client{Get: func(context.Context, cluster.Ref) (*unstructured.Unstructured, error) {
		*calls++
		return &unstructured.Unstructured{Object: map[string]any{"metadata": map[string]any{"uid": "u"}}}, replies[min(*calls, len(replies))-1]
	}}, opts), calls
}

func TestAnswersAreSorted(t *testing.T) {
	for name, c := range map[string]struct {
		ref     cluster.Ref
		replies []error
		want    string
	}{
		"an object":                           {deployment, []error{nil}, "here"},
		"the server's 404":                    {deployment, []error{notFound}, "absent"},
		"a kind that is not served":           {deployment, []error{&meta.NoKindMatchError{}}, "absent"},
		"the server's 403":                    {deployment, []error{forbidden}, "refused"},
		"a 401":                               {deployment, []error{apierrors.NewUnauthorized("")}, "not known"},
		"a page with 200":                     {deployment, []error{errors.New("invalid character '<'")}, "not known"},
		"a page with 400":                     {deployment, []error{page(400, "<html>")}, "not known"},
		"a page with 403":                     {deployment, []error{page(403, "<html>")}, "not known"},
		"a page with 404":                     {widget, []error{page(404, "<html>"), notFound}, "not known"},
		"a page with 501":                     {deployment, []error{page(501, "<html>")}, "not known"},
		"an unknown URL of a built-in kind":   {deployment, []error{unknownURL, notFound, unknownURL}, "not known"},
		"an unknown URL, and no CRD":          {widget, []error{unknownURL, notFound, unknownURL}, "absent"},
		"an unknown URL, and a CRD":           {widget, []error{unknownURL, nil}, "not known"},
		"an unknown URL, and so is the CRD's": {widget, []error{unknownURL}, "not known"},
	} {
		g, _ := replying(cluster.Options{}, c.replies...)
		live, err := g.Find(t.Context(), c.ref)
		got := "absent"
		switch {
		case live != nil:
			got = "here"
		case apierr.IsPassing(err) && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err):
			got = "not known"
		case err != nil:
			got = "refused"
		}
		if got != c.want {
			t.Errorf("%s is sorted as %q (%v), want %q", name, got, err, c.want)
		}
	}
}

func TestOnlyTheServersForbiddenLetsADeleteGoUnchecked(t *testing.T) {
	live := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap"}}
	live.SetNamespace("shop")
	live.SetUID("u")
	claim := &unstructured.Unstructured{}
	claim.SetOwnerReferences([]metav1.OwnerReference{{UID: "u"}})
	for name, c := range map[string]struct {
		claims      []*unstructured.Unstructured
		err         error
		wantDeleted bool
	}{
		"no claim":         {nil, nil, true},
		"an owned claim":   {[]*unstructured.Unstructured{claim}, nil, false},
		"the server's 403": {nil, forbidden, true},
		"a gateway's 403":  {nil, page(403, "<html>"), false},
		"a gateway's 404":  {nil, page(404, "<html>"), false},
		"a 401":            {nil, apierrors.NewUnauthorized(""), false},
		"the server's 400": {nil, apierrors.NewBadRequest("no"), false},
	} {
		deleted := false
		g := cluster.New(cluster.Client{
			List: func(context.Context, cluster.ListOptions) ([]*unstructured.Unstructured, error) {
				return c.claims, c.err
			},
			Delete: func(context.Context, cluster.Ref, cluster.DeleteOptions) error { deleted = true; return nil },
		}, cluster.Options{Clock: &instantClock{}})
		removal, err := cluster.Remove(t.Context(), g, deployment, live, ownership.Rules{})
		if deleted != c.wantDeleted || (len(removal.NotChecked) > 0) != (c.wantDeleted && c.err != nil) {
			t.Errorf("%s: deleted is %t, with %+v and the error %v", name, deleted, removal, err)
		}
	}
}
