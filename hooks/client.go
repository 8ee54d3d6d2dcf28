package hooks

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// Getter reads one object.
//
// These rules hold for every client interface in this package. Methods are
// called from several goroutines at once. They never modify their arguments,
// and what they return belongs to the caller. Errors from the API server keep
// their type, so that apierrors can classify them. A kind that the server
// says it does not serve gives an error for which meta.IsNoMatchError holds;
// a failure to find out gives any other error. The namespace of a
// cluster-scoped object is ignored.
type Getter interface {
	// Get reads from the API server, not from a cache, and keeps
	// managedFields. A missing object gives a NotFound error.
	Get(ctx context.Context, ref Ref, opts GetOptions) (*unstructured.Unstructured, error)
}

// GetOptions has no fields yet.
type GetOptions struct{}

// Applier writes objects. Each method makes one request and returns the
// object as the server stored it. The rules of [Getter] apply.
type Applier interface {
	// Create gives an AlreadyExists error if the name is taken, even by an
	// object that is being deleted.
	Create(ctx context.Context, obj *unstructured.Unstructured, opts CreateOptions) (*unstructured.Unstructured, error)

	// Apply is a server-side apply. It must send metadata.uid and
	// metadata.resourceVersion as they are: they are the write's preconditions.
	Apply(ctx context.Context, obj *unstructured.Unstructured, opts ApplyOptions) (*unstructured.Unstructured, error)

	// Patch sends a JSON merge patch (RFC 7386) unchanged. The patch carries
	// metadata.uid, so the server answers NotFound if the object is gone and
	// Invalid if another has taken its name.
	Patch(ctx context.Context, ref Ref, patch []byte, opts PatchOptions) (*unstructured.Unstructured, error)
}

// CreateOptions are the options of [Applier.Create].
type CreateOptions struct {
	FieldManager string
}

// ApplyOptions are the options of [Applier.Apply].
type ApplyOptions struct {
	FieldManager string
	// Force takes over fields that other managers own.
	Force bool
	// DryRun returns the result without storing it.
	DryRun bool
}

// PatchOptions are the options of [Applier.Patch].
type PatchOptions struct {
	FieldManager string
}

// Deleter deletes objects. The rules of [Getter] apply.
type Deleter interface {
	// Delete returns once the server has accepted the request, which may be
	// long before the object is gone. A missing object gives a NotFound error,
	// and a failed precondition a Conflict. It must send every option: a Job
	// deleted with no propagation policy leaves its pods running.
	Delete(ctx context.Context, ref Ref, opts DeleteOptions) error
}

// DeleteOptions are the options of [Deleter.Delete].
type DeleteOptions struct {
	// UID and ResourceVersion are preconditions, each sent unless empty.
	UID             types.UID
	ResourceVersion string
	// Propagation is sent unless empty.
	Propagation metav1.DeletionPropagation
}

// Lister is an optional interface of a [Getter]. It lets the machine explain
// a stuck pod, wait for an old run's pods and find the volumes that a delete
// would take along. Without it those checks are reported as not made.
type Lister interface {
	// List reads from the API server, not from a cache, and returns every page.
	List(ctx context.Context, opts ListOptions) ([]*unstructured.Unstructured, error)
}

// ListOptions select objects of one kind.
type ListOptions struct {
	APIVersion string
	Kind       string
	// Namespace is empty for all namespaces.
	Namespace     string
	LabelSelector string
	FieldSelector string
	// MetadataOnly says that the caller reads nothing but metadata, so the
	// rest may be left out.
	MetadataOnly bool
}

// Watcher is an optional interface of a [Getter]. With it, [Machine.Run]
// wakes as soon as an awaited object changes; without it, Run polls.
type Watcher interface {
	// Watch first delivers each existing object as Added, then every change,
	// as *unstructured.Unstructured. It may end at any time.
	Watch(ctx context.Context, opts WatchOptions) (watch.Interface, error)
}

// WatchOptions select objects of one kind.
type WatchOptions struct {
	APIVersion string
	Kind       string
	// Namespace is empty for all namespaces.
	Namespace     string
	LabelSelector string
	FieldSelector string
}

// LogReader is an optional interface of a [Getter]. It lets the machine
// report what a hook printed.
type LogReader interface {
	// Logs returns what one container of pod has printed so far.
	Logs(ctx context.Context, pod Ref, opts LogOptions) (string, error)
}

// LogOptions are the options of [LogReader.Logs].
type LogOptions struct {
	Container string
	// TailLines and LimitBytes bound the answer, each unless zero.
	TailLines  int64
	LimitBytes int64
}

// Mapper is an optional interface of a [Getter]. Map returns a kind's resource and scope, and
// for an empty version its preferred one. A kind that the server does not serve gives an
// error for which meta.IsNoMatchError holds.
//
// The machine uses it to read a dependency outside the plan, whose reference has no version.
// Without a Mapper, it assumes v1 for a built-in kind, and reads the CRD of a custom one.
type Mapper interface {
	Map(ctx context.Context, gvk schema.GroupVersionKind) (*meta.RESTMapping, error)
}
