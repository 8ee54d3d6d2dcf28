package diff

import (
	"context"
	"strings"

	"github.com/keelson-sdk/keelson/internal/merge"
)

// pairDiff chooses the step that answers for a prepared pair: a second walk, a dry run
// or a local merge. It hands that step's answer to the reporter.
type pairDiff struct {
	pair   *preparedPair
	report reporter
	// pending, if set, is why a dry run would mislead; see Differ.diff.
	pending Fallback
}

// diffPrepared returns the result for a pair. mayWalk says that a walk may settle it.
func diffPrepared(ctx context.Context, pair *preparedPair, mayWalk bool, pending Fallback) (Result, error) {
	pd := pairDiff{pair: pair, report: reporter{pair: pair, result: Result{Ref: pair.ref}}, pending: pending}
	if pair.manifest == nil {
		pd.report.fillWhole()
		return pd.report.result, nil
	}
	for _, repeat := range pair.repeats {
		pd.report.noteWorkaround(repeat.String())
	}
	if err := pd.run(ctx, mayWalk); err != nil {
		return Result{}, err
	}
	if err := pd.report.markWritten(ctx); err != nil {
		return Result{}, err
	}
	result := pd.report.result
	if result.Changed() || !pair.onlyRewritesStringData() {
		result.TakeOver = pair.takenOver
	}
	return result, nil
}

func (pd *pairDiff) run(ctx context.Context, mayWalk bool) error {
	pair, result := pd.pair, &pd.report.result
	if mayWalk {
		ignored, settled, err := pair.settleByWalk(ctx)
		if err != nil {
			return err
		}
		if settled {
			return pd.report.fillWalk(ctx, ignored)
		}
	}
	pd.report.noteLimits()
	if err := pair.findCure(ctx); err != nil {
		return err
	}
	if pair.cure.Entries != nil || len(pair.cure.Fixed) > 0 {
		return pd.predictCure(ctx)
	}
	if pair.opts.Strategy == StrategyAuto {
		if result.Fallback = pd.pending; pair.opts.DryRunner == nil {
			result.Fallback = FallbackNoDryRunner
		}
	}
	// The server cannot apply an object whose name it has yet to generate.
	if pair.opts.Strategy == StrategyLocal || result.Fallback != "" || pair.ref.Name == "" {
		return pd.mergeLocally(ctx)
	}
	return pd.askServer(ctx)
}

// mergeLocally fills the result from a prediction made without the server.
func (pd *pairDiff) mergeLocally(ctx context.Context) error {
	pd.report.result.Step = StepMerge
	kind, problems, err := pd.pair.kinds().best(ctx)
	if err != nil {
		return err
	}
	if len(problems) > 0 {
		return problems
	}
	out, err := pd.pair.predict(kind)
	if err != nil {
		return err
	}
	if pd.pair.live == nil {
		pd.report.fillWhole()
		return nil
	}
	if out.kind.Inferred {
		pd.report.note(NoteNoSchema, "no usable schema for %s, so its defaults are unknown and may show as changes; give its CRD", pd.pair.gvk.GroupKind())
	}
	out.after = merge.WithPendingPorts(kind, out.before, out.after)
	counted, err := pd.report.fill(ctx, out)
	if err != nil {
		return err
	}
	if reason := out.needsReplacing(counted); reason != "" {
		pd.report.requireReplace(reason)
	}
	return nil
}

// askServer fills the result from a dry run, cached or new. If the server gives no
// usable answer, it falls back on the local merge.
func (pd *pairDiff) askServer(ctx context.Context) error {
	sd, err := newServerDiff(ctx, pd.pair)
	if err != nil {
		return err
	}
	v, cached, err := sd.verdict(ctx)
	if err != nil {
		return err
	}
	if v.fallback != "" {
		pd.report.result.Fallback = v.fallback
		pd.report.note(NoteFallback, "%s", v.detail)
		return pd.mergeLocally(ctx)
	}
	pd.report.result.Step, pd.report.result.Cached = StepDryRun, cached
	switch {
	case pd.pair.live == nil:
		pd.report.fillWhole()
		return nil
	case v.immutable != "":
		return pd.predictReplace(ctx, v.immutable)
	}
	_, err = pd.report.fill(ctx, sd.outcome(v))
	return err
}

// predictReplace fills the result of a change that the server refuses to make in place.
// A refusal lists no changes, so those come from the local merge.
func (pd *pairDiff) predictReplace(ctx context.Context, reason string) error {
	kind, _, err := pd.pair.kinds().best(ctx)
	if err != nil {
		return err
	}
	out, err := pd.pair.predict(kind)
	if err != nil {
		return err
	}
	if _, err = pd.report.fill(ctx, out); err != nil {
		return err
	}
	pd.report.requireReplace(reason)
	return nil
}

// predictCure fills the result of an apply that needs a cure. A dry run would
// meet the object without it, so the local merge answers.
func (pd *pairDiff) predictCure(ctx context.Context) error {
	pair, result := pd.pair, &pd.report.result
	asks := pair.opts.Strategy != StrategyLocal && pair.opts.DryRunner != nil
	if asks {
		result.Fallback = FallbackTakeOver
	} else if pair.opts.Strategy == StrategyAuto {
		result.Fallback = FallbackNoDryRunner
	}
	for _, step := range pair.cure.Steps {
		pd.report.noteWorkaround(step)
	}
	if err := pd.mergeLocally(ctx); err != nil || result.Action == ActionReplace {
		return err
	}
	switch {
	case len(pair.cure.Fixed) > 0:
		pd.report.requireReplace(strings.Join(pair.cure.Fixed, ", ") + " cannot be removed in place")
		return nil
	case !asks || pd.pending != "":
		return nil
	case len(pair.takenOver) > 0 || len(result.Ignored) > 0:
		// A refusal might be about a field that the write removes, or holds back.
		return nil
	}
	immutable, err := trial{pair}.withoutCure(ctx)
	if immutable != "" {
		pd.report.requireReplace(immutable)
	}
	return err
}
