package ctrlclient

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/keelson-sdk/keelson/apply/kube"
	"github.com/keelson-sdk/keelson/hooks"
)

// InformerOptions limit what is watched, to match the manager's rights. The zero value sets no limit.
type InformerOptions struct {
	// Kinds, unless nil, are the only kinds that are watched. Set it if others
	// write the manifests, or to leave out Secrets.
	Kinds []schema.GroupKind
	// Namespaces, unless empty, are the only ones in which namespaced kinds are watched.
	Namespaces []string
}

// Informers hold the objects that carry [hooks.ReleaseLabel], whole, apart from the
// manager's own cache. A kind is watched while something uses it, which takes the
// verbs list and watch. Informers are safe for concurrent use, and may be shared.
//
// Give them to an engine as its Options.Cache, and its idle steps make no request.
type Informers struct {
	cache   cache.Cache
	kinds   []schema.GroupKind
	client  *kube.Client
	records *kube.Cache
	// inUse holds the cache.Informer of each kind that has users. Peek reads it without mu, which is held during discovery.
	inUse sync.Map

	mu    sync.Mutex
	users map[schema.GroupVersionKind]int
}

// NewInformers returns informers that start and stop with the manager.
func NewInformers(mgr manager.Manager, opts InformerOptions) (*Informers, error) {
	if isNil(mgr) {
		return nil, errors.New("make informers: the manager is nil")
	}
	marked, err := labels.Parse(hooks.ReleaseLabel)
	if err != nil {
		return nil, err
	}
	options := cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(),
		DefaultLabelSelector: marked, ReaderFailOnMissingInformer: true,
	}
	if len(opts.Namespaces) > 0 {
		options.DefaultNamespaces = map[string]cache.Config{}
	}
	for _, namespace := range opts.Namespaces {
		options.DefaultNamespaces[namespace] = cache.Config{}
	}
	objects, err := cache.New(mgr.GetConfig(), options)
	if err == nil {
		err = mgr.Add(objects)
	}
	if err != nil {
		return nil, fmt.Errorf("make informers: %w", err)
	}
	i := &Informers{cache: objects, kinds: slices.Clone(opts.Kinds), users: map[schema.GroupVersionKind]int{}}
	if i.client, err = FromManager(mgr); err == nil {
		i.records, err = newRecordCache(mgr, i.client, opts)
	}
	if err != nil {
		return nil, fmt.Errorf("make informers: %w", err)
	}
	return i, nil
}

func (i *Informers) allows(kind schema.GroupKind) bool {
	return i.kinds == nil || slices.Contains(i.kinds, kind)
}

// acquire returns the informer of a kind, which may not have synced yet. It runs until each acquire has had its release.
func (i *Informers) acquire(ctx context.Context, gvk schema.GroupVersionKind) (cache.Informer, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	informer, err := i.cache.GetInformer(ctx, objectOf(gvk), cache.BlockUntilSynced(false))
	if err == nil {
		i.users[gvk]++
		i.inUse.Store(gvk, informer)
	}
	return informer, err
}

func (i *Informers) release(ctx context.Context, gvk schema.GroupVersionKind) error {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.users[gvk]--; i.users[gvk] > 0 {
		return nil
	}
	delete(i.users, gvk)
	i.inUse.Delete(gvk)
	return i.cache.RemoveInformer(ctx, objectOf(gvk))
}

func objectOf(gvk schema.GroupVersionKind) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(gvk)
	return obj
}
