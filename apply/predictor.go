package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/redact"
	"github.com/keelson-sdk/keelson/internal/reveal"
	"github.com/keelson-sdk/keelson/internal/write"
)

// predictor finds out what writes would do, by diffs and dry runs.
type predictor struct {
	// gateway repeats a call if the session may wait. hasty never does.
	gateway, hasty *cluster.Gateway
	// differ may ask the server; localDiffer never does.
	differ, localDiffer *diff.Differ
	schemas             *schemas
	fieldManager        string
	// inspects says that no write will follow.
	inspects bool
	// crds holds each CRD outside the release that was read, by its kind.
	crds *sync.Map
}

// tuned returns a differ with the release's rules.
func tuned(base *diff.Differ, in *intent) *diff.Differ {
	return base.WithIgnore(in.release.Ignore).WithAdopt(in.release.AdoptManagers...).WithCRDs(in.desired.crds...)
}

// comparison is one diff to be made, and where its result goes.
type comparison struct {
	differ *diff.Differ
	pair   diff.Pair
	result *diff.Result
}

// compare fills in each finding's drift and effect, in place of any that it had.
func (p *predictor) compare(ctx context.Context, in *intent, findings []*finding) {
	if len(findings) == 0 {
		return
	}
	for _, f := range findings {
		f.effect = diff.Result{}
	}
	p.diffAll(ctx, p.findDrift(ctx, in, findings))
	for _, f := range findings {
		f.effect = effectOf(f.drift, f.effect)
	}
}

// findDrift fills in each finding's drift and its planned write. It returns the
// comparisons that are still needed for the writes whose effect differs from the drift.
func (p *predictor) findDrift(ctx context.Context, in *intent, findings []*finding) (effects []comparison) {
	rules := in.release.Ignore.WithCRDs(crdsOf(findings)...)
	usual, local := tuned(p.differ, in).WithIgnore(rules), tuned(p.localDiffer, in).WithIgnore(rules)
	adopting := usual.WithAdopt(write.Deployers...)
	differs := make([]*diff.Differ, len(findings))
	var drifts, again []comparison
	for i, f := range findings {
		switch differs[i] = usual; {
		case f.expired || f.leftAlone:
			continue
		case f.live == nil && keyOf(f.ref).IsCRD() && !p.inspects:
			// A sync only wants to know of a refusal, and a dry run of a new CRD costs as much as creating it.
			differs[i] = local
		case f.foreign && in.release.Policy.Adopt:
			differs[i] = adopting
		}
		pair := diff.Pair{Desired: f.compared(p.fieldManager), Live: f.live, Err: f.readErr}
		drifts = append(drifts, comparison{differs[i], pair, &f.drift})
	}
	p.diffAll(ctx, drifts)

	all := reveal.All{Rules: rules}
	unruled := map[*diff.Differ]*diff.Differ{usual: usual.WithIgnore(all), local: local.WithIgnore(all), adopting: adopting.WithIgnore(all)}
	for i, f := range findings {
		if f.inPlace() || f.leftAlone || f.readErr != nil {
			continue
		}
		planned, _, err := decideWrite(ctx, in, f, p, nil)
		if apierr.IsUnjudged(err) {
			f.drift = diff.Result{Ref: diff.Ref(f.ref), Action: diff.ActionUnknown, Err: fmt.Errorf("%s: %w", f.ref, err)}
		}
		if err != nil {
			// Any other error is that of faulty ignore rules, and the drift already holds it.
			continue
		}
		f.planned = planned
		// A dry run does not see a field that a hook is about to add to a CRD.
		if apierr.IsRefusal(f.drift.Err) && hooks.IsHook(in.desired.kinds.crds[keyOf(f.ref).GroupKind()]) {
			differs[i] = local
			again = append(again, comparison{local, diff.Pair{Desired: f.obj, Live: f.live}, &f.drift})
		}
		isWritten := f.live != nil && (!f.foreign || in.release.Policy.Adopt) && !f.needsOnlyTakeOver()
		if isWritten && (planned.Object != f.obj || !planned.Cure.IsZero() || len(f.drift.Ignored) > 0) {
			if f.drift.Fallback == diff.FallbackCRDChanges {
				differs[i] = local
			}
			effects = append(effects, comparison{unruled[differs[i]], diff.Pair{Desired: planned.Object, Live: f.live}, &f.effect})
		}
	}
	p.diffAll(ctx, again)
	return effects
}

// needsOnlyTakeOver reports an object that is in place once its managedFields are patched, so that no apply follows.
func (f *finding) needsOnlyTakeOver() bool {
	patched := *f
	patched.drift.TakeOver = nil
	return patched.inPlace()
}

// diffAll makes the comparisons, those of one differ together. The results hold the errors.
func (p *predictor) diffAll(ctx context.Context, pending []comparison) {
	ctx = context.WithValue(ctx, callerKey{}, p.hasty)
	for len(pending) > 0 {
		var batch []comparison
		differ := pending[0].differ
		pending = slices.DeleteFunc(pending, func(c comparison) bool {
			if c.differ == differ {
				batch = append(batch, c)
			}
			return c.differ == differ
		})
		_ = p.gateway.Try(ctx, func() (unanswered error) {
			pairs := make([]diff.Pair, len(batch))
			for i, c := range batch {
				pairs[i] = c.pair
			}
			results, _ := differ.DiffPairs(ctx, pairs)
			var again []comparison
			for i, c := range batch {
				if *c.result = results[i]; c.pair.Err == nil && apierr.IsPassing(c.result.Err) && !apierr.IsWebhookUnreachable(c.result.Err) {
					again, unanswered = append(again, c), c.result.Err
				}
			}
			batch = again
			return unanswered
		})
	}
}

// dryRunAsNew tries the write that would create an object from its manifest.
func (p *predictor) dryRunAsNew(ctx context.Context, in *intent, manifest *unstructured.Unstructured) error {
	obj, err := p.asNew(ctx, in, manifest)
	if err == nil {
		_, err = p.gateway.DryRun(ctx, obj)
	}
	return redact.From(manifest).Error(err)
}

// withoutWaiting returns a predictor for use within a run, whose machine makes the retries.
func (p *predictor) withoutWaiting() *predictor {
	hasty := *p
	hasty.gateway = p.hasty
	return &hasty
}

// compareLocally compares the findings anew, with no dry run.
func (p *predictor) compareLocally(ctx context.Context, in *intent, findings []*finding) {
	local := *p
	local.differ = p.localDiffer
	local.compare(ctx, in, findings)
}

// The differ is shared by all calls of an engine, so what a dry run needs to know of its caller travels in the context.
type (
	// callerKey carries the caller's gateway, so that a dry run has the rights of the engine that asked for it.
	callerKey     struct{}
	newObjectsKey struct{}
)

func dryRunAsCaller(ctx context.Context, obj *unstructured.Unstructured, _ diff.DryRunOptions) (*unstructured.Unstructured, error) {
	gateway, ok := ctx.Value(callerKey{}).(*cluster.Gateway)
	if !ok {
		return nil, errors.New("a dry run was asked for outside a call of the engine")
	}
	unread, _ := ctx.Value(newObjectsKey{}).(newObjects)
	proof := unread[object.KeyOf(obj)]
	if proof == nil {
		return gateway.DryRun(ctx, obj)
	}
	answer, isAbsent, err := gateway.DryRunNew(ctx, obj)
	proof.Store(isAbsent)
	return answer, err
}
