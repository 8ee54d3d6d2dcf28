package main

import (
	"context"
	"errors"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/diff"
)

// preview returns what a sync would do. With an error it may return that too.
func (a *app) preview(ctx context.Context, name string, f releaseFlags) (*comparison, error) {
	c, release, err := a.open(name, f, a.stderr.warn)
	if err != nil {
		return nil, err
	}
	var preview apply.Preview
	err = failedIf(c.within(ctx, release.Timeouts.Operation, 0, func(ctx context.Context) (err error) {
		preview, err = c.Preview(ctx, release)
		return err
	}), standsInTheWay)
	if preview.Plan == nil || ctx.Err() != nil || errors.Is(err, errTimedOut) {
		return nil, err
	}
	found := &comparison{Objects: preview.Objects, Spared: preview.Spared, upToDate: preview.UpToDate}
	for _, hook := range preview.ChangedHooks {
		found.Objects = append(found.Objects, diff.Result{Ref: diff.Ref(hook.Ref), Action: hook.Action})
	}
	found.setPlan(preview.Plan)
	return found, err
}
