package applytest

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// entry is one object, from its creation to its removal.
type entry struct {
	key     object.Key
	uid     types.UID
	kind    *kind
	content fields
	terms   []term
	gone    bool
	// queued is set while a reconcile is due at the current instant.
	queued bool
	// work is what the object's controller remembers.
	work progress
}

// change has no before for a creation and no after for a removal.
type change struct {
	key           object.Key
	version       int64
	before, after fields
}

// term is one fact that objects are looked up by, so that no operation has to
// walk the whole cluster. Unused parts are empty.
type term struct {
	kind        schema.GroupKind
	namespace   string
	name, value string
}

func ownerTerm(uid types.UID) term { return term{name: "owner", value: string(uid)} }

func claimTerm(namespace, claim string) term {
	return term{namespace: namespace, name: "claim", value: claim}
}

func labelTermName(label string) string { return "label " + label }

// indexedFields are the field selectors that are answered from the index.
var indexedFields = map[string][]string{
	"metadata.name":       {"metadata", "name"},
	"involvedObject.name": {"involvedObject", "name"},
	"involvedObject.uid":  {"involvedObject", "uid"},
}

func termsOf(key object.Key, content fields) []term {
	kind := key.GroupKind()
	terms := []term{{kind: kind}}
	if key.Namespace != "" {
		terms = append(terms, term{kind: kind, namespace: key.Namespace}, term{namespace: key.Namespace})
	}
	for name, path := range indexedFields {
		if value := object.String(content, path...); value != "" {
			terms = append(terms, term{kind, key.Namespace, name, value})
		}
	}
	for label, value := range object.Map(content, "metadata", "labels") {
		text, _ := value.(string)
		terms = append(terms, term{kind, key.Namespace, labelTermName(label), text})
	}
	for _, owner := range ownersOf(content) {
		terms = append(terms, ownerTerm(types.UID(object.String(owner, "uid"))))
	}
	if kind == podKind {
		for _, claim := range claimsOf(content) {
			terms = append(terms, claimTerm(key.Namespace, claim))
		}
	}
	return terms
}

func addTo[T comparable](sets map[term]map[T]struct{}, t term, member T) {
	if sets[t] == nil {
		sets[t] = map[T]struct{}{}
	}
	sets[t][member] = struct{}{}
}

func removeFrom[T comparable](sets map[term]map[T]struct{}, t term, member T) {
	delete(sets[t], member)
	if len(sets[t]) == 0 {
		delete(sets, t)
	}
}

func (c *Cluster) reindex(e *entry, terms []term) {
	for _, t := range e.terms {
		removeFrom(c.index, t, e)
	}
	e.terms = terms
	for _, t := range terms {
		addTo(c.index, t, e)
	}
}

// find returns the objects with a term, in a fixed order.
func (c *Cluster) find(t term) []*entry {
	return slices.SortedFunc(maps.Keys(c.index[t]), compareEntries)
}

func compareEntries(a, b *entry) int {
	return cmp.Or(cmp.Compare(a.key.Kind, b.key.Kind), cmp.Compare(a.key.Namespace, b.key.Namespace),
		cmp.Compare(a.key.Name, b.key.Name), cmp.Compare(a.key.Group, b.key.Group))
}

// nextUID depends on the name and on how often it was used, not on the order
// of concurrent calls, so that a test sees the same UIDs on every run.
func (c *Cluster) nextUID(key object.Key) types.UID {
	sum := sha256.Sum256([]byte(key.Group + "/" + key.Kind + "/" + key.Namespace + "/" + key.Name + "/" + strconv.Itoa(c.incarnations[key])))
	return types.UID(fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16]))
}

// generateName completes prefix to a name that the cluster has never held.
func (c *Cluster) generateName(key object.Key, prefix string) string {
	const longestPrefix = 58
	key.Name = prefix + "*"
	c.incarnations[key]++
	return fmt.Sprintf("%.*s%05d", longestPrefix, prefix, c.incarnations[key])
}

func (c *Cluster) insert(k *kind, content fields) *entry {
	e := &entry{key: object.KeyOf(view(content)), uid: view(content).GetUID(), kind: k}
	c.incarnations[e.key]++
	c.objects[e.key], c.byUID[e.uid] = e, e
	c.store(e, content)
	for _, waiting := range c.blocked[e.key] {
		c.enqueue(waiting)
	}
	delete(c.blocked, e.key)
	return e
}

// spawn creates an object of a built-in kind for one of the cluster's controllers.
func (c *Cluster) spawn(content fields) *entry {
	k := builtinKinds()[view(content).GroupVersionKind().GroupKind()]
	return c.insert(k, c.prepareNew(k, content))
}

// store saves a new version of e, or removes e if nothing holds it any longer.
func (c *Cluster) store(e *entry, content fields) {
	c.version++
	what, oldTerms := change{key: e.key, version: c.version, before: e.content}, e.terms
	e.content = tree.With(content, strconv.FormatInt(c.version, 10), "metadata", "resourceVersion")
	if isTerminating(content) && !isHeld(e) {
		e.gone = true
		delete(c.objects, e.key)
		delete(c.byUID, e.uid)
		c.reindex(e, nil)
	} else {
		what.after = e.content
		if what.before == nil || differs(what.before, content, "metadata", "labels") || differs(what.before, content, "metadata", "ownerReferences") {
			c.reindex(e, termsOf(e.key, content))
		}
	}
	c.announce(e, oldTerms, what)
}

func (c *Cluster) announce(e *entry, oldTerms []term, what change) {
	if len(c.observers) > 0 {
		c.unobserved = append(c.unobserved, what)
	}
	c.journal.add(what)
	c.notifyWatches(e, oldTerms, what)
	c.wakeControllers(e, what)
}

func (c *Cluster) setStatus(e *entry, status fields) {
	if !tree.Equal(e.content["status"], status) {
		c.store(e, tree.With(e.content, status, "status"))
	}
}

func differs(a, b fields, path ...string) bool {
	return !tree.Equal(object.Field(a, path...), object.Field(b, path...))
}
