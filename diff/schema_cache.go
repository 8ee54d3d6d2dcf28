package diff

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/parallel"
	"github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// crdSet holds the CRDs that a caller gave. Each is read when first needed.
type crdSet struct {
	earlier *crdSet
	byKind  map[kschema.GroupKind]*givenCRD
}

type givenCRD struct {
	content map[string]any
	once    sync.Once
	kinds   []*schema.Kind
}

func newCRDSet(earlier *crdSet, objects []*unstructured.Unstructured) *crdSet {
	set := &crdSet{earlier: earlier, byKind: map[kschema.GroupKind]*givenCRD{}}
	for _, obj := range objects {
		if obj != nil && schema.IsCRD(obj.Object) {
			set.byKind[object.DefinedKind(obj)] = &givenCRD{content: obj.Object}
		}
	}
	return set
}

func (s *crdSet) find(gvk kschema.GroupVersionKind, cache *schemaCache) *schema.Kind {
	for ; s != nil; s = s.earlier {
		if crd := s.byKind[gvk.GroupKind()]; crd != nil {
			crd.once.Do(func() { crd.kinds = cache.fromCRD(crd.content) })
			return findKind(crd.kinds, gvk)
		}
	}
	return nil
}

func findKind(kinds []*schema.Kind, gvk kschema.GroupVersionKind) *schema.Kind {
	if at := slices.IndexFunc(kinds, func(kind *schema.Kind) bool { return kind.GroupVersionKind == gvk }); at >= 0 {
		return kinds[at]
	}
	return nil
}

// staleness is a reason to fetch a cached schema again.
type staleness int

const (
	current staleness = iota
	// checkSoon fetches again only after recheckInterval, so that a mismatch which
	// persists does not cause a request for every diff.
	checkSoon
	checkNow
)

const recheckInterval = 10 * time.Second

// schemaCache holds one entry for each custom kind or group version met.
type schemaCache struct {
	source  SchemaSource
	ttl     time.Duration
	now     func() time.Time
	flights parallel.Flights[kschema.GroupVersion, document]

	mu        sync.Mutex
	parsed    map[kschema.GroupKind]parsedCRD
	documents map[kschema.GroupVersion]document
	seen      map[kschema.GroupKind]revision
	// epochs count the changes to the CRDs of each group.
	epochs map[string]int64
}

type parsedCRD struct {
	digest digest
	kinds  []*schema.Kind
}

type document struct {
	kinds   []*schema.Kind
	fetched time.Time
	// outage is set if the request for it got no answer.
	outage error
}

type revision struct {
	uid        string
	generation int64
}

func newSchemaCache(source SchemaSource, ttl time.Duration, now func() time.Time) *schemaCache {
	return &schemaCache{
		source: source, ttl: ttl, now: now,
		parsed: map[kschema.GroupKind]parsedCRD{}, documents: map[kschema.GroupVersion]document{},
		seen: map[kschema.GroupKind]revision{}, epochs: map[string]int64{},
	}
}

// fromCRD parses a CRD, unless it is the one that was parsed last for its kind.
func (c *schemaCache) fromCRD(content map[string]any) []*schema.Kind {
	crd, _, err := tree.Plain(content)
	if err != nil {
		// A malformed CRD gives no schema. The diff of the CRD itself reports the error.
		return nil
	}
	kind, sum := object.DefinedKind(wrap(crd)), digestOf(map[string]any{"spec": crd["spec"]})
	c.mu.Lock()
	known := c.parsed[kind]
	c.mu.Unlock()
	if known.digest != sum {
		known = parsedCRD{sum, schema.FromCRD(crd)}
		c.mu.Lock()
		c.parsed[kind] = known
		c.mu.Unlock()
	}
	return known.kinds
}

// fromCluster returns the cluster's schema of a kind, or nil if it cannot be had.
// An outage is an error only if the schema is needed, because a guess might refuse a sound manifest.
func (c *schemaCache) fromCluster(
	ctx context.Context, gvk kschema.GroupVersionKind, isNeeded bool, judge func(*schema.Kind) staleness,
) (*schema.Kind, error) {
	if c.source == nil {
		return nil, nil
	}
	gv := gvk.GroupVersion()
	c.mu.Lock()
	doc, cached := c.documents[gv]
	c.mu.Unlock()
	if age := c.now().Sub(doc.fetched); cached && age < c.ttl && (doc.outage == nil || !isNeeded) {
		kind, doubt := findKind(doc.kinds, gvk), checkSoon
		if kind != nil {
			doubt = judge(kind)
		}
		if doubt == current || doubt == checkSoon && age < recheckInterval {
			return kind, nil
		}
	}
	doc, err := c.flights.Do(ctx, gv, func() (document, bool, error) {
		doc, err := c.fetch(ctx, gv)
		return doc, err == nil, err
	})
	if err == nil && isNeeded {
		err = doc.outage
	}
	return findKind(doc.kinds, gvk), err
}

func (c *schemaCache) fetch(ctx context.Context, gv kschema.GroupVersion) (document, error) {
	doc, epoch := document{fetched: c.now()}, c.epoch(gv.Group)
	encoded, err := c.source.OpenAPI(ctx, gv)
	if ctx.Err() != nil {
		return document{}, ctx.Err()
	}
	if doc.outage = apierr.SchemaOutage(err); err == nil {
		// A document that cannot be read gives no kinds. The diff then infers a schema, and
		// says so in a note.
		doc.kinds, _ = schema.FromOpenAPI(encoded, gv)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.epochs[gv.Group] == epoch {
		c.documents[gv] = doc
	}
	return doc, nil
}

func (c *schemaCache) epoch(group string) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.epochs[group]
}

// notice invalidates the cached schemas and verdicts of an API group if live is a CRD
// of that group which has changed since it was last seen, or has just been written.
func (c *schemaCache) notice(live *unstructured.Unstructured, written bool) {
	if live == nil || !schema.IsCRD(live.Object) {
		return
	}
	kind, now := object.DefinedKind(live), revision{uid: object.String(live.Object, "metadata", "uid")}
	now.generation, _ = object.Int(live.Object, "metadata", "generation")
	c.mu.Lock()
	defer c.mu.Unlock()
	last, known := c.seen[kind]
	if known && last.uid == now.uid && last.generation >= now.generation {
		return
	}
	if c.seen[kind] = now; known || written {
		c.epochs[kind.Group]++
		maps.DeleteFunc(c.documents, func(gv kschema.GroupVersion, _ document) bool { return gv.Group == kind.Group })
	}
}
