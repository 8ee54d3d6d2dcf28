package hooks

import (
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// A decision says what to do about one task, given the answers gathered for it
// so far. It is a pure function, and makes no call itself.
//
// It is written as if it did: it asks its [writer] for each answer in turn. The
// first question that has no answer yet is noted, and gets an error. The driver
// then drops whatever else the decision said, makes that one call, and evaluates
// the decision again from the top. An evaluation that lacks no answer is final.
type decision func(writer) result

// waitsOnly makes a decision of a function that, by its type, cannot ask for a write.
func waitsOnly(decide func(*reader) result) decision {
	return func(w writer) result { return decide(w.reader) }
}

// verb is a kind of call.
type verb string

// The calls that change nothing.
const (
	verbGet verb = "get"
	// verbLookUp is a get by a reference that may lack its version.
	verbLookUp verb = "look up"
	// verbPeek may be answered by a watch, since a slightly old copy only delays.
	verbPeek verb = "peek"
	// verbConfirm finds out for certain whether the object with a UID is gone, which a stale read cannot.
	verbConfirm verb = "confirm"
	verbList    verb = "list"
	// verbListOnce may be answered by a list made earlier in the step.
	verbListOnce     verb = "list once"
	verbLogs         verb = "logs"
	verbCheckRemoval verb = "check removal"
	verbDryRun       verb = "dry run"
)

// The calls that may write.
const (
	verbPrepare verb = "prepare"
	verbCreate  verb = "create"
	verbApply   verb = "apply"
	verbPatch   verb = "patch"
	verbFence   verb = "fence"
	verbRemove  verb = "remove"
	// verbOrphan removes an object and leaves its dependents.
	verbOrphan verb = "orphan"
	// verbInvoke calls a function of the host.
	verbInvoke verb = "invoke"
)

// question identifies a call among those of one task.
type question struct {
	verb verb
	ref  Ref
	// uid and version are those of the object as it was read.
	uid       types.UID
	version   string
	list      ListOptions
	container string
	// attempt tells apart two different writes to one version, or two lists of the same objects.
	attempt int
}

func about(v verb, ref Ref, live *unstructured.Unstructured) question {
	if live == nil {
		return question{verb: v, ref: ref}
	}
	return question{verb: v, ref: ref, uid: live.GetUID(), version: live.GetResourceVersion()}
}

// call is a question together with what is to be sent.
type call struct {
	question
	object, live *unstructured.Unstructured
	patch        map[string]any
	invocation   *invocation
}

// answer holds the field that suits the call's verb, or an error.
type answer struct {
	object  *unstructured.Unstructured
	objects []*unstructured.Unstructured
	logs    string
	write   Write
	removal cluster.Removal
	reply   reply
	err     error
}

// errNotAsked is the answer to a call that the driver has yet to make.
var errNotAsked = errors.New("the call has not been made yet")

// outcome is all that one evaluation of a decision says.
type outcome struct {
	result
	// next holds one call to make, or several reads to make together. Unless it is empty, the rest does not count.
	next   []call
	events []Event
	// hook is the task's own record, as it should now be. It is zero for an ordinary object.
	hook HookState
	// restored maps the records of supporting hooks that were re-created to their new UIDs.
	restored map[int]types.UID
}

func evaluate(decide decision, hook HookState, answers map[question]answer) outcome {
	r := &reader{answers: answers, outcome: outcome{hook: hook}}
	r.result = decide(writer{r})
	return r.outcome
}

// reader gives a decision the answers to its reads, and takes down what it says.
type reader struct {
	answers map[question]answer
	// removals counts the deletes of unfinished Jobs so far. A list of pods from before one says nothing of the time after it.
	removals int
	outcome
}

func (r *reader) ask(c call) answer {
	known, found := r.answers[c.question]
	if found {
		return known
	}
	if len(r.next) == 0 {
		r.next = []call{c}
	}
	return answer{err: errNotAsked}
}

// expect names reads that the decision is about to ask for, and whose order does not
// matter. The driver makes them at the same time, which saves round trips.
func (r *reader) expect(reads ...question) {
	if len(r.next) > 0 {
		return
	}
	for _, q := range reads {
		if _, answered := r.answers[q]; !answered {
			r.next = append(r.next, call{question: q})
		}
	}
}

func (r *reader) emit(event Event) {
	event.Phase = r.hook.Phase
	r.events = append(r.events, event)
}

func (r *reader) warn(why Diagnosis) {
	r.emit(Event{Type: EventWarning, Object: why.Object, Diagnosis: &why})
}

// read returns nil and a finished result if the object is absent.
func (r *reader) read(q question) (*unstructured.Unstructured, result) {
	got := r.ask(call{question: q})
	return got.object, fromError(q.ref, "read", got.err)
}

func (r *reader) get(ref Ref) (*unstructured.Unstructured, result) {
	return r.read(question{verb: verbGet, ref: ref})
}

// find is get that also counts an object as absent if its kind is not served, as after its CRD was deleted.
func (r *reader) find(ref Ref) (*unstructured.Unstructured, result) {
	if q := (question{verb: verbGet, ref: ref}); !meta.IsNoMatchError(r.answers[q].err) {
		return r.read(q)
	}
	return nil, result{}
}

func (r *reader) peek(ref Ref, uid types.UID) (*unstructured.Unstructured, result) {
	return r.read(question{verb: verbPeek, ref: ref, uid: uid})
}

// follow returns the object with this UID, or nil once it is surely gone.
func (r *reader) follow(ref Ref, uid types.UID) (*unstructured.Unstructured, result) {
	if live, res := r.peek(ref, uid); !res.finished() || live != nil && live.GetUID() == uid {
		return live, res
	}
	return r.read(question{verb: verbConfirm, ref: ref, uid: uid})
}

// lookUp reads a dependency outside the plan, whose reference may lack its version.
func (r *reader) lookUp(ref Ref) (*unstructured.Unstructured, error) {
	got := r.ask(call{question: question{verb: verbLookUp, ref: ref}})
	return got.object, got.err
}

func (r *reader) list(v verb, opts ListOptions) ([]*unstructured.Unstructured, error) {
	got := r.ask(call{question: question{verb: v, list: opts}})
	return got.objects, got.err
}

// podsOf asks for the pods of every Job that has borne h's name.
func podsOf(h *HookState) question {
	return question{verb: verbList, list: ListOptions{APIVersion: "v1", Kind: "Pod", Namespace: h.Object.Namespace, LabelSelector: h.podSelector()}}
}

func (r *reader) listPods(h *HookState) ([]*unstructured.Unstructured, error) {
	q := podsOf(h)
	q.attempt = r.removals
	got := r.ask(call{question: q})
	return got.objects, got.err
}

// writer is a [reader] through which a decision can also ask for writes.
type writer struct{ *reader }

// prepare asks the host what to write. See [Machine].Prepare.
func (w writer) prepare(ref Ref, manifest, live *unstructured.Unstructured) (Write, error) {
	got := w.ask(call{question: about(verbPrepare, ref, live), object: manifest, live: live})
	return got.write, got.err
}

// store creates or applies obj. An apply holds only if the object is still as live shows it, which is nil if it was absent.
func (w writer) store(q question, obj, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	got := w.ask(call{question: q, object: obj, live: live})
	return got.object, got.err
}

func (w writer) apply(ref Ref, obj, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return w.store(about(verbApply, ref, live), obj, live)
}

// patch changes the object that q names by its UID. It returns nil if that one is gone.
func (w writer) patch(q question, changes map[string]any) (*unstructured.Unstructured, error) {
	got := w.ask(call{question: q, patch: changes})
	return got.object, got.err
}

// patchAsRead is patch that conflicts unless the object is still as live shows it.
func (w writer) patchAsRead(ref Ref, live *unstructured.Unstructured, changes map[string]any) (*unstructured.Unstructured, error) {
	return w.patch(about(verbPatch, ref, live), tree.With(changes, live.GetResourceVersion(), "metadata", "resourceVersion"))
}

// patchPresent is patch for an object that is about to be applied. One that is gone has to be read again.
func (w writer) patchPresent(q question, changes map[string]any) (*unstructured.Unstructured, error) {
	live, err := w.patch(q, changes)
	if live == nil && err == nil {
		err = apierrors.NewConflict(schema.GroupResource{Resource: q.ref.Kind}, q.ref.Name, errors.New("it has just been deleted"))
	}
	return live, err
}

// remove deletes live by the gateway's safe delete, and is finished once it is gone.
func (w writer) remove(run *situation, ref Ref, live *unstructured.Unstructured) result {
	if ref.key().IsJob() && isUnfinished(&HookState{Object: ref}, live) {
		w.removals++
	}
	return judgeRemoval(w.reader, run, ref, live, w.ask(call{question: about(verbRemove, ref, live), live: live}))
}
