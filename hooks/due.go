package hooks

import (
	"slices"
)

// Repair plans a sync of a revision that has succeeded before, to put the
// cluster back as that left it. No pre hook runs again.
type Repair struct {
	// Missing are the supporting hooks that should have stayed and are gone. They are written again.
	Missing []Ref `json:"missing,omitempty"`
	// PostHooks runs the post hooks too. Set it if an ordinary object has to be
	// re-created, since one of them may fill in a part of it, such as a webhook's CA.
	PostHooks bool `json:"postHooks,omitempty"`
}

// placement is one hook in one phase.
type placement struct {
	task  *task
	phase Phase
}

// dueHooks says in which phases of one plan a hook is due.
type dueHooks struct {
	operation Operation
	opts      PlanOptions
	// restored are the hooks that a repair writes again.
	restored map[placement]bool
	// argoPostWorkload says that a Job or Pod of Argo CD's runs in the post phase.
	argoPostWorkload bool
}

func newDueHooks(tasks []*task, op Operation, opts PlanOptions) dueHooks {
	due := dueHooks{operation: op, opts: opts, restored: map[placement]bool{}}
	if opts.Repair == nil {
		return due
	}
	for _, ref := range opts.Repair.Missing {
		if found, ok := lastWriterOf(ref, tasks, op); ok {
			due.restored[found] = true
		}
	}
	due.argoPostWorkload = slices.ContainsFunc(tasks, func(t *task) bool {
		return t.hasResult() && t.firesOn(op, PhasePost) && t.hook.Dialect == ArgoCD
	})
	return due
}

// lastWriterOf finds the manifest of a supporting hook. Several may have its name,
// for different events, and one that stays may belong to the install alone.
func lastWriterOf(ref Ref, tasks []*task, op Operation) (placement, bool) {
	for _, op := range []Operation{op, Install, Upgrade, Rollback} {
		for _, phase := range []Phase{PhasePost, PhaseMain, PhasePre} {
			isWriter := func(t *task) bool { return t.key == ref.key() && !t.isWorkload() && t.firesOn(op, phase) }
			if i := slices.IndexFunc(tasks, isWriter); i >= 0 {
				return placement{tasks[i], phase}, true
			}
		}
	}
	return placement{}, false
}

func (t *task) firesOn(op Operation, phase Phase) bool {
	return slices.ContainsFunc(t.triggers, func(trig trigger) bool { return trig.phase == phase && trig.firesOn(op) })
}

func (d dueHooks) includes(t *task, phase Phase) bool {
	fires, repair := t.firesOn(d.operation, phase), d.opts.Repair
	switch {
	case repair == nil:
		return fires || d.isOwed(t, phase)
	case d.restored[placement{t, phase}]:
		return true
	case !fires || !repair.PostHooks:
		return false
	}
	// Argo CD's post hooks may rely on a supporting hook of any earlier phase, which cleanup has deleted.
	supportsPostHook := d.argoPostWorkload && t.hook.Dialect == ArgoCD && !t.hasResult() && t.hook.DeleteOnSuccess
	return phase == PhasePost || phase == PhaseFailure || supportsPostHook
}

// isOwed reports a post-install hook that is in the plan only because the install never finished.
func (d dueHooks) isOwed(t *task, phase Phase) bool {
	return d.opts.FinishInstall && d.operation.applies() && phase == PhasePost && t.firesOn(Install, phase) && !t.firesOn(d.operation, phase)
}

// reasonToLeaveOut says why a repair does not run a hook of its operation.
func (d dueHooks) reasonToLeaveOut() string {
	if len(d.opts.Repair.Missing) == 0 && !d.opts.Repair.PostHooks {
		return "hooks do not run, because the revision is unchanged and nothing is missing"
	}
	return "it has succeeded for this revision, and a repair does not repeat it"
}

// DueFrom returns a copy of the plan with only the hooks that would run from state. It leaves
// out those that have succeeded for this revision, and those whose keelson.dev/run-when is
// not met. The copy is for display: give a [Machine] p itself, so that each step sees the same plan.
func (p *Plan) DueFrom(state State) *Plan {
	if p == nil || p.input == nil || len(p.hooks) == 0 {
		return p
	}
	plan := p.sameAs(state)
	next := state.next(plan, runIDs{})
	reused := map[hookIdentity]string{}
	for _, h := range next.Hooks {
		if h.Status == HookSucceeded && h.Cursor.Digest != "" {
			reused[h.identity()] = "its manifest is the one that last succeeded"
		} else if h.Status == HookSucceeded {
			reused[h.identity()] = "it has already succeeded for this revision"
		}
	}
	if len(reused) == 0 {
		return p
	}
	shown, _ := p.input.layOut(reused)
	return shown
}
