package kube

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/cluster"
)

const (
	// A kind that nobody has asked for in this long is not watched again.
	unusedAfter = 2 * time.Hour
	// A watch has delivered the objects that exist once it has lasted this long.
	settledAfter = 5 * time.Second
)

// mirror holds what one watch has delivered. Unlike an informer it never lists, and
// it says nothing while its watch is down. An engine takes a missing copy for doubt, not
// for a missing object, so the mirror need not know when it is complete.
type mirror struct {
	watcher   hooks.Watcher
	selection hooks.WatchOptions
	opts      CacheOptions
	// told is each object as OnChange last heard of it. It outlasts a watch, and only run uses it.
	told map[types.NamespacedName]toldVersion

	mu sync.Mutex
	// objects is nil while there is no watch.
	objects map[types.NamespacedName]*unstructured.Unstructured
	askedAt time.Time
}

type toldVersion struct {
	release types.NamespacedName
	version string
}

func newMirror(watcher hooks.Watcher, selection hooks.WatchOptions, opts CacheOptions) *mirror {
	return &mirror{watcher: watcher, selection: selection, opts: opts, told: map[types.NamespacedName]toldVersion{}, askedAt: time.Now()}
}

func (m *mirror) peek(name types.NamespacedName) (_ *unstructured.Unstructured, watched bool) {
	m.mu.Lock()
	obj, watched := m.objects[name], m.objects != nil
	m.askedAt = time.Now()
	m.mu.Unlock()
	return obj.DeepCopy(), watched
}

// run starts one watch after another, until ctx ends or the mirror is no longer used.
func (m *mirror) run(ctx context.Context) {
	backoff := cluster.Backoff{MinDelay: 200 * time.Millisecond, MaxDelay: 5 * time.Minute}
	for failures := 0; m.isUsed(); failures++ {
		started := time.Now()
		if changes, err := m.watcher.Watch(ctx, m.selection); err == nil {
			if m.follow(changes); time.Since(started) > settledAfter {
				failures = 0
			}
		} else if ctx.Err() == nil {
			m.opts.Logger.WarnContext(ctx, "cannot watch a kind, so steps read it from the server", "kind", m.selection.Kind, "error", err)
		}
		select {
		case <-time.After(backoff.Delay(failures+1, 0)):
		case <-ctx.Done():
			return
		}
	}
}

func (m *mirror) isUsed() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return time.Since(m.askedAt) < unusedAfter
}

func (m *mirror) follow(changes watch.Interface) {
	defer changes.Stop()
	m.reset(map[types.NamespacedName]*unstructured.Unstructured{})
	defer m.reset(nil)
	for settled := time.After(settledAfter); ; {
		select {
		case event, open := <-changes.ResultChan():
			obj, isObject := event.Object.(*unstructured.Unstructured)
			if !open || !isObject {
				return
			}
			m.take(obj, event.Type == watch.Deleted)
		case <-settled:
			m.tellOfMissing()
		}
	}
}

func (m *mirror) reset(objects map[types.NamespacedName]*unstructured.Unstructured) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.objects = objects
}

func (m *mirror) take(obj *unstructured.Unstructured, isGone bool) {
	name := types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}
	m.mu.Lock()
	if m.objects[name] = obj; isGone {
		delete(m.objects, name)
	}
	m.mu.Unlock()

	release, _ := hooks.OwnerOf(obj)
	before, now := m.told[name], toldVersion{release, obj.GetResourceVersion()}
	if m.told[name] = now; isGone {
		delete(m.told, name)
	}
	if before.release != release {
		m.tell(before.release)
	}
	if before != now || isGone {
		m.tell(release)
	}
}

// tellOfMissing reports the objects that were deleted between two watches, for which there is no event.
func (m *mirror) tellOfMissing() {
	for name, last := range m.told {
		// Only this goroutine writes objects, so it may read them without the lock.
		if m.objects[name] == nil {
			delete(m.told, name)
			m.tell(last.release)
		}
	}
}

// tell calls OnChange, unless this mirror watches release records. Steps save those,
// so a host that took a step whenever one changed would never come to rest.
func (m *mirror) tell(release types.NamespacedName) {
	if release.Name != "" && m.selection.LabelSelector == hooks.ReleaseLabel {
		m.opts.OnChange(release)
	}
}
