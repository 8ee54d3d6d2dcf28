package hooks

import "slices"

// A plan is made from the manifests alone. This file fits it to the state that it is run from.

// planInput is the checked arguments of [NewPlan].
type planInput struct {
	operation     Operation
	opts          PlanOptions
	syncContent   string
	tasks, prunes []*task
	skips         skipper
	// keyCount is one more than the highest [keyID] in tasks.
	keyCount int
	// firstOrder asks for the order of the first Keelson, which knew no dependencies and pruned before it awaited health.
	firstOrder bool
}

// layOut makes the plan, less the hooks in reused, which holds the reason for each.
// The faults are dependencies that the plan cannot heed.
func (in *planInput) layOut(reused map[hookIdentity]string) (*Plan, []*Diagnosis) {
	plan := &Plan{
		operation: in.operation, revision: in.opts.Revision, syncContent: in.syncContent, input: in,
		repairs: in.opts.Repair != nil, finishesInstall: in.opts.FinishInstall, secrets: slices.Clone(in.opts.Secrets),
	}
	var repeating []*task
	for _, t := range in.tasks {
		if plan.noteContent(t); t.repeatsEnv {
			repeating = append(repeating, t)
		}
	}
	l := layout{plan: plan, planInput: in, reused: reused, due: newDueHooks(in.tasks, in.operation, in.opts)}
	l.build()
	faults := slices.Concat(l.faults, linkNeeds(plan, in.tasks, in.keyCount))
	plan.warnings = slices.Concat(plan.warnings, needWarnings(plan, in.tasks), repeatWarnings(repeating))
	plan.digest = plan.sumUp()
	return plan, faults
}

// sameAs returns the plan as state's run knows it, if that is a run of the same work.
func (p *Plan) sameAs(state State) *Plan {
	// A run that the first Keelson began has no nonce. It is finished in its own order, and its outcome stands.
	staysWithRun := state.Outcome == "" || state.Done() && state.Outcome != Superseded
	if p.input != nil && state.Run > 0 && state.Cursor.Nonce == "" && state.Cursor.Plan != p.digest && staysWithRun {
		if first := p.input.inFirstOrder(); first.digest == state.Cursor.Plan {
			return first
		}
	}
	// Test and delete hooks make no new revision for a sync.
	if p.syncContent == "" || p.syncContent != state.Cursor.SyncContent || p.revision == state.Revision {
		return p
	}
	renamed := *p
	renamed.revision = state.Revision
	renamed.digest = renamed.sumUp()
	return &renamed
}

func (in *planInput) inFirstOrder() *Plan {
	plain := func(tasks []*task) (copies []*task) {
		for _, t := range tasks {
			copied := *t
			copied.dependsOn, copied.ungated = nil, false
			copies = append(copies, &copied)
		}
		return copies
	}
	first := *in
	first.tasks, first.prunes, first.firstOrder = plain(in.tasks), plain(in.prunes), true
	plan, _ := first.layOut(nil)
	return plan
}
