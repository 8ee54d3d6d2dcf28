package kube

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/hooks"
)

// CacheOptions configure a [Cache]. The zero value watches every kind that is asked for, in all namespaces.
type CacheOptions struct {
	// Kinds, unless nil, are the only kinds that are watched. Records are Secrets.
	Kinds []schema.GroupKind
	// Namespaces, unless empty, are the only ones in which namespaced kinds are watched.
	Namespaces []string
	// OnChange is told the release of an object that has appeared, changed or gone, once
	// the cache shows that. It is called from several goroutines, and must not block.
	OnChange func(release types.NamespacedName)
	// Logger is told of each watch that cannot be started. By default nothing is logged.
	Logger *slog.Logger
}

// Cache is the Cache of package apply, for a host without controller-runtime. It
// holds only objects that carry one of Keelson's labels, and needs the verb watch on
// their kinds. A kind is watched from when it is first asked for, until it has not been
// for two hours. One that cannot be watched is left to the server. It is safe for concurrent use.
type Cache struct {
	client  *Client
	opts    CacheOptions
	running context.Context

	mu      sync.Mutex
	mirrors map[hooks.WatchOptions]*mirror
}

// NewCache returns a cache that watches with the rights of client, until ctx ends. It makes no request.
func NewCache(ctx context.Context, client *Client, opts CacheOptions) (*Cache, error) {
	if client == nil {
		return nil, errors.New("make a cache: the client is nil")
	}
	opts.Kinds, opts.Namespaces = slices.Clone(opts.Kinds), slices.Clone(opts.Namespaces)
	if opts.OnChange == nil {
		opts.OnChange = func(types.NamespacedName) {}
	}
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}
	return &Cache{client: client, opts: opts, running: ctx, mirrors: map[hooks.WatchOptions]*mirror{}}, nil
}

// Peek returns a copy of the object, if the cache has one, and whether its kind is being watched. It never waits.
func (c *Cache) Peek(_ context.Context, ref hooks.Ref, label string) (obj *unstructured.Unstructured, watched bool) {
	if c == nil || c.client == nil {
		return nil, false
	}
	selection := hooks.WatchOptions{APIVersion: ref.APIVersion, Kind: ref.Kind, LabelSelector: label}
	if len(c.opts.Namespaces) > 0 {
		selection.Namespace = ref.Namespace
	}
	isKindAllowed := c.opts.Kinds == nil || slices.Contains(c.opts.Kinds, ref.GroupVersionKind().GroupKind())
	isPlaceAllowed := selection.Namespace == "" || slices.Contains(c.opts.Namespaces, selection.Namespace)
	if !isKindAllowed || !isPlaceAllowed || c.running.Err() != nil {
		return nil, false
	}
	return c.mirrorOf(selection).peek(types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name})
}

// SharesRights reports whether client acts as the same user as the cache's own.
func (c *Cache) SharesRights(client hooks.Getter) bool {
	other, _ := client.(*Client)
	return c != nil && c.client != nil && other != nil && other.Identity(c.running) == c.client.Identity(c.running)
}

func (c *Cache) mirrorOf(selection hooks.WatchOptions) *mirror {
	c.mu.Lock()
	defer c.mu.Unlock()
	if running := c.mirrors[selection]; running != nil {
		return running
	}
	m := newMirror(c.client, selection, c.opts)
	c.mirrors[selection] = m
	go func() {
		m.run(c.running)
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.mirrors, selection)
	}()
	return m
}
