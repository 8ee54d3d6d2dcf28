package apply

import (
	"errors"
	"fmt"
	"slices"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/cluster"
)

// RollbackReport says how the return to the last good revision went.
type RollbackReport struct {
	// To is the number of the revision returned to. It is zero if there is none, and Failure then says why.
	To int `json:"to,omitempty"`
	// Report is that of the rollback, or of a later repair. While that is under way, its
	// Outcome and the failed sync's are empty. Its Run is zero if the rollback has not begun, or was refused.
	Report
}

// setback is a failed sync that is to be rolled back, or has been. It is saved
// together with the failure, so whichever driver comes next does the rollback and
// does not try the manifests again. It lasts until another run begins.
type setback struct {
	// Manifests is the [identityOf] those that failed, and RequestID the request that they failed for.
	Manifests string `json:"manifests"`
	RequestID string `json:"requestID,omitempty"`
	// From is the revision that failed. To is the last good one, or zero, and GoodRun is its run.
	From    int `json:"from"`
	To      int `json:"to,omitempty"`
	GoodRun int `json:"goodRun,omitempty"`
	// Failed is the report of the run, whose state the rollback replaces.
	Failed Report `json:"failed"`
	// Refusal says why no rollback has begun, or will.
	Refusal *hooks.Diagnosis `json:"refusal,omitempty"`
}

// identityOf is the same for manifests that count as one revision.
func identityOf(release *Release, r *record, manifests []*manifest) string {
	if release.Revision != "" {
		return "named " + release.Revision
	}
	return contentDigest(r, manifests, release)
}

// setbackOf returns nil unless the run, which has just ended, calls for a rollback.
func setbackOf(in *intent, state hooks.State) *setback {
	h := &in.record.History
	// A repair that fails leaves its revision good, and a run that met a later one's marks is repeated.
	failed := h.present()
	if state.Outcome != hooks.Failed || wasOutdated(state) || failed.Outcome != hooks.Failed {
		return nil
	}
	// The rollback would overwrite the very edit for which the run has stopped.
	if state.Failure != nil && state.Failure.Reason == hooks.ReasonNotApproved {
		return nil
	}
	note := &setback{
		Manifests: identityOf(in.release, in.record, in.desired.all), RequestID: in.record.Main.RequestID,
		From: failed.Number, Failed: abridged(reportOf(in, state)),
	}
	if good, whyNot := wayBack(in.record); good == nil {
		note.Refusal = &hooks.Diagnosis{Reason: hooks.ReasonNoRevision, Message: "there is nothing to roll back to: " + whyNot}
	} else {
		note.To, note.GoodRun = good.Number, good.Run
	}
	return note
}

// wayBack returns the revision to return to if the present one fails, or else why there is none.
// It never passes over the last good revision for an older one, which the data may have outgrown.
func wayBack(r *record) (_ *revisionEntry, whyNot string) {
	present := r.History.present()
	good := r.History.lastGoodBefore(present.Number)
	switch {
	case good == nil && present.Operation == hooks.Install:
		return nil, "this is the first install"
	case good == nil:
		return nil, "the history holds no revision that succeeded"
	case good.Digest == present.Digest:
		return nil, fmt.Sprintf("the last good revision, %d, has these same manifests", good.Number)
	}
	if _, found := r.History.snapshotOf(good); !found {
		return nil, fmt.Sprintf("the manifests of the last good revision, %d, were not kept", good.Number)
	}
	return good, ""
}

// lacksWayBack returns a warning, for the start of an upgrade, if a failure of it could not be rolled back.
func lacksWayBack(in *intent, state hooks.State) *hooks.Diagnosis {
	if !in.release.History.RollbackOnFailure || state.Operation == hooks.Install || in.record.Main.Repair {
		return nil
	}
	if good, whyNot := wayBack(in.record); good == nil {
		return &hooks.Diagnosis{Reason: hooks.ReasonNoRevision, Message: "if this run fails, there is nothing to roll back to: " + whyNot}
	}
	return nil
}

// abridged bounds what a report adds to the record. Of a large release it keeps the objects that matter most.
func abridged(report Report) Report {
	const mostObjects = 500
	if len(report.Objects) > mostObjects {
		blamed := slices.DeleteFunc(slices.Clone(report.Objects), func(obj ObjectReport) bool { return obj.Diagnosis == nil })
		written := slices.DeleteFunc(report.Objects, func(obj ObjectReport) bool {
			return obj.Diagnosis != nil || obj.Result == Unchanged || obj.Result == Pending
		})
		report.Objects = slices.Concat(blamed, written)[:min(len(blamed)+len(written), mostObjects)]
	}
	return report
}

// isIn reports whether a record that was loaded later still has this setback.
func (note *setback) isIn(r *record) bool {
	now := r.History.Setback
	return now != nil && now.Failed.Run == note.Failed.Run && now.Manifests == note.Manifests
}

// hasBegun reports whether the present revision is the rollback, or a repair of it.
func (note *setback) hasBegun(r *record) bool { return r.History.present().Number > note.From }

// isSettled reports whether the rollback has come to an end, for better or worse.
func (note *setback) isSettled(r *record) bool {
	if !note.hasBegun(r) {
		return note.Refusal != nil
	}
	outcome := r.History.present().Outcome
	return outcome == hooks.Succeeded || outcome != "" && outcome != hooks.Superseded && !wasOutdated(r.Main.State)
}

// holdsBack reports whether manifests must not be tried now. A new request waits for the rollback to end.
func (note *setback) holdsBack(release *Release, r *record, identity string) bool {
	return note.To > 0 && note.Manifests == identity && (release.RequestID == note.RequestID || !note.isSettled(r))
}

// forRollback returns the options with which a failed sync is rolled back. Nobody has reviewed
// what that would delete, so the opt-ins that the sync had for data do not hold for it.
func forRollback(release Release) Release {
	release.RunHooks, release.Dialect, release.SavedPlan = false, "", nil
	release.Policy.DeleteProtected, release.Policy.DeleteConfirmed = false, false
	return release
}

// target returns the good revision.
func (note *setback) target(release *Release, r *record) (*rollbackTarget, error) {
	target, err := r.History.chooseTarget(note.To, false)
	if err != nil {
		return nil, err
	}
	if target.automatic = true; !release.Prune {
		target.prunesSince = note.GoodRun
	}
	return target, nil
}

// requestID returns the one under which the rollback runs. The host's own is about the manifests that
// failed, so it retries no rollback. But a blocking call that resumes one gets a deadline of its own.
func (note *setback) requestID(r *record, asked string, blocks bool) string {
	switch {
	case !note.hasBegun(r):
		return "rollback of " + note.RequestID
	case blocks && r.Main.State.CanSucceed():
		return asked
	}
	return r.Main.RequestID
}

// report describes the failed run, and how far the rollback has come.
func (note *setback) report(rollback Report) Report {
	report := note.Failed
	if rollback.Operation == "" {
		rollback.Operation = hooks.Rollback
	}
	if note.Refusal != nil {
		rollback.Outcome, rollback.Failure = hooks.Failed, note.Refusal
	}
	if rollback.Outcome == "" {
		// As with any run, an outcome means that there is nothing more to step.
		report.Outcome = ""
	}
	report.Rollback = &RollbackReport{To: note.To, Report: rollback}
	return report
}

// causes is the error of a blocking call: the failure, and then what went wrong with the rollback, if anything did.
func (note *setback) causes(rollbackErr error) error {
	if note.Refusal != nil {
		rollbackErr = note.Refusal.DeepCopy()
	}
	switch {
	case rollbackErr == nil:
		return note.Failed.Failure.DeepCopy()
	case note.To > 0:
		rollbackErr = fmt.Errorf("the rollback to revision %d did not succeed either: %w", note.To, rollbackErr)
	}
	return errors.Join(note.Failed.Failure.DeepCopy(), rollbackErr)
}

// refusalOf returns nil unless err is a verdict on the rollback, as opposed to a call that failed.
func refusalOf(err error) *hooks.Diagnosis {
	var why *hooks.Diagnosis
	switch {
	case errors.As(err, &why) && why.Reason == hooks.ReasonRequestFailed:
		return nil
	case why != nil:
		return why.DeepCopy()
	case errors.Is(err, ErrNoRevision):
		return &hooks.Diagnosis{Reason: hooks.ReasonNoRevision, Message: err.Error()}
	case errors.Is(err, ErrTooLarge):
		return &hooks.Diagnosis{Reason: hooks.ReasonInvalid, Message: err.Error()}
	case cluster.IsNotAllowed(err):
		return &hooks.Diagnosis{Reason: hooks.ReasonForbidden, Message: err.Error()}
	}
	return nil
}
