package ctrlclient_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/apply/ctrlclient"
	"github.com/keelson-sdk/keelson/apply/ctrlclient/ctrltest"
	"github.com/keelson-sdk/keelson/apply/manifest"
	"github.com/keelson-sdk/keelson/hooks"
)

type Site struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Status ctrlclient.Status `json:"status"`
}

func (s *Site) DeepCopyObject() runtime.Object {
	copied := Site{TypeMeta: s.TypeMeta, ObjectMeta: *s.DeepCopy()}
	s.Status.DeepCopyInto(&copied.Status)
	return &copied
}

// siteRig reconciles one Site, whose release is a ConfigMap and whatever edit makes of it.
type siteRig struct {
	ctrlclient.Reconciler[*Site]
	t       *testing.T
	cluster *applytest.Cluster
	site    *Site
	edit    func(*apply.Release) error
}

var sitePages = hooks.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: "shop", Name: "pages"}

func newSiteRig(t *testing.T, edit func(*apply.Release) error) *siteRig {
	r := &siteRig{t: t, cluster: applytest.New("shop"), edit: edit}
	r.site = &Site{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "site"}}
	scheme, version := runtime.NewScheme(), schema.GroupVersion{Group: "example.com", Version: "v1"}
	scheme.AddKnownTypes(version, &Site{})
	metav1.AddToGroupVersion(scheme, version)
	must(t, corev1.AddToScheme(scheme))
	r.Client = need(ctrltest.NewClient(r.cluster, scheme, &Site{}))
	r.Engine = apply.New(ctrlclient.FromClient(r.Client), apply.Options{Clock: r.cluster})
	r.Status = func(site *Site) *ctrlclient.Status { return &site.Status }
	r.Release = func(context.Context, *Site) (apply.Release, error) {
		release := apply.Release{Objects: need(manifest.FromObjects(scheme, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "pages"}}))}
		if err := r.edit(&release); err != nil {
			return apply.Release{}, err
		}
		return release, nil
	}
	must(t, r.Client.Create(t.Context(), r.site))
	return r
}

// settle returns the Ready condition after a few steps, or nil if the Site has gone.
func (r *siteRig) settle() *metav1.Condition {
	key := client.ObjectKeyFromObject(r.site)
	for range 5 {
		result, _ := r.Reconcile(r.t.Context(), ctrl.Request{NamespacedName: key})
		r.cluster.Advance(result.RequeueAfter)
	}
	err := r.Client.Get(r.t.Context(), key, r.site)
	if apierrors.IsNotFound(err) {
		return nil
	}
	must(r.t, err)
	return meta.FindStatusCondition(r.site.Status.Conditions, apply.ConditionReady)
}

func TestAResourceThatCannotBeRenderedSaysSoAndCanBeDeleted(t *testing.T) {
	r := newSiteRig(t, func(*apply.Release) error { return nil })
	if ready := r.settle(); ready.Status != metav1.ConditionTrue || !metav1.IsControlledBy(r.cluster.Object(sitePages), r.site) {
		t.Fatalf("Ready is %+v with %v", ready, r.cluster.Object(sitePages))
	}
	r.edit = func(*apply.Release) error { return errors.New("no such theme") }
	if ready := r.settle(); ready.Status != metav1.ConditionFalse || !strings.Contains(ready.Message, "no such theme") {
		t.Errorf("Ready is %+v", ready)
	}
	must(t, r.Client.Delete(t.Context(), r.site))
	if ready := r.settle(); ready != nil || r.cluster.Object(sitePages) != nil {
		t.Errorf("Ready is %+v with %v", ready, r.cluster.Object(sitePages))
	}
}

func TestAFailedDeleteHookHoldsTheResourceUntilItIsAskedAgain(t *testing.T) {
	request, answer := "", errors.New("the queue is not empty")
	r := newSiteRig(t, func(release *apply.Release) error {
		drain := func(context.Context, hooks.FuncCall) error { return answer }
		release.RequestID, release.Funcs = request, []hooks.Func{{Name: "drain", Events: []hooks.HookEvent{hooks.PreDelete}, Run: drain}}
		return nil
	})
	r.settle()
	must(t, r.Client.Delete(t.Context(), r.site))
	if ready := r.settle(); ready == nil || !strings.Contains(ready.Message, answer.Error()) || r.cluster.Object(sitePages) == nil {
		t.Fatalf("Ready is %+v with %v", ready, r.cluster.Object(sitePages))
	}
	request, answer = "again", nil
	if ready := r.settle(); ready != nil {
		t.Errorf("Ready is %+v", ready)
	}
}

func TestAResourceDoesNotHoldItsNamespace(t *testing.T) {
	r := newSiteRig(t, func(release *apply.Release) error {
		release.Objects = append(release.Objects, hooks.AsHook(release.Objects[0], hooks.HookOptions{Events: []hooks.HookEvent{hooks.PreDelete}}))
		release.Objects[1].SetName("farewell")
		return nil
	})
	r.settle()
	must(t, r.Client.Delete(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}))
	if ready := r.settle(); ready != nil {
		t.Errorf("Ready is %+v", ready)
	}
}

func TestASettledResourceIsNotWritten(t *testing.T) {
	r := newSiteRig(t, func(*apply.Release) error { return nil })
	r.settle()
	version := r.site.ResourceVersion
	if r.settle(); r.site.ResourceVersion != version || !slices.Contains(r.site.Finalizers, ctrlclient.Finalizer) {
		t.Errorf("the Site went from version %s to %+v", version, r.site)
	}
}

func TestAnIncompleteReconcilerIsAnError(t *testing.T) {
	var empty ctrlclient.Reconciler[*Site]
	if _, err := empty.Reconcile(t.Context(), ctrl.Request{}); err == nil || !strings.Contains(err.Error(), "a Release and a Status") {
		t.Errorf("got %v", err)
	}
}

// pageForPatches is a client whose patches meet a gateway's 404.
type pageForPatches struct{ client.Client }

func (pageForPatches) Patch(context.Context, client.Object, client.Patch, ...client.PatchOption) error {
	return apierrors.NewGenericServerResponse(http.StatusNotFound, "patch", schema.GroupResource{}, "", "<html></html>", 0, true)
}

func TestAGatewaysPageDoesNotLeaveTheFinalizerBehind(t *testing.T) {
	r := newSiteRig(t, func(*apply.Release) error { return nil })
	r.settle()
	must(t, r.Client.Delete(t.Context(), r.site))
	r.Client = pageForPatches{r.Client}
	for range 5 {
		result, err := r.Reconcile(t.Context(), ctrl.Request{NamespacedName: client.ObjectKeyFromObject(r.site)})
		if err == nil && result.IsZero() {
			t.Fatal("the resource still has its finalizer, and will not be reconciled again")
		}
		r.cluster.Advance(result.RequeueAfter)
	}
}

func TestNilIsAnError(t *testing.T) {
	r := newSiteRig(t, func(*apply.Release) error { return nil })
	r.Status = func(*Site) *ctrlclient.Status { return nil }
	if _, err := r.Reconcile(t.Context(), ctrl.Request{NamespacedName: client.ObjectKeyFromObject(r.site)}); err == nil || !strings.Contains(err.Error(), "returned nil") {
		t.Errorf("with a nil Status: got %v", err)
	}
	_, err := apply.New(ctrlclient.FromClient(nil), apply.Options{}).Status(t.Context(), apply.Release{Name: "site", Namespace: "shop"})
	if err == nil || !strings.Contains(err.Error(), "no client") {
		t.Errorf("with a nil client: got %v", err)
	}
}
