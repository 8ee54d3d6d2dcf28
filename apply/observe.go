package apply

import (
	"context"
	"errors"
	"slices"

	"github.com/keelson-sdk/keelson/hooks"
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
	if seen.contests = o.findContests(ctx, in, seen); !in.isRepair() {
		return seen, nil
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
	verdicts, err := machine.PreviewPruneTargets(ctx, liveTargets(in.release, removed), in.desired.objects)
	index := in.record.index()
	if err == nil && slices.ContainsFunc(verdicts, func(v hooks.PruneVerdict) bool { return v.Err != nil || hasNewUID(v, index[keyOf(v.Object)]) }) {
		if err = o.reader.learnRestoredUIDs(ctx, in); err == nil {
			verdicts, err = machine.PreviewPruneTargets(ctx, liveTargets(in.release, removed), in.desired.objects)
		}
	}
	return judgeRemoved(in.release, removed, verdicts), err
}
