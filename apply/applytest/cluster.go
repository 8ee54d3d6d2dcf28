package applytest

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// Cluster is a Kubernetes cluster in memory, and the clock that it runs on.
// Make one with [New]. It is safe for concurrent use.
type Cluster struct {
	mu sync.Mutex

	objects      map[object.Key]*entry
	byUID        map[types.UID]*entry
	index        map[term]map[*entry]struct{}
	incarnations map[object.Key]int
	version      int64
	journal      journal
	customKinds  map[schema.GroupKind]*kind

	now    time.Time
	agenda agenda
	// blocked lists, for an object that does not exist, those that wait for it.
	blocked map[object.Key][]*entry

	collectorStalled bool
	uncollected      []*entry

	scripts   []*script
	faults    []*Fault
	calls     []Call
	watches   map[term]map[*subscription]struct{}
	observers []func(before, after *unstructured.Unstructured)
	// unobserved holds changes until the lock is released, so that observers may call back.
	unobserved []change
}

var (
	_ hooks.Getter    = (*Cluster)(nil)
	_ hooks.Applier   = (*Cluster)(nil)
	_ hooks.Deleter   = (*Cluster)(nil)
	_ hooks.Lister    = (*Cluster)(nil)
	_ hooks.Watcher   = (*Cluster)(nil)
	_ hooks.LogReader = (*Cluster)(nil)
	_ diff.DryRunner  = (*Cluster)(nil)
	_ hooks.Clock     = (*Cluster)(nil)
)

// New returns a cluster that holds the namespaces default and kube-system, and
// those named. Its clock starts at midnight UTC on 1 January 2030.
func New(namespaces ...string) *Cluster {
	c := &Cluster{
		objects:      map[object.Key]*entry{},
		byUID:        map[types.UID]*entry{},
		index:        map[term]map[*entry]struct{}{},
		incarnations: map[object.Key]int{},
		customKinds:  map[schema.GroupKind]*kind{},
		blocked:      map[object.Key][]*entry{},
		watches:      map[term]map[*subscription]struct{}{},
		now:          time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC),
		// As on a real server, no object ever has resourceVersion "1".
		version: 100,
	}
	for _, name := range append([]string{"default", "kube-system"}, namespaces...) {
		if c.objects[namespaceKey(name)] == nil {
			c.spawn(fields{"apiVersion": "v1", "kind": "Namespace", "metadata": fields{"name": name}})
		}
	}
	return c
}

// unlock releases the cluster and then tells observers what changed meanwhile.
func (c *Cluster) unlock() {
	changes, observers := c.unobserved, c.observers
	c.unobserved = nil
	c.mu.Unlock()
	for _, change := range changes {
		for _, observe := range observers {
			observe(export(change.before), export(change.after))
		}
	}
}

func (c *Cluster) timestamp() string { return c.now.Format(time.RFC3339) }

func namespaceKey(name string) object.Key { return object.Key{Kind: "Namespace", Name: name} }
