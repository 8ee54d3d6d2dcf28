package hooks

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/refs"
)

// PlanOptions shape a plan. The zero value runs every hook by its own tool's
// rules, prunes nothing and waits for health at the end.
type PlanOptions struct {
	// Revision names this rendering of the objects; by default it is a digest
	// of them. A Job that succeeded is not run again for the same revision and
	// operation, so a host whose rendering is not repeatable must supply one. By
	// default, a sync keeps the last run's revision if only test and delete hooks differ.
	Revision string
	// Funcs are the hooks that are Go functions. They count toward the default revision.
	Funcs []Func
	// Dialect forces one tool's rules on every object.
	Dialect Dialect
	// SkipHooks leaves hooks out.
	SkipHooks SkipHooks
	// Repair, unless nil, says that the revision has succeeded before.
	Repair *Repair
	// FinishInstall adds to an upgrade or rollback the post-install hooks that
	// have never succeeded. Set it after an install that wrote its objects and then
	// failed, until a sync has succeeded.
	FinishInstall bool
	// Secrets are masked in messages and logs, as those among the objects are. A
	// test or a delete may have no other way to know the release's.
	Secrets []*unstructured.Unstructured
	// NoWait drops the wait for health after the last wave, so that prunes follow
	// the applies at once. Hooks and dependencies are still awaited.
	NoWait bool
	// HealthBeforePostHooks makes Helm's post hooks wait for health, as Argo
	// CD's always do. Some charts' pods need the hook first, and then hang.
	HealthBeforePostHooks bool
	// Prune lists objects to remove, once the others are healthy. Their type and
	// metadata are enough. One whose spec holds what a manifest needs, such as a
	// node port, goes before that manifest. One that is also among the plan's objects
	// is left alone, unless the operation is Delete. One with a UID is removed only
	// if the live object has that UID.
	Prune []*unstructured.Unstructured
	// PruneTargets adds to Prune, for a host that keeps an inventory and no manifests.
	PruneTargets []PruneTarget
	// Blockers are those that the host has found in the cluster. They change the
	// plan's order, so pass the same ones until its run has ended.
	Blockers []Blocker
	// Existing are objects known to exist. A hook that needs one gets no warning that it comes too early.
	Existing []Ref
}

// PruneTarget is an object to remove, as an inventory knows it.
type PruneTarget struct {
	Object Ref
	// UID, unless empty, is the only object of that name that may go.
	UID types.UID
	// Annotations give its wave, and say whether it is kept or is a hook.
	Annotations map[string]string
	// FormerMarks are the labels or annotations by which a previous tool, such as Helm, marked
	// the object. If it still carries them and belongs to no release, it is pruned as the Owner's.
	FormerMarks map[string]string
	// SpareReason, unless empty, leaves the object in place, and is the message that says why.
	SpareReason string
}

// SkipHooks selects hooks to leave out of a plan.
type SkipHooks struct {
	All bool
	// Events are annotation values of either tool, such as "pre-upgrade" or
	// "PreSync". Each skips its phase for the hooks of both tools.
	Events []string
	// Names are written "name" or "Kind/name".
	Names []string
	// Message, unless empty, is what [Plan.Skipped] says of the hooks left out.
	Message string
}

// Action is what a stage does with its tasks.
type Action string

// The actions.
const (
	// ActionWriteHooks writes supporting hooks, one after another.
	ActionWriteHooks Action = "write-hooks"
	// ActionRunHooks starts hook Jobs and Pods together, calls functions one after another, and waits for their results.
	ActionRunHooks Action = "run-hooks"
	// ActionApply applies ordinary objects, in parallel where their kinds have no bearing on each other.
	ActionApply Action = "apply"
	// ActionAwait waits until applied objects are healthy.
	ActionAwait Action = "await"
	// ActionPrune deletes objects, unless they must be spared, and waits until they are gone.
	ActionPrune Action = "prune"
	// ActionCleanUp deletes hooks whose policy asks for it after success.
	ActionCleanUp Action = "clean-up"
)

func (a Action) writes() bool {
	return a == ActionApply || a == ActionWriteHooks || a == ActionRunHooks
}

// Stage is a part of a plan that ends before the next begins.
type Stage struct {
	Phase  Phase  `json:"phase"`
	Action Action `json:"action"`
	// Wave is the sync wave or hook weight.
	Wave  int    `json:"wave"`
	Tasks []Task `json:"tasks"`
}

// Task is one object in a stage.
type Task struct {
	Object Ref `json:"object"`
	// GenerateName says that Object.Name is a prefix, which each run completes.
	GenerateName bool `json:"generateName,omitempty"`
	// Protected says that the object holds data, so that neither a delete policy
	// nor a prune takes it without [Policy].DeleteProtected.
	Protected bool `json:"protected,omitempty"`
	// Hook is nil for an ordinary object.
	Hook *Hook `json:"hook,omitempty"`
	// Why says why the task comes before its usual turn, if it does.
	Why string `json:"why,omitempty"`
}

// Plan is the order of one operation. It never changes once made.
type Plan struct {
	operation Operation
	revision  string
	// digest covers the revision and the layout, to which a State's indexes refer.
	digest string
	// syncContent sums up the objects that take part in a sync. It is empty if the host names the revision.
	syncContent              string
	repairs, finishesInstall bool
	// input is what the plan was made from.
	input *planInput
	// stages[:successEnd] lead to success; the rest run after a failure.
	stages     []*stage
	successEnd int
	hooks      []*task
	crds       []*unstructured.Unstructured
	// outside are the objects that the plan only waits for.
	outside      []*task
	dependencies []Dependency
	// wanted holds every object that stays, hooks of other operations included.
	wanted   []object.Key
	skipped  []Diagnosis
	warnings []Diagnosis
	secrets  []*unstructured.Unstructured
}

type stage struct {
	phase  Phase
	action Action
	wave   int
	tasks  []*task
	// group is whose hooks an ActionCleanUp stage settles.
	group string
	// byNeed says that an ActionApply stage writes each object as soon as all that it needs is healthy.
	byNeed bool
	// makesWayFor are the tasks whose blockers an ActionPrune stage begins to remove. It waits until nothing else holds them up.
	makesWayFor []*task
}

// outsideStage stands for the stage of an object that the plan only waits for.
const outsideStage = -1

type task struct {
	role
	reading
	obj      *unstructured.Unstructured
	ref      Ref
	key      object.Key
	isSecret bool
	rank     int
	// id tells apart, and orders, hooks that share a generateName prefix.
	id    string
	phase Phase
	// stage and record are where the task's result is marked and saved.
	stage, record int
	// index is the task's position in that stage, and gate the stage that awaits it.
	index, gate int
	// protected says that the object holds data, and that its manifest does not allow deleting it.
	protected bool
	// owed says that the hook is due only because an install never finished.
	owed bool
	// placed says that a stage holds this Namespace or CRD already.
	placed bool
	// awaited says that a later stage relies on the object's health.
	awaited bool
	// definedHere says that the object's CRD is part of the plan.
	definedHere bool
	// function is set for a [Func].
	function *Func
	// target is what the host knows of a prune.
	target PruneTarget
	// after is the hook whose object a prune removes.
	after *task

	// needs are what the task waits for, or for a prune the other prunes that it depends on.
	needs []need
	// neededBy is a manifest that depends on the object, and dependents are the prunes that do.
	neededBy   *task
	dependents []*task
	// trails says that the task follows all of its wave's dependencies.
	trails bool
	// why says why the task comes before its usual turn.
	why string
}

func (t *task) isGatedBy(stage int) bool { return t.gate == stage && !t.isOutside() }

func (t *task) isOutside() bool { return t.stage == outsideStage }

func (t *task) generatesName() bool { return t.id != "" }

func (t *task) isWorkload() bool { return t.key.IsJobOrPod() }

// hasResult reports a Job, a Pod or a function: as a hook, it runs and is awaited.
func (t *task) hasResult() bool { return t.isWorkload() || t.function != nil }

// digest is the task's share in the default revision.
func (t *task) digest() string {
	if t.function != nil {
		return t.function.Digest()
	}
	return object.Digest(t.obj)
}

// isFoundation reports a Namespace or CRD: other objects cannot exist without it.
func (t *task) isFoundation() bool { return t.key.IsNamespace() || t.key.IsCRD() }

// NewPlan orders objects for one operation. It reads no cluster, and the order
// of objects does not matter. Namespaced objects must have their namespace set.
// The plan refers to the objects, which must not be changed while it is in use.
//
// Every object is planned, listed by [Plan.Skipped], or named in the error,
// which joins one [*Diagnosis] for each object at fault.
func NewPlan(objects []*unstructured.Unstructured, op Operation, opts PlanOptions) (*Plan, error) {
	if !op.valid() {
		return nil, fmt.Errorf("unknown operation %q; use install, upgrade, rollback, delete or test", op)
	}
	if opts.Dialect != "" && opts.Dialect != Helm && opts.Dialect != ArgoCD {
		return nil, fmt.Errorf("unknown dialect %q; use helm or argocd", opts.Dialect)
	}
	keys := newKeyIndex(len(objects) + len(opts.Funcs))
	tasks, inputErr := readTasks(objects, opts, keys)
	prunes, pruneErr := readPrunes(opts.Prune, opts.PruneTargets, opts.Dialect)
	skips, skipErr := newSkipper(opts.SkipHooks, op)
	funcs, funcErr := readFuncs(opts.Funcs, opts.Dialect)
	if err := errors.Join(inputErr, pruneErr, skipErr, funcErr); err != nil {
		return nil, err
	}
	for _, t := range funcs {
		keys.addTask(t)
		t.manifestDigest = t.digest()
	}
	tasks = append(tasks, funcs...)

	input := &planInput{operation: op, opts: opts, tasks: tasks, prunes: prunes, skips: skips, keyCount: keys.size()}
	if opts.Revision == "" {
		input.opts.Revision, input.syncContent = revisionsOf(tasks, op)
	}
	faults := checkReferences(tasks, keys)
	plan, misordered := input.layOut(nil)
	var errs []error
	for _, fault := range append(faults, misordered...) {
		// A fault in the order must not make a release impossible to delete or to roll back, since its stored manifests cannot be mended.
		if op == Delete || op == Rollback {
			plan.warnings = append(plan.warnings, *fault)
		} else {
			errs = append(errs, fault)
		}
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return plan, nil
}

// noteContent keeps the Secrets, whose values are masked, and the CRDs, which tell how to judge health.
func (p *Plan) noteContent(t *task) {
	if t.isSecret {
		p.secrets = append(p.secrets, t.obj)
	} else if t.key.IsCRD() {
		p.crds = append(p.crds, t.obj)
	}
}

// revisionsOf sums up all the objects and, for a sync, those that take part in one.
func revisionsOf(tasks []*task, op Operation) (revision, syncContent string) {
	inSync := func(trig trigger) bool { return slices.ContainsFunc(trig.operations, Operation.applies) }
	all, ofSync := make([]string, len(tasks)), make([]string, 0, len(tasks))
	for i, t := range tasks {
		if all[i] = t.manifestDigest; len(t.triggers) == 0 || slices.ContainsFunc(t.triggers, inSync) {
			ofSync = append(ofSync, t.manifestDigest)
		}
	}
	revision = object.Revision(all)
	switch {
	case !op.applies():
		return revision, ""
	case len(ofSync) == len(all):
		return revision, revision
	}
	return revision, object.Revision(ofSync)
}

// isRunnable is false for nil, and for a plan that was read from JSON and so has no manifests.
func (p *Plan) isRunnable() bool { return p != nil && p.digest != "" }

func (p *Plan) sumUp() string {
	size := 2
	for _, st := range p.stages {
		size += 3 + 4*len(st.tasks)
	}
	parts := append(make([]string, 0, size), string(p.operation), p.revision)
	for _, st := range p.stages {
		parts = append(parts, string(st.phase), string(st.action), strconv.Itoa(len(st.tasks)))
		for _, t := range st.tasks {
			parts = append(parts, t.key.Group, t.key.Kind, t.key.Namespace, t.key.Name)
		}
	}
	for _, t := range p.outside {
		parts = append(parts, refs.Reference(t.key))
	}
	return object.Sum(16, parts...)
}

// orZero lets a host inspect the nil plan that comes with an error.
func (p *Plan) orZero() *Plan {
	if p == nil {
		return &Plan{}
	}
	return p
}

// Operation returns the operation that was planned.
func (p *Plan) Operation() Operation { return p.orZero().operation }

// Revision returns [PlanOptions].Revision, or the digest that stands in for it.
func (p *Plan) Revision() string { return p.orZero().revision }

// Skipped returns the objects that take no part in the operation, each with the reason.
func (p *Plan) Skipped() []Diagnosis { return slices.Clone(p.orZero().skipped) }

// Warnings returns what looks like a mistake but does not prevent a run.
func (p *Plan) Warnings() []Diagnosis { return slices.Clone(p.orZero().warnings) }

// Stages returns the stages in order. Those of [PhaseFailure] come last.
func (p *Plan) Stages() []Stage {
	p = p.orZero()
	stages := make([]Stage, 0, len(p.stages))
	for _, st := range p.stages {
		if len(st.tasks) == 0 {
			continue
		}
		shown := Stage{Phase: st.phase, Action: st.action, Wave: st.wave, Tasks: make([]Task, len(st.tasks))}
		for i, t := range st.tasks {
			shown.Tasks[i] = Task{Object: t.ref, GenerateName: t.generatesName(), Protected: t.protected, Why: t.why}
			if t.hook != nil {
				hook := *t.hook
				shown.Tasks[i].Hook = &hook
			}
		}
		stages = append(stages, shown)
	}
	return stages
}

func (p *Plan) taskOf(entry written) *task {
	if entry.Stage == outsideStage {
		return p.outside[entry.Task]
	}
	return p.stages[entry.Stage].tasks[entry.Task]
}
