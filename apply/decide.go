package apply

import (
	"cmp"
	"errors"
	"slices"

	"github.com/keelson-sdk/keelson/hooks"
)

// decision is what a sync makes of the cluster as it finds it.
type decision struct {
	survey
	plan *hooks.Plan
	// repair says that nothing calls for the hooks.
	repair bool
	// upToDate says that there is nothing to write.
	upToDate bool
	adopting bool
}

// continues reports whether the last run is an unfinished or failed sync of these manifests.
func (s *session) continues() bool {
	last := s.record.Main.State
	return isSync(last.Operation) && last.Outcome != hooks.Succeeded && last.Revision == s.desired.revision &&
		cmp.Or(s.release.Operation, last.Operation) == last.Operation
}

func (s *session) asksAgain(last run) bool { return s.release.RequestID != last.RequestID }

func (s *session) operation(adopting bool) hooks.Operation {
	switch {
	case s.continues():
		return s.record.Main.State.Operation
	case s.release.Operation != "":
		return s.release.Operation
	case s.record.Installed || adopting:
		return hooks.Upgrade
	}
	return hooks.Install
}

// adopts reports whether the release takes over a running application. A
// Namespace or CRD that is there beforehand is no sign of one.
func (s *session) adopts(findings []finding) bool {
	return s.release.Policy.Adopt && slices.ContainsFunc(findings, func(f finding) bool {
		return f.foreign && !keyOf(f.ref).IsNamespace() && !keyOf(f.ref).IsCRD()
	})
}

// prunes is false for empty manifests without the opt-in, even if the survey
// found nothing to refuse: an object may appear before the prune.
func (s *session) prunes() bool {
	return s.release.Prune && (len(s.desired.ordinary) > 0 || s.release.AllowEmpty)
}

func (s *session) planSync(op hooks.Operation, repair bool, removed []*entry) (*hooks.Plan, error) {
	opts := s.release.planOptions(s.desired.revision)
	if repair {
		opts.SkipHooks.All, opts.SkipHooks.Message = true, "hooks do not run, because the revision is unchanged and nothing is missing"
	}
	if s.prunes() {
		opts.Prune = s.prunable(removed)
		for _, stub := range opts.Prune {
			s.desired.scopes.followCRD(stub)
		}
	}
	return hooks.NewPlan(s.desired.objects, op, opts)
}

// decide surveys the cluster and plans the next run. With a plan, an error
// lists what stands in its way.
func (s *session) decide(forSync bool) (decision, error) {
	// Bad annotations are reported without a look at any object.
	op := s.operation(false)
	plan, err := s.planSync(op, false, nil)
	if err != nil {
		return decision{}, err
	}
	var d decision
	d.findings = s.readLive()
	s.compare(d.findings, forSync)
	s.record.doubtUnconfirmedUIDs()
	if d.removed, err = s.surveyRemoved(); err != nil {
		return decision{}, err
	}
	d.adopting = s.adopts(d.findings)

	requested := s.release.RunHooks && s.asksAgain(s.record.Main)
	missing := slices.ContainsFunc(d.findings, func(f finding) bool { return f.missing() })
	if d.repair = s.isSynced(s.desired.revision) && !requested && !missing; d.repair {
		missesHook, err := s.missesHook(plan)
		if err != nil {
			return decision{}, err
		}
		d.repair = !missesHook
	}
	d.upToDate = d.repair && s.record.Main.State.Outcome == hooks.Succeeded && !slices.ContainsFunc(d.removed, isDoomed) &&
		!slices.ContainsFunc(d.findings, func(f finding) bool { return !f.inPlace() })
	if d.upToDate && forSync {
		d.plan = plan
		return d, nil
	}

	removed := s.noteRemoved(d.removed)
	if d.plan, err = s.planSync(s.operation(d.adopting), d.repair, removed); err != nil {
		return decision{}, err
	}
	return d, errors.Join(s.preflight(d.plan, d.survey), s.ctx.Err())
}

// noteRemoved returns the entries that the next run may prune, each with the
// annotations that its live object now has.
func (s *session) noteRemoved(verdicts []hooks.PruneVerdict) []*entry {
	index := s.record.index()
	var removed []*entry
	for _, verdict := range verdicts {
		e := index[keyOf(verdict.Object)]
		if e.Result == Pruned {
			if isGone(verdict) {
				continue
			}
			e.Result = Pending
		}
		if verdict.Live != nil {
			e.Annotations = removalAnnotations(verdict.Live)
		}
		removed = append(removed, e)
	}
	return removed
}
