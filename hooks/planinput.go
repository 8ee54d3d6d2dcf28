package hooks

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/envvars"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/ownership"
	"github.com/keelson-sdk/keelson/internal/redact"
)

// reading is what the layout needs to know of a manifest, besides its role. It is
// gathered in one visit: the manifests of a large release do not fit in the
// processor's cache, so each further pass would fetch them from memory again.
type reading struct {
	keyID keyID
	// repeatsEnv says that a container has an env name more than once.
	repeatsEnv bool
	// dependsOnIDs has the ID of each key in dependsOn. It means nothing once dependsOn is cleared.
	dependsOnIDs []keyID
	// uses is what [refs.Needed] lists. It is left out if no manifest has a dependency.
	uses []keyID
	// manifestDigest is left out if the host names the revision.
	manifestDigest string
}

// readTasks checks every object, and returns them in an order that does not
// depend on the input's. It adds their keys, and those that they refer to, to keys.
func readTasks(objects []*unstructured.Unstructured, opts PlanOptions, keys *keyIndex) ([]*task, error) {
	var faults []error
	tasks := make([]*task, 0, len(objects))
	// The first tasks, up to withUses, have their uses filled in.
	withUses := 0
	for i, obj := range objects {
		t, err := readTask(obj, i, opts)
		if err != nil {
			faults = append(faults, err)
			continue
		}
		keys.addTask(t)
		if tasks = append(tasks, t); withUses > 0 || len(t.dependsOn) > 0 {
			for ; withUses < len(tasks); withUses++ {
				keys.addUses(tasks[withUses])
			}
		}
	}
	sortByKindAndContent(tasks)
	for namesakes := range eachRun(tasks, func(a, b *task) bool { return a.keyID == b.keyID && a.generatesName() == b.generatesName() }) {
		if namesakes[0].generatesName() {
			for i, t := range namesakes {
				t.id = strconv.Itoa(i + 1)
			}
		} else if clash(namesakes) {
			faults = append(faults, invalid(namesakes[0].ref, "it is in the manifests more than once"))
		}
	}
	return tasks, errors.Join(faults...)
}

func readTask(obj *unstructured.Unstructured, index int, opts PlanOptions) (*task, error) {
	t, err := identify(obj, index)
	if err != nil {
		return nil, err
	}
	if t.role, err = readRole(t.obj, opts.Dialect); err != nil {
		return nil, invalid(t.ref, strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	if t.obj.GetName() == "" {
		t.id = object.Digest(t.obj)[:16]
	}
	if t.hook == nil && t.generatesName() {
		// Named by its content, the object stays the same from one run to the next.
		t.ref.Name = object.GeneratedName(t.ref.Name, object.Digest(t.obj))
		t.obj, t.key, t.id = object.With(t.obj, t.ref.Name, "metadata", "name"), t.ref.key(), ""
	}
	_, repeats := envvars.WithoutRepeats(t.obj.Object)
	t.repeatsEnv = len(repeats) > 0
	if opts.Revision == "" {
		t.manifestDigest = t.digest()
	}
	return t, nil
}

func identify(obj *unstructured.Unstructured, index int) (*task, error) {
	if obj == nil {
		return nil, invalid(Ref{}, fmt.Sprintf("object %d is nil", index+1))
	}
	plain, err := object.Plain(obj)
	if err != nil {
		return nil, invalid(Ref{}, err.Error())
	}
	ref := RefOf(plain)
	if ref.Name == "" {
		ref.Name = plain.GetGenerateName()
	}
	for _, field := range []string{"name", "generateName", "namespace"} {
		value := object.Field(plain.Object, "metadata", field)
		if _, isString := value.(string); value != nil && !isString {
			return nil, invalid(ref, fmt.Sprintf("metadata.%s of object %d is not a string; put it in quotes", field, index+1))
		}
	}
	for _, field := range [][2]string{{"apiVersion", ref.APIVersion}, {"kind", ref.Kind}, {"metadata.name", ref.Name}} {
		if field[1] == "" {
			return nil, invalid(ref, fmt.Sprintf("object %d has no %s", index+1, field[0]))
		}
	}
	if ref.IsFunc() {
		return nil, invalid(ref, "that kind is reserved for hooks that are Go functions")
	}
	key := ref.key()
	return &task{obj: plain, ref: ref, key: key, rank: rankOf(key), isSecret: redact.IsSecret(plain), protected: ownership.Rules{}.Protects(plain)}, nil
}

// clash reports whether two objects of one name would be written at the same
// point. Charts do give one name to a hook and an ordinary object, or to hooks
// of different events.
func clash(namesakes []*task) bool {
	if len(namesakes) == 1 {
		return false
	}
	writers := map[string]*task{}
	taken := func(point string, t *task) bool {
		other := writers[point]
		writers[point] = t
		return other != nil && other != t
	}
	for _, t := range namesakes {
		if t.hook == nil && taken("ordinary", t) {
			return true
		}
		for _, trig := range t.triggers {
			for _, op := range trig.operations {
				if taken(string(trig.phase)+string(op), t) {
					return true
				}
			}
		}
	}
	return false
}

// readPrunes forgives bad annotations: they must not make an object impossible to remove.
func readPrunes(objects []*unstructured.Unstructured, targets []PruneTarget, forced Dialect) ([]*task, error) {
	objects = slices.Clone(objects)
	for _, target := range targets {
		obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": target.Object.APIVersion, "kind": target.Object.Kind}}
		obj.SetNamespace(target.Object.Namespace)
		obj.SetName(target.Object.Name)
		obj.SetAnnotations(target.Annotations)
		obj.SetUID(target.UID)
		objects = append(objects, obj)
	}
	var faults []error
	prunes := make([]*task, 0, len(objects))
	for i, obj := range objects {
		t, err := identify(obj, i)
		if err != nil {
			faults = append(faults, fmt.Errorf("objects to prune: %w", err))
			continue
		}
		t.role, _ = readRole(t.obj, forced)
		if given := i - (len(objects) - len(targets)); given >= 0 {
			t.target = targets[given]
		}
		t.target.UID = t.obj.GetUID()
		prunes = append(prunes, t)
	}
	sortByKindAndContent(prunes)
	return slices.CompactFunc(prunes, func(a, b *task) bool { return a.key == b.key }), errors.Join(faults...)
}

func invalid(ref Ref, message string) *Diagnosis {
	return &Diagnosis{Object: ref, Reason: ReasonInvalid, Message: message}
}

// eachRun splits tasks wherever two neighbours do not belong together.
func eachRun(tasks []*task, together func(a, b *task) bool) iter.Seq[[]*task] {
	return func(yield func([]*task) bool) {
		for start, end := 0, 1; start < len(tasks); end++ {
			if end < len(tasks) && together(tasks[start], tasks[end]) {
				continue
			}
			if !yield(tasks[start:end:end]) {
				return
			}
			start = end
		}
	}
}

// skipper is [SkipHooks] for one operation.
type skipper struct {
	SkipHooks
	phases []Phase
}

func newSkipper(skip SkipHooks, op Operation) (skipper, error) {
	s := skipper{SkipHooks: skip}
	for _, event := range splitList(strings.Join(skip.Events, ",")) {
		trig, known := helmTrigger(event)
		if !known {
			trig, known = argoTrigger(event)
		}
		if !known {
			return s, fmt.Errorf("cannot skip the unknown event %q; use %s, or one of Argo CD's", event, helmEvents)
		}
		if trig.firesOn(op) {
			s.phases = append(s.phases, trig.phase)
		}
	}
	return s, nil
}

func (s skipper) skips(t *task, phase Phase) bool {
	return s.All || slices.Contains(s.phases, phase) || slices.ContainsFunc(s.Names, t.isCalled)
}

func (t *task) isCalled(name string) bool {
	kind, bare, qualified := strings.Cut(name, "/")
	return name == t.ref.Name || qualified && bare == t.ref.Name && strings.EqualFold(kind, t.ref.Kind)
}
