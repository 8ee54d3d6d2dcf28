package apply

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/object"
)

// observer gathers what the deciding code needs to know of the cluster. It never writes.
type observer struct {
	reader    objectReader
	kinds     kindFinder
	predictor *predictor
	// predictsLocally says that the predictor makes no dry run.
	predictsLocally bool
}

// survey looks at every object of the release.
func (o *observer) survey(ctx context.Context, in *intent, machine hooks.Machine) (seen survey, err error) {
	seen.findings = o.readAndCompare(ctx, in)
	o.compareRestarts(ctx, in, seen.findings)
	in.record.doubtUnconfirmedUIDs()
	if err := (estateFinder{o.reader, in}).survey(ctx, &seen); err != nil {
		return seen, err
	}
	if seen.removed, err = o.surveyRemoved(ctx, in, machine); err != nil {
		return seen, err
	}
	if seen.contests, err = o.findContests(ctx, in, seen); err != nil || !in.isRepair() {
		return seen, err
	}
	staying := in.record.stayingHooks(in.desired)
	lives, errs := o.reader.readAll(ctx, in, staying)
	for i, live := range lives {
		if live == nil || object.IsTerminating(live) {
			seen.missingHooks = append(seen.missingHooks, staying[i])
		}
	}
	return seen, errors.Join(errs...)
}

// surveyRemoved finds out what a prune would do, even if pruning is off.
func (o *observer) surveyRemoved(ctx context.Context, in *intent, machine hooks.Machine) ([]hooks.PruneVerdict, error) {
	removed, err := o.kinds.removedEntries(ctx, in, in.record.Main.State.Run+1)
	if err != nil || len(removed) == 0 {
		return nil, err
	}
	verdicts, err := o.previewPrunes(ctx, in, machine, removed)
	index := in.record.index()
	if err == nil && slices.ContainsFunc(verdicts, func(v hooks.PruneVerdict) bool { return v.Err != nil || hasNewUID(v, index[keyOf(v.Object)]) }) {
		if err = o.reader.learnRestoredUIDs(ctx, in); err == nil {
			verdicts, err = o.previewPrunes(ctx, in, machine, removed)
		}
	}
	return judgeRemoved(in.release, removed, verdicts), err
}

// previewPrunes waits for the server, since the plan depends on what is pruned. A kind that is broken is left to fail its own prune.
func (o *observer) previewPrunes(ctx context.Context, in *intent, machine hooks.Machine, removed []*entry) (verdicts []hooks.PruneVerdict, err error) {
	err = o.reader.gateway.Try(ctx, func() (err error) {
		verdicts, err = machine.PreviewPruneTargets(ctx, liveTargets(in.release, removed), in.desired.objects)
		for _, verdict := range verdicts {
			// Only a custom kind has a server of its own, which may stay down.
			isServerBusy := apierr.IsUnjudged(verdict.Err) && !object.IsCustomGroup(keyOf(verdict.Object).Group)
			if in.release.Prune && (isServerBusy || apierr.IsCutOff(verdict.Err)) {
				return readError(verdict.Object, verdict.Err)
			}
		}
		return err
	})
	return verdicts, err
}

// outsideCRDs returns, for custom kinds whose CRD is not in the release, as
// much of it as tells whether they ever have a status. Those that may not be read are left out.
func (o *observer) outsideCRDs(ctx context.Context, in *intent) (outlines []*unstructured.Unstructured, _ error) {
	asked := map[schema.GroupKind]bool{}
	for _, m := range in.desired.ordinary {
		gvk := m.kind
		mapping := in.desired.kinds.served[gvk]
		if mapping == nil || asked[gvk.GroupKind()] || in.desired.kinds.crds[gvk.GroupKind()] != nil {
			continue
		}
		if asked[gvk.GroupKind()] = true; in.health.Check(m.obj).Reason != health.ReasonNoStatus {
			continue
		}
		if crd, err := o.reader.readOptional(ctx, cluster.CRDOf(mapping.Resource.GroupResource())); err != nil {
			return nil, err
		} else if crd != nil {
			outlines = append(outlines, outlineOf(crd))
		}
	}
	return outlines, nil
}
