package applytest

import (
	"context"
	"path"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/keelson-sdk/keelson/hooks"
)

// Verb says which client method was called.
type Verb string

// The verbs of the client methods. An apply that stores nothing is a DryRun.
const (
	Get    Verb = "get"
	List   Verb = "list"
	Watch  Verb = "watch"
	Logs   Verb = "logs"
	Map    Verb = "map"
	DryRun Verb = "dry-run"
	Create Verb = "create"
	Apply  Verb = "apply"
	Patch  Verb = "patch"
	Delete Verb = "delete"
)

// The verbs that only requests through [Cluster.Transport] have.
const (
	Update Verb = "update"
	// WriteStatus is an update, a patch or an apply of the status subresource.
	WriteStatus Verb = "write-status"
)

// IsWrite reports whether a call with this verb can change the cluster.
func (v Verb) IsWrite() bool {
	return slices.Contains([]Verb{Create, Apply, Patch, Delete, Update, WriteStatus}, v)
}

// Call records one call of a client method.
type Call struct {
	Time time.Time
	Verb Verb
	// Ref has no name for a List, Watch or Map.
	Ref hooks.Ref
	// Err is what the caller got.
	Err error
}

// String returns the verb and the object, as in "create Job shop/migrate".
func (c Call) String() string {
	if c.Ref.Name != "" {
		return string(c.Verb) + " " + c.Ref.String()
	}
	text := string(c.Verb) + " " + c.Ref.Kind
	if c.Ref.Namespace != "" {
		text += " in " + c.Ref.Namespace
	}
	return text
}

// Calls returns every call of a client method, oldest first.
func (c *Cluster) Calls() []Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.calls)
}

// Writes returns the writes that succeeded, oldest first, as [Call.String]
// gives them.
func (c *Cluster) Writes() []string {
	var writes []string
	for _, call := range c.Calls() {
		if call.Verb.IsWrite() && call.Err == nil {
			writes = append(writes, call.String())
		}
	}
	return writes
}

// ResetCalls forgets the calls made so far.
func (c *Cluster) ResetCalls() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls = nil
}

// Fault makes calls fail. The zero value fails every call.
type Fault struct {
	// Verb, Kind and Name select the calls, each unless empty. In Name, *
	// stands for any text.
	Verb Verb
	Kind string
	Name string
	// Err is what the calls return. The default is a 503, which callers retry.
	Err error
	// Times is how many calls fail. Zero means all of them.
	Times int
	// AfterWrite lets the call take effect and then loses its reply.
	AfterWrite bool
}

// Fail makes calls fail until the fault is used up or stop is called. Of
// several faults that select a call, the oldest applies.
func (c *Cluster) Fail(fault Fault) (stop func()) {
	if fault.Err == nil {
		fault.Err = apierrors.NewServiceUnavailable("the server is currently unable to handle the request")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.faults = append(c.faults, &fault)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.faults.disarm(&fault)
	}
}

// faults holds the faults that are not used up, oldest first.
type faults []*Fault

func (f *faults) disarm(fault *Fault) {
	*f = slices.DeleteFunc(*f, func(other *Fault) bool { return other == fault })
}

// trip returns the fault that strikes a call, if any.
func (f *faults) trip(verb Verb, ref hooks.Ref) *Fault {
	for _, fault := range *f {
		if (fault.Verb == "" || fault.Verb == verb) && selects(fault.Kind, fault.Name, ref.Kind, ref.Name) {
			// A Times of zero goes negative, so that fault is never used up.
			if fault.Times--; fault.Times == 0 {
				f.disarm(fault)
			}
			return fault
		}
	}
	return nil
}

func selects(wantKind, pattern, kind, name string) bool {
	if wantKind != "" && wantKind != kind {
		return false
	}
	if pattern == "" || pattern == name {
		return true
	}
	matched, _ := path.Match(pattern, name)
	return matched
}

// serve answers one call under the lock, subject to faults, and records it.
func serve[T any](ctx context.Context, c *Cluster, verb Verb, ref hooks.Ref, answer func() (T, error)) (T, error) {
	var none T
	if err := ctx.Err(); err != nil {
		return none, err
	}
	c.mu.Lock()
	defer c.unlock()
	result, err := none, error(nil)
	fault := c.faults.trip(verb, ref)
	if fault == nil || fault.AfterWrite && verb.IsWrite() {
		result, err = answer()
	}
	if fault != nil {
		result, err = none, fault.Err
	}
	c.calls = append(c.calls, Call{Time: c.clock.now, Verb: verb, Ref: ref, Err: err})
	return result, err
}
