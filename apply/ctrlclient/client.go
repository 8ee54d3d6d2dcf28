package ctrlclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/kube"
	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
)

// FromManager returns a client with the manager's credentials and every optional
// interface, logs and schemas included. It makes no request.
//
// It does not go through the manager's client, which cannot read logs, and whose
// mapper never unlearns a version that the server has stopped serving.
func FromManager(mgr cluster.Cluster) (*kube.Client, error) {
	if isNil(mgr) {
		return nil, errors.New("make a cluster client: the manager is nil")
	}
	return kube.New(mgr.GetConfig())
}

// FromClient sends Keelson's calls through c, with whatever wraps or intercepts
// it. c must not read unstructured objects from a cache; by default none does.
//
// The result is also a [hooks.Lister] and a [diff.DryRunner], and a
// [hooks.Watcher] if c is a [client.WithWatch]. It reads no logs or schemas.
// If c is nil, so is the result, and an engine that is given it says so.
func FromClient(c client.Client) apply.Client {
	if isNil(c) {
		return nil
	}
	if watcher, ok := c.(client.WithWatch); ok {
		return watchingAdapter{adapter{c}, watcher}
	}
	return adapter{c}
}

// isNil also reports a nil pointer in an interface, as a constructor that failed may leave.
func isNil[Interface any](value Interface) bool {
	held := reflect.ValueOf(value)
	return !held.IsValid() || held.Kind() == reflect.Pointer && held.IsNil()
}

type adapter struct{ client client.Client }

type watchingAdapter struct {
	adapter
	watcher client.WithWatch
}

var _ interface {
	hooks.Lister
	hooks.Watcher
	diff.DryRunner
} = watchingAdapter{}

func (a adapter) Get(ctx context.Context, ref hooks.Ref, _ hooks.GetOptions) (*unstructured.Unstructured, error) {
	obj := stub(ref)
	return unlessFailed(obj, a.call(ctx, ref, func() error {
		return a.client.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, obj)
	}))
}

func (a adapter) Create(
	ctx context.Context, obj *unstructured.Unstructured, opts hooks.CreateOptions,
) (*unstructured.Unstructured, error) {
	body, err := encode(obj)
	if err != nil {
		return nil, err
	}
	// The client writes its answer into its argument. DeepCopy would panic on a value such as an int.
	stored := &unstructured.Unstructured{}
	if err := stored.UnmarshalJSON(body); err != nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("%s cannot be sent: it needs an apiVersion and a kind", hooks.RefOf(obj)))
	}
	return unlessFailed(stored, a.call(ctx, hooks.RefOf(obj), func() error {
		return a.client.Create(ctx, stored, client.FieldOwner(opts.FieldManager), client.FieldValidation(metav1.FieldValidationStrict))
	}))
}

func (a adapter) Apply(ctx context.Context, obj *unstructured.Unstructured, opts hooks.ApplyOptions) (*unstructured.Unstructured, error) {
	body, err := encode(obj)
	if err != nil {
		return nil, err
	}
	options := &client.PatchOptions{FieldManager: opts.FieldManager, Force: &opts.Force}
	if opts.DryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	return a.patch(ctx, hooks.RefOf(obj), client.RawPatch(types.ApplyPatchType, body), options)
}

func (a adapter) DryRun(ctx context.Context, obj *unstructured.Unstructured, opts diff.DryRunOptions) (*unstructured.Unstructured, error) {
	return a.Apply(ctx, obj, hooks.ApplyOptions{FieldManager: opts.FieldManager, Force: true, DryRun: true})
}

func (a adapter) Patch(ctx context.Context, ref hooks.Ref, patch []byte, opts hooks.PatchOptions) (*unstructured.Unstructured, error) {
	return a.patch(ctx, ref, client.RawPatch(types.MergePatchType, patch), client.FieldOwner(opts.FieldManager))
}

func (a adapter) patch(ctx context.Context, ref hooks.Ref, p client.Patch, opt client.PatchOption) (*unstructured.Unstructured, error) {
	stored := stub(ref)
	return unlessFailed(stored, a.call(ctx, ref, func() error { return a.client.Patch(ctx, stored, p, opt) }))
}

func (a adapter) Delete(ctx context.Context, ref hooks.Ref, opts hooks.DeleteOptions) error {
	return a.call(ctx, ref, func() error {
		return a.client.Delete(ctx, stub(ref), &client.DeleteOptions{
			Preconditions:     &metav1.Preconditions{UID: unlessEmpty(opts.UID), ResourceVersion: unlessEmpty(opts.ResourceVersion)},
			PropagationPolicy: unlessEmpty(opts.Propagation),
		})
	})
}

func (a adapter) Map(ctx context.Context, gvk schema.GroupVersionKind) (*meta.RESTMapping, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	mapping, err := a.client.RESTMapper().RESTMapping(gvk.GroupKind(), gvk.Version)
	if meta.IsNoMatchError(err) {
		// A mapper's first answer takes a group that is down for one that is not served. Its second asks that group.
		return a.client.RESTMapper().RESTMapping(gvk.GroupKind(), gvk.Version)
	}
	return mapping, err
}

func (a adapter) List(ctx context.Context, opts hooks.ListOptions) ([]*unstructured.Unstructured, error) {
	ref := hooks.Ref{APIVersion: opts.APIVersion, Kind: opts.Kind}
	list, selection := emptyList(ref), &metav1.ListOptions{LabelSelector: opts.LabelSelector, FieldSelector: opts.FieldSelector}
	// MetadataOnly is passed over, since a manager's client would answer such a list from its cache.
	err := a.call(ctx, ref, func() error {
		return a.client.List(ctx, list, &client.ListOptions{Namespace: opts.Namespace, Raw: selection})
	})
	if err != nil {
		return nil, err
	}
	items := make([]*unstructured.Unstructured, len(list.Items))
	for i := range list.Items {
		items[i] = &list.Items[i]
	}
	return items, nil
}

func (a watchingAdapter) Watch(ctx context.Context, opts hooks.WatchOptions) (changes watch.Interface, err error) {
	ref := hooks.Ref{APIVersion: opts.APIVersion, Kind: opts.Kind}
	// With no version, the server first waits for its cache to catch up, which on a quiet kind can time out.
	selection := &metav1.ListOptions{LabelSelector: opts.LabelSelector, FieldSelector: opts.FieldSelector, ResourceVersion: "0"}
	err = a.call(ctx, ref, func() (err error) {
		changes, err = a.watcher.Watch(ctx, emptyList(ref), &client.ListOptions{Namespace: opts.Namespace, Raw: selection})
		return err
	})
	return changes, err
}

// call makes one request. It keeps a version that was retired since discovery
// from passing for a missing object, which a prune would take as done.
func (a adapter) call(ctx context.Context, ref hooks.Ref, request func() error) error {
	if _, err := a.Map(ctx, ref.GroupVersionKind()); err != nil {
		return err
	}
	err := request()
	var refusal apierrors.APIStatus
	if !apierrors.IsNotFound(err) || !errors.As(err, &refusal) {
		return err
	}
	if details := refusal.Status().Details; details != nil && details.Name != "" && !apierrors.IsUnexpectedServerError(err) {
		return err
	}
	return apierrors.NewServiceUnavailable(fmt.Sprintf(
		"the server has no route for %s %s; if that version was retired, make a new client, or use ctrlclient.FromManager",
		ref.APIVersion, ref.Kind))
}

// troublesYAML matches the characters that JSON leaves as they are, and that the
// server, which reads an apply as YAML, refuses or changes.
var troublesYAML = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`) })

func encode(obj *unstructured.Unstructured) ([]byte, error) {
	if obj == nil {
		return nil, apierrors.NewBadRequest("the object is nil")
	}
	body, err := json.Marshal(obj.Object)
	if err != nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("%s cannot be sent: %v", hooks.RefOf(obj), err))
	}
	escape := func(char []byte) []byte { return fmt.Appendf(nil, `\u%04x`, []rune(string(char))[0]) }
	return troublesYAML().ReplaceAllFunc(body, escape), nil
}

func stub(ref hooks.Ref) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(ref.GroupVersionKind())
	obj.SetNamespace(ref.Namespace)
	obj.SetName(ref.Name)
	return obj
}

func unlessFailed(obj *unstructured.Unstructured, err error) (*unstructured.Unstructured, error) {
	if err != nil {
		return nil, err
	}
	return obj, nil
}

func emptyList(ref hooks.Ref) *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind+"List"))
	return list
}

func unlessEmpty[T ~string](value T) *T {
	if value == "" {
		return nil
	}
	return &value
}
