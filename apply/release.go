package apply

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/ownership"
	"github.com/keelson-sdk/keelson/normalize"
)

// Release is what a host asks for. Only Name and Namespace are required. A host
// can pass the same value to every call, and each call reads the fields that it needs:
//
//   - [Engine.Sync], [Engine.StepSync] and [Engine.Preview] use every group of fields.
//   - [Engine.Rollback], [Engine.StepRollback] and [Engine.PreviewRollback] do too, but take
//     the manifests from the history. They ignore Revision, Operation, Prune, AdoptFrom and
//     History.RollbackOnFailure, and read Objects only for Secret values to mask.
//   - [Engine.Delete] and [Engine.Test], their steps and [Engine.PreviewDelete] take the manifests
//     from the record. They read Funcs, SkipHooks, Dialect and the group "How a run is driven".
//     Objects decides neither what they run nor what they delete.
//   - [Engine.Status], [Engine.History], [Engine.Cancel] and [Engine.Forget] need only the
//     group "Which release".
//   - [Engine.NextOperation] reads Operation. It reads Revision, Objects and Funcs to tell
//     whether a sync would continue the last run, and Policy.Adopt and AdoptFrom to tell
//     whether it would take over a running application.
//   - [Engine.Diff] reads no record, and compares Objects under OwnerRef, Ignore,
//     AdoptManagers, Policy and AdoptFrom. Name may be empty.
//   - [Plan] reads Namespace, Objects, Funcs, Revision, Operation, SkipHooks, Dialect, NoWait
//     and HealthBeforePostHooks. It requires none of them.
type Release struct {
	// Group "Which release".
	//
	// Name is at most 63 lower-case letters, digits, '-' and '.', with a letter or digit
	// at each end and beside each '.'.
	Name string
	// Namespace holds the record, and the namespaced objects that name none.
	Namespace string
	// OwnerRef, unless zero, is the host's own resource. A sync gives the objects and
	// the record an owner reference to it, with the exceptions that [OwnerRef] lists.
	OwnerRef OwnerRef

	// Group "What to deploy".
	//
	// Objects are the manifests, hooks included. They are never modified.
	Objects []*unstructured.Unstructured
	// Funcs are the hooks that are Go functions. Pass them to a delete, a test and a
	// rollback too: the record and the history keep only their descriptions, and a run
	// that needs one which is not here is refused before its first write.
	Funcs []hooks.Func
	// Ignore hides differences, and keeps live values as [normalize.Rules.Protect] says.
	Ignore *normalize.Rules
	// Revision names this rendering of the manifests. A new revision runs the hooks. By
	// default it is a digest of Objects and Funcs, and stays as it was if only test and
	// delete hooks change. A host whose rendering is not repeatable must supply one.
	//
	// The default covers Secrets and is not salted: someone who reads it, and knows
	// all the rest of the manifests, could test guesses at a weak password.
	Revision string
	// Operation is by default install until a run has written its objects, and upgrade
	// afterwards or when adopting. Set [hooks.Rollback] only if the host keeps older manifests
	// itself and passes them as Objects. With History, call [Engine.Rollback] instead.
	Operation hooks.Operation

	// Group "What a sync may do".
	//
	// CreateNamespace creates Namespace if it is missing.
	CreateNamespace bool
	// Prune deletes the release's objects that Objects no longer holds.
	Prune bool
	// AllowEmpty lets Prune go ahead when Objects holds no ordinary object.
	AllowEmpty bool
	// AdoptFrom takes over a whole deployment of another tool. It implies Policy.Adopt, except
	// for objects that visibly belong to some other deployment. Those of its objects
	// that Objects lacks become the release's, for Prune to take.
	AdoptFrom Predecessor
	// AdoptManagers names field managers whose fields become the release's, and
	// so go unless the manifests hold them. With Policy.Adopt, those of Helm,
	// Argo CD, Flux and kubectl are taken over without being named.
	AdoptManagers []string
	// RestartOnChange rolls the pods of each Deployment, StatefulSet and DaemonSet when
	// the sync changes the data of a ConfigMap or Secret that they read. The annotation
	// keelson.dev/restart-on-change decides that for one workload.
	RestartOnChange bool
	// SavedPlan, unless nil, limits a sync to what an earlier [Preview] showed. The sync is
	// refused, or stops, where it would write, prune or run anything that the plan does not show.
	SavedPlan *SavedPlan
	// History keeps earlier revisions, and can return to one when a sync fails.
	History HistoryPolicy

	// Group "Which hooks run, and what a sync waits for".
	//
	// RunHooks runs every hook again even if nothing has changed.
	RunHooks bool
	// These four are those of [hooks.PlanOptions].
	SkipHooks             hooks.SkipHooks
	Dialect               hooks.Dialect
	NoWait                bool
	HealthBeforePostHooks bool

	// Group "How a run is driven".
	//
	// RequestID is how a controller asks again: a step retries a failed run, repeats
	// a test and heeds RunHooks once for each new value. Leave it empty in a
	// blocking call, which always asks again.
	RequestID string
	// Recovery lets the steps of a sync, a rollback or a delete retry a failed run
	// without a new RequestID. Blocking calls ignore it.
	Recovery hooks.Recovery
	// These three are those of [hooks.Machine].
	Policy   hooks.Policy
	Timeouts hooks.Timeouts
	OnEvent  func(hooks.Event)

	// adoptsAny is Policy.Adopt as the host set it.
	adoptsAny bool
}

// Errors to test for with errors.Is. What is wrong with a particular object is
// a [*hooks.Diagnosis], for errors.As.
var (
	// ErrNotFound says that the release has no record, or that its predecessor does not exist.
	ErrNotFound = errors.New("release not found")
	// ErrSuperseded says that another revision or operation took over from a blocking call.
	ErrSuperseded = errors.New("another run of the release took over")
	// ErrBadRecord says that the record is damaged, or was written by a newer Keelson.
	ErrBadRecord = errors.New("the release's record cannot be read")
	// ErrNoRevision says that the history does not hold the manifests that a rollback is to return to.
	ErrNoRevision = errors.New("no revision to roll back to")
	// ErrTooLarge says that the record would not fit in the Store. Nothing was written.
	ErrTooLarge = errors.New("the release is too large for its store")
)

func (r Release) id() types.NamespacedName {
	return types.NamespacedName{Namespace: r.Namespace, Name: r.Name}
}

func (r Release) rules() ownership.Rules {
	policy := r.Policy
	return ownership.Rules{Owner: r.id(), Adopt: policy.Adopt, DeleteProtected: policy.DeleteProtected, DeleteConfirmed: policy.DeleteConfirmed}
}

func (r Release) namespaceRef() hooks.Ref {
	return hooks.Ref{APIVersion: "v1", Kind: "Namespace", Name: r.Namespace}
}

func (r Release) isOwnNamespace(ref hooks.Ref) bool { return keyOf(ref) == keyOf(r.namespaceRef()) }

// asksAgain reports whether the request is another than the one that last was served by the run.
func (r Release) asksAgain(last run) bool { return r.RequestID != last.RequestID }

// isAnsweredBy reports whether the last run has ended, and its outcome stands for this request too.
func (r Release) isAnsweredBy(last run) bool {
	return last.State.Done() && last.State.Outcome != hooks.Superseded && !wasOutdated(last.State) && !r.asksAgain(last)
}

// wasOutdated reports a run that met the marks of a later one. Its state could be saved, so no other
// driver is ahead: the record was restored from a backup. The next run takes that into account.
func wasOutdated(state hooks.State) bool {
	return state.Outcome == hooks.Failed && state.Failure != nil && state.Failure.Reason == hooks.ReasonSuperseded
}

func (r Release) planOptions(revision string) hooks.PlanOptions {
	return hooks.PlanOptions{
		Revision: revision, Funcs: r.Funcs, Dialect: r.Dialect, SkipHooks: r.SkipHooks,
		NoWait: r.NoWait, HealthBeforePostHooks: r.HealthBeforePostHooks,
	}
}

func (r Release) check() error {
	faults := validation.IsDNS1123Subdomain(r.Name)
	if len(faults) > 0 || len(r.Name) > validation.LabelValueMaxLength {
		return fmt.Errorf("release name %q: use 1 to 63 lower-case letters, digits, '-' and '.', with a letter or digit at each end and beside each '.'", r.Name)
	}
	return errors.Join(checkNamespace(r.Namespace), r.History.check(), r.AdoptFrom.check(), r.OwnerRef.check(r), checkFuncs(r.Funcs))
}

func checkNamespace(namespace string) error {
	if faults := validation.IsDNS1123Label(namespace); len(faults) > 0 {
		return fmt.Errorf("release namespace %q: %s", namespace, strings.Join(faults, "; "))
	}
	return nil
}

func (r Release) checkSync() error {
	if r.Operation != "" && !isSync(r.Operation) {
		return fmt.Errorf("a sync's operation is install, upgrade or rollback, not %q", r.Operation)
	}
	if r.RunHooks && r.SkipHooks.All {
		return errors.New("hooks cannot be both run and all skipped")
	}
	return r.checkSavedPlan()
}

func isSync(op hooks.Operation) bool {
	return op == hooks.Install || op == hooks.Upgrade || op == hooks.Rollback
}
