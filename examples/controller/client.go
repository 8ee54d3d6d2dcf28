package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/hooks"
)

// tenantClient wires an uncached controller-runtime client to Keelson. A host
// with no reason to use its own client takes package apply/kube instead.
type tenantClient struct {
	objects     client.WithWatch
	pods        corev1client.PodsGetter
	forgetKinds func()
}

var _ interface {
	apply.Client
	hooks.Lister
	hooks.Watcher
	hooks.LogReader
} = (*tenantClient)(nil)

func (c *tenantClient) Get(ctx context.Context, ref hooks.Ref, _ hooks.GetOptions) (*unstructured.Unstructured, error) {
	obj := stub(ref)
	return c.answer(obj, c.objects.Get(ctx, client.ObjectKeyFromObject(obj), obj))
}

func (c *tenantClient) Create(ctx context.Context, obj *unstructured.Unstructured, opts hooks.CreateOptions) (*unstructured.Unstructured, error) {
	stored := obj.DeepCopy() // the client writes its answer into its argument
	return c.answer(stored, c.objects.Create(ctx, stored, client.FieldOwner(opts.FieldManager), client.FieldValidation(metav1.FieldValidationStrict)))
}

func (c *tenantClient) Apply(ctx context.Context, obj *unstructured.Unstructured, opts hooks.ApplyOptions) (*unstructured.Unstructured, error) {
	body, err := json.Marshal(obj.Object)
	if err != nil {
		return nil, err
	}
	options := &client.PatchOptions{FieldManager: opts.FieldManager, Force: &opts.Force}
	if opts.DryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	stored := stub(hooks.RefOf(obj))
	return c.answer(stored, c.objects.Patch(ctx, stored, client.RawPatch(types.ApplyPatchType, body), options))
}

func (c *tenantClient) Patch(ctx context.Context, ref hooks.Ref, patch []byte, opts hooks.PatchOptions) (*unstructured.Unstructured, error) {
	stored := stub(ref)
	return c.answer(stored, c.objects.Patch(ctx, stored, client.RawPatch(types.MergePatchType, patch), client.FieldOwner(opts.FieldManager)))
}

func (c *tenantClient) Delete(ctx context.Context, ref hooks.Ref, opts hooks.DeleteOptions) error {
	return c.checkServed(c.objects.Delete(ctx, stub(ref), &client.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: optional(opts.UID), ResourceVersion: optional(opts.ResourceVersion)},
		PropagationPolicy: optional(opts.Propagation),
	}))
}

func (c *tenantClient) Map(_ context.Context, gvk schema.GroupVersionKind) (*meta.RESTMapping, error) {
	return c.objects.RESTMapper().RESTMapping(gvk.GroupKind(), gvk.Version)
}

func (c *tenantClient) List(ctx context.Context, opts hooks.ListOptions) ([]*unstructured.Unstructured, error) {
	list := emptyList(opts.APIVersion, opts.Kind)
	selection := &metav1.ListOptions{LabelSelector: opts.LabelSelector, FieldSelector: opts.FieldSelector}
	if err := c.objects.List(ctx, list, &client.ListOptions{Namespace: opts.Namespace, Raw: selection}); err != nil {
		return nil, c.checkServed(err)
	}
	items := make([]*unstructured.Unstructured, len(list.Items))
	for i := range list.Items {
		items[i] = &list.Items[i]
	}
	return items, nil
}

// Watch serves the engine's blocking calls. Steps never watch.
func (c *tenantClient) Watch(ctx context.Context, opts hooks.WatchOptions) (watch.Interface, error) {
	// With no version, the server first waits for its cache to catch up, which on a quiet kind can time out.
	selection := &metav1.ListOptions{LabelSelector: opts.LabelSelector, FieldSelector: opts.FieldSelector, ResourceVersion: "0"}
	changes, err := c.objects.Watch(ctx, emptyList(opts.APIVersion, opts.Kind), &client.ListOptions{Namespace: opts.Namespace, Raw: selection})
	return changes, c.checkServed(err)
}

func (c *tenantClient) Logs(ctx context.Context, pod hooks.Ref, opts hooks.LogOptions) (string, error) {
	options := &corev1.PodLogOptions{Container: opts.Container, TailLines: optional(opts.TailLines), LimitBytes: optional(opts.LimitBytes)}
	result := c.pods.Pods(pod.Namespace).GetLogs(pod.Name, options).Do(ctx)
	text, _ := result.Raw() // Error gives the same failure, with the server's own words
	return string(text), result.Error()
}

func (c *tenantClient) answer(obj *unstructured.Unstructured, err error) (*unstructured.Unstructured, error) {
	if err != nil {
		return nil, c.checkServed(err)
	}
	return obj, nil
}

// checkServed keeps a version that was retired since discovery from passing for
// a missing object, which a prune would take as done. The next step looks again.
func (c *tenantClient) checkServed(err error) error {
	var refusal apierrors.APIStatus
	if !apierrors.IsNotFound(err) || meta.IsNoMatchError(err) || !errors.As(err, &refusal) {
		return err
	}
	if details := refusal.Status().Details; details != nil && details.Name != "" && !apierrors.IsUnexpectedServerError(err) {
		return err
	}
	c.forgetKinds()
	return apierrors.NewServiceUnavailable(fmt.Sprintf("discovery was out of date: %v", err))
}

func stub(ref hooks.Ref) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(ref.GroupVersionKind())
	obj.SetNamespace(ref.Namespace)
	obj.SetName(ref.Name)
	return obj
}

func emptyList(apiVersion, kind string) *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(schema.FromAPIVersionAndKind(apiVersion, kind+"List"))
	return list
}

// optional returns nil for the zero value.
func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
