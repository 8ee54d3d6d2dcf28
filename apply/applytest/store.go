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
	"github.com/keelson-sdk/keelson/internal/refs"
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

func claimTerm(claim object.Key) term {
	return term{namespace: claim.Namespace, name: "claim", value: claim.Name}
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
		for _, claim := range refs.Claims(view(content)) {
			terms = append(terms, claimTerm(claim))
		}
	}
	return terms
}

// changesTerms spares most writes the work of [termsOf]. It leaves out a pod's claims, which cannot change.
func changesTerms(before, after fields) bool {
	for _, path := range indexedFields {
		if differs(before, after, path...) {
			return true
		}
	}
	return differs(before, after, "metadata", "labels") || differs(before, after, "metadata", "ownerReferences")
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

// store holds the objects and numbers their versions. It checks nothing: the
// server checks a client's write first, and controllers write to it directly.
type store struct {
	clock   *clock
	objects map[object.Key]*entry
	byUID   map[types.UID]*entry
	index   map[term]map[*entry]struct{}
	// incarnations counts how often each name, or each prefix of generated names, has been used.
	incarnations map[object.Key]int
	version      int64
	journal      journal
	// onChange is called after each change to e, with the terms that e had before it.
	onChange func(e *entry, oldTerms []term, what change)
}

func newStore(clock *clock, onChange func(*entry, []term, change)) *store {
	return &store{
		clock:        clock,
		objects:      map[object.Key]*entry{},
		byUID:        map[types.UID]*entry{},
		index:        map[term]map[*entry]struct{}{},
		incarnations: map[object.Key]int{},
		// As on a real server, no object ever has resourceVersion "1".
		version:  100,
		onChange: onChange,
	}
}

func (s *store) reindex(e *entry, terms []term) {
	for _, t := range e.terms {
		removeFrom(s.index, t, e)
	}
	e.terms = terms
	for _, t := range terms {
		addTo(s.index, t, e)
	}
}

// find returns the objects with a term, in a fixed order.
func (s *store) find(t term) []*entry {
	return slices.SortedFunc(maps.Keys(s.index[t]), compareEntries)
}

func (s *store) ownerIn(reference fields) *entry {
	return s.byUID[types.UID(object.String(reference, "uid"))]
}

func compareEntries(a, b *entry) int {
	return cmp.Or(cmp.Compare(a.key.Kind, b.key.Kind), cmp.Compare(a.key.Namespace, b.key.Namespace),
		cmp.Compare(a.key.Name, b.key.Name), cmp.Compare(a.key.Group, b.key.Group))
}

// nextUID depends on the name and on how often it was used, not on the order
// of concurrent calls, so that a test sees the same UIDs on every run.
func (s *store) nextUID(key object.Key) types.UID {
	sum := sha256.Sum256([]byte(key.Group + "/" + key.Kind + "/" + key.Namespace + "/" + key.Name + "/" + strconv.Itoa(s.incarnations[key])))
	return types.UID(fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16]))
}

// generateName completes prefix to a name that the cluster has never held.
func (s *store) generateName(key object.Key, prefix string) string {
	const longestPrefix = 58
	key.Name = prefix + "*"
	s.incarnations[key]++
	return fmt.Sprintf("%.*s%05d", longestPrefix, prefix, s.incarnations[key])
}

func (s *store) insert(k *kind, content fields) *entry {
	e := &entry{key: object.KeyOf(view(content)), uid: view(content).GetUID(), kind: k}
	s.incarnations[e.key]++
	s.objects[e.key], s.byUID[e.uid] = e, e
	s.save(e, content)
	return e
}

// spawn creates an object of a built-in kind for one of the cluster's controllers.
func (s *store) spawn(content fields) *entry {
	k := builtinKinds()[view(content).GroupVersionKind().GroupKind()]
	return s.insert(k, prepareNew(k, content, s.nextUID(object.KeyOf(view(content))), s.clock.timestamp()))
}

// save stores a new version of e, or removes e if nothing holds it any longer.
func (s *store) save(e *entry, content fields) {
	s.version++
	what, oldTerms := change{key: e.key, version: s.version, before: e.content}, e.terms
	e.content = tree.With(content, strconv.FormatInt(s.version, 10), "metadata", "resourceVersion")
	if isTerminating(content) && !isHeld(e) {
		e.gone = true
		delete(s.objects, e.key)
		delete(s.byUID, e.uid)
		s.reindex(e, nil)
	} else {
		what.after = e.content
		if what.before == nil || changesTerms(what.before, content) {
			s.reindex(e, termsOf(e.key, content))
		}
	}
	s.journal.add(what)
	s.onChange(e, oldTerms, what)
}

func (s *store) setStatus(e *entry, status fields) {
	if !tree.Equal(e.content["status"], status) {
		s.save(e, tree.With(e.content, status, "status"))
	}
}

func differs(a, b fields, path ...string) bool {
	return !tree.Equal(object.Field(a, path...), object.Field(b, path...))
}
