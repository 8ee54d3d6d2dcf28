package ctrlclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/hooks"
)

// Finalizer holds a [Reconciler]'s resource until its release has been deleted.
const Finalizer = "keelson.dev/release"

// Status is the part of a resource's status that a [Reconciler] keeps. Embed it inline, or use it as it is.
type Status struct {
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions are Ready, Reconciling and Stalled.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// DeepCopyInto is for generated code.
func (s *Status) DeepCopyInto(out *Status) {
	*out = Status{s.ObservedGeneration, slices.Clone(s.Conditions)}
}

// Reconciler keeps one release for each resource of the type T, which is a pointer such as *Shop.
// It adds a finalizer, takes one step at a time, keeps the resource's conditions, and deletes
// the release with the resource.
type Reconciler[T client.Object] struct {
	// Release returns the release that a resource asks for. Its Name and Namespace default to
	// the resource's. Its OwnerRef defaults to the resource, unless that is in another namespace
	// than the release. It is called before each step, those of a delete included.
	Release func(context.Context, T) (apply.Release, error)
	// Status returns a pointer to the [Status] inside the given resource, for the reconciler to fill in.
	Status func(T) *Status
	// Interval is how often a resource is reconciled when no event asks for it; 10 minutes by default.
	Interval time.Duration
	// Watch limits what is watched and cached.
	Watch InformerOptions

	// Client, Engine and Source are set by [Reconciler.SetupWithManager]. A test that calls Reconcile itself sets the first two.
	Client client.Client
	Engine *apply.Engine
	Source *Source
}

// SetupWithManager makes the engine from opts, and adds a controller for T to the manager.
// Unless opts has a Cache, the engine reads from the informers that wake the controller.
func (r *Reconciler[T]) SetupWithManager(mgr manager.Manager, opts apply.Options) error {
	resource, err := r.newResource()
	if err != nil {
		return err
	}
	informers, err := NewInformers(mgr, r.Watch)
	if err != nil {
		return err
	}
	if r.Source, err = NewSource(informers, SourceOptions{Health: opts.Health}); err != nil {
		return err
	}
	if opts.Cache == nil {
		opts.Cache = informers
	}
	r.Client, r.Engine = mgr.GetClient(), apply.New(informers.Client(), opts)
	return builder.ControllerManagedBy(mgr).For(resource).WatchesRawSource(r.Source).Complete(r)
}

func (r *Reconciler[T]) newResource() (resource T, _ error) {
	if kind := reflect.TypeFor[T](); kind.Kind() == reflect.Pointer && r.Release != nil && r.Status != nil {
		return reflect.New(kind.Elem()).Interface().(T), nil
	}
	return resource, errors.New("a ctrlclient.Reconciler needs a pointer type, a Release and a Status")
}

// Reconcile takes one step. It never waits for a hook or a rollout.
func (r *Reconciler[T]) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	resource, err := r.newResource()
	if err != nil || isNil(r.Client) || r.Engine == nil {
		return reconcile.Result{}, cmp.Or(err, errors.New("a ctrlclient.Reconciler needs a Client and an Engine; call SetupWithManager"))
	}
	if err := r.Client.Get(ctx, req.NamespacedName, resource); isGone(err) {
		return reconcile.Result{}, r.Source.Forget(ctx, req)
	} else if err != nil {
		return reconcile.Result{}, err
	}
	isGoing := resource.GetDeletionTimestamp() != nil
	if isGoing && !controllerutil.ContainsFinalizer(resource, Finalizer) {
		return reconcile.Result{}, nil
	}
	if err := r.editFinalizers(ctx, resource, controllerutil.AddFinalizer); err != nil {
		return reconcile.Result{}, err
	}

	report, next, err := r.step(ctx, req, resource, isGoing)
	isDeleted, isStuck := err == nil && report.Outcome == hooks.Succeeded, err != nil || report.Failure != nil && report.Outcome != ""
	if isGoing && (isDeleted || isStuck && r.givesUp(ctx, resource, report, err)) {
		return reconcile.Result{}, unlessGone(r.editFinalizers(ctx, resource, controllerutil.RemoveFinalizer))
	}
	if err = errors.Join(err, r.showStatus(ctx, resource, report, err)); err != nil {
		return reconcile.Result{}, err
	}
	if next == 0 && report.Outcome == hooks.Succeeded && !report.UpToDate {
		// A run does not look back, so something may have drifted behind it.
		next = time.Second
	}
	// The jitter spreads out the resources that a restart has brought into step.
	return reconcile.Result{RequeueAfter: cmp.Or(next, wait.Jitter(cmp.Or(r.Interval, 10*time.Minute), 0.1))}, nil
}

func (r *Reconciler[T]) step(ctx context.Context, req reconcile.Request, resource T, isGoing bool) (apply.Report, time.Duration, error) {
	gvk, err := r.Client.GroupVersionKindFor(resource)
	if err != nil {
		return apply.Report{}, 0, err
	}
	release, err := r.Release(ctx, resource)
	// A delete works from the record, so a resource that can no longer be rendered is not stuck.
	if err != nil && (!isGoing || resource.GetNamespace() == "" && release.Namespace == "") {
		return apply.Report{}, 0, fmt.Errorf("making the release: %w", err)
	}
	release.Name, release.Namespace = cmp.Or(release.Name, resource.GetName()), cmp.Or(release.Namespace, resource.GetNamespace())
	if namespace := resource.GetNamespace(); release.OwnerRef == (apply.OwnerRef{}) && (namespace == "" || namespace == release.Namespace) {
		ref := hooks.Ref{APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind, Namespace: namespace, Name: resource.GetName()}
		release.OwnerRef = apply.OwnerRef{Ref: ref, UID: resource.GetUID()}
	}
	if err := r.Source.Track(ctx, req, release); err != nil {
		// Without a watch, drift is still found at the interval.
		log.FromContext(ctx).Error(err, "watching the release's objects")
	}
	if isGoing {
		return r.Engine.StepDelete(ctx, release)
	}
	return r.Engine.StepSync(ctx, release)
}

// givesUp on a delete that could only hold up the resource's namespace: one
// that is being deleted takes no new hook, and loses the record at any moment.
func (r *Reconciler[T]) givesUp(ctx context.Context, resource T, report apply.Report, stepErr error) bool {
	var refusal *hooks.Diagnosis
	if resource.GetNamespace() == "" || stepErr != nil && !apierrors.IsForbidden(stepErr) && !errors.As(stepErr, &refusal) {
		return false
	}
	// A typed read would start an informer, which takes more rights.
	namespace := objectOf(schema.GroupVersionKind{Version: "v1", Kind: "Namespace"})
	if r.Client.Get(ctx, client.ObjectKey{Name: resource.GetNamespace()}, namespace) != nil || namespace.GetDeletionTimestamp() == nil {
		return false
	}
	log.FromContext(ctx).Error(stepErr, "giving up on the release, since its namespace is being deleted", "failure", fmt.Sprint(report.Failure))
	return true
}

func (r *Reconciler[T]) showStatus(ctx context.Context, resource T, report apply.Report, stepErr error) error {
	before, status := resource.DeepCopyObject().(T), r.Status(resource)
	if status == nil {
		return errors.New("the Status function of the ctrlclient.Reconciler returned nil")
	}
	status.ObservedGeneration = resource.GetGeneration()
	if report.SetConditions(&status.Conditions, status.ObservedGeneration, stepErr); equality.Semantic.DeepEqual(r.Status(before), status) {
		return nil
	}
	return unlessGone(r.Client.Status().Patch(ctx, resource, client.MergeFrom(before)))
}

func (r *Reconciler[T]) editFinalizers(ctx context.Context, resource T, edit func(client.Object, string) bool) error {
	before := resource.DeepCopyObject().(T)
	if !edit(resource, Finalizer) {
		return nil
	}
	return r.Client.Patch(ctx, resource, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// isGone does not believe a gateway's 404, after which nothing would reconcile the resource again.
func isGone(err error) bool {
	return apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err)
}

func unlessGone(err error) error {
	if isGone(err) {
		return nil
	}
	return err
}
