package apply

import (
	"strconv"
	"strings"
	"time"
	"unique"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/hooks"
)

// A step against the cache rests on notes of what the server has told that same client
// about that same release. So the cache shows a tenant nothing that its own rights have
// not, and never takes an engine back to a time before its own last write.

// question is what a client was asked. One field is set.
type question struct {
	object hooks.Ref
	list   hooks.ListOptions
	kind   schema.GroupVersionKind
	schema schema.GroupVersion
}

// note is the server's last answer to a question.
type note struct {
	at time.Time
	// uid and version are those of an object. They are empty if it is absent.
	uid     types.UID
	version string
	// body is the whole answer, for those that no watch follows. Releases that read the same CRD share one copy.
	body    unique.Handle[string]
	mapping *meta.RESTMapping
	// refusal is the server's NotFound or Forbidden.
	refusal error
}

func (n note) hasBody() bool { return n.body != unique.Handle[string]{} }

func (n note) isYoungerThan(lifetime time.Duration, now time.Time) bool {
	age := now.Sub(n.at)
	return age >= 0 && age < lifetime
}

// admits reports whether a cached copy may stand in for a read.
func (n note) admits(cached *unstructured.Unstructured, sharesRights bool) bool {
	if n.uid == "" || cached.GetUID() != n.uid {
		return false
	}
	noted, notedErr := strconv.ParseUint(n.version, 10, 64)
	present, presentErr := strconv.ParseUint(cached.GetResourceVersion(), 10, 64)
	isNewer := notedErr == nil && presentErr == nil && present > noted
	return cached.GetResourceVersion() == n.version || sharesRights && isNewer
}

// labelOf returns the label under which a cache would hold an object.
func labelOf(ref hooks.Ref) string {
	if isSecretNamed(ref, recordSecrets.prefix) {
		return RecordLabel
	}
	return hooks.ReleaseLabel
}

func isSecretNamed(ref hooks.Ref, prefix string) bool {
	return ref.APIVersion == "v1" && ref.Kind == "Secret" && strings.HasPrefix(ref.Name, prefix)
}

// isReference reports an object that a step only consults, and that hardly changes: a CRD or
// StorageClass outside the release, or a part of its history. live is nil if the server gave none.
func isReference(ref hooks.Ref, live *unstructured.Unstructured, release types.NamespacedName) bool {
	if live != nil {
		if owner, _ := hooks.OwnerOf(live); owner == release {
			return false
		}
	}
	key := keyOf(ref)
	return key.IsCRD() || key.Group == "storage.k8s.io" && key.Kind == "StorageClass" || isSecretNamed(ref, historySecrets.prefix)
}

// lifetimes say for how long a step against the cache may rest on a note.
type lifetimes struct {
	// maxAge is for what a watch follows, for references and for discovery.
	maxAge         time.Duration
	lists, absence time.Duration
}

// rest is a pause between two steps in which nothing is due.
type rest struct {
	// waits says that the last step asked for another. since is when its newest wait began, if it has one.
	waits bool
	since metav1.MicroTime
}

// lifetimes returns how long notes may be used in this pause. While a run waits, they are short for
// what no watch reports: pods, their events, and objects that others create.
func (r rest) lifetimes(release *Release, now time.Time, maxAge time.Duration) lifetimes {
	if !r.waits {
		return lifetimes{maxAge: maxAge, lists: maxAge, absence: maxAge}
	}
	longest := 30 * time.Second
	if release.Policy.FailFast || release.History.RollbackOnFailure {
		longest = 5 * time.Second
	}
	return lifetimes{maxAge: maxAge, lists: min(now.Sub(r.since.Time)/2, longest, maxAge)}
}
