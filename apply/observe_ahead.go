package apply

import (
	"context"
	"fmt"
	"slices"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/refs"
)

// This part of the observer gathers what depends on how the release's objects bear on each other.

// findContests leaves out the claims that several nodes can mount. One that may not be read counts as exclusive.
func (o *observer) findContests(ctx context.Context, in *intent, seen survey) ([]contest, error) {
	contests, isShared := contestsIn(in, seen), map[object.Key]bool{{}: false}
	for _, c := range contests {
		if _, known := isShared[c.Claim]; !known {
			claim, err := o.reader.readOptional(ctx, hooks.Ref{APIVersion: "v1", Kind: c.Claim.Kind, Namespace: c.Claim.Namespace, Name: c.Claim.Name})
			if err != nil {
				return nil, err
			}
			isShared[c.Claim] = refs.IsSharedClaim(claim)
		}
	}
	return slices.DeleteFunc(contests, func(c contest) bool { return isShared[c.Claim] }), nil
}

// compareRestarts finds the workloads whose pods are to be rolled, and compares them anew with the restart included.
func (o *observer) compareRestarts(ctx context.Context, in *intent, findings []*finding) {
	restarted := addRestarts(in, findings)
	o.predictor.compare(ctx, in, restarted)
	for _, f := range restarted {
		f.effect.Notes = append(slices.Clip(f.effect.Notes), f.restart.note())
	}
}

// seeAhead sets aside the refusals of dry runs that the sync itself is expected to end.
func (o *observer) seeAhead(ctx context.Context, in *intent, d *decision) (err error) {
	for _, r := range refusalsAhead(d) {
		if name := apierr.DenyingPolicy(r.effect.Err); name != "" && len(r.before) > 0 {
			policy := hooks.Ref{APIVersion: "admissionregistration.k8s.io/v1", Kind: "ValidatingAdmissionPolicy", Name: name}
			if r.policy, err = o.reader.readOptional(ctx, policy); err != nil {
				return err
			}
		}
		cure, found := r.cure(d)
		if r.refusalMayEnd = r.mayEnd(); !found {
			continue
		}
		message := fmt.Sprintf("the server refuses it for now, but the sync deals with %s first: %s", cure, serversWords(r.effect))
		o.predictor.compareLocally(ctx, in, []*finding{r.finding})
		r.effect.Fallback = diff.FallbackEarlierWrite
		r.effect.Notes = append(slices.Clip(r.effect.Notes), diff.Note{Reason: diff.NoteFallback, Message: message})
	}
	return nil
}

// checkAhead gathers what [preflight] needs beyond the survey, now that the plan is known.
func (o *observer) checkAhead(ctx context.Context, in *intent, d *decision) {
	for _, f := range d.findings {
		if triesSuccessor(in, f) {
			f.successorErr = o.predictor.dryRunAsNew(ctx, in, object.With(f.obj, object.TrialName(f.obj), "metadata", "name"))
		}
	}
	if !o.predictor.inspects {
		for _, f := range rightsToTry(in, d.findings) {
			f.rightsErr = o.predictor.dryRunAsNew(ctx, in, f.obj)
		}
	}
	// Hooks get no dry run, which would meet the leftovers that the run replaces.
	local := tuned(o.predictor.localDiffer, in)
	d.hookErrs = map[*manifest]error{}
	for _, m := range plannedHooks(in, d.due) {
		_, d.hookErrs[m] = local.Diff(ctx, object.With(asChecked(m), m.ref.Name, "metadata", "name"), nil)
	}
}

// mixtures warns of each object that the run applied from an earlier rendering, unless it differs only in ignored fields.
func (o *observer) mixtures(ctx context.Context, in *intent) (warnings []hooks.Diagnosis) {
	differ := tuned(o.predictor.localDiffer, in)
	for _, m := range changedInMidRun(in) {
		live, err := o.reader.read(ctx, m.ref)
		if result, _ := differ.Diff(ctx, m.obj, live); err != nil || live != nil && result.Changed() {
			warnings = append(warnings, mixture(m.ref))
		}
	}
	return warnings
}
