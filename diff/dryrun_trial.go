package diff

import (
	"cmp"
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
	"github.com/keelson-sdk/keelson/internal/write"
)

// trial sends dry runs for one pair, and finds out what a refusal means. It caches nothing.
type trial struct{ *preparedPair }

func (t trial) dryRun(ctx context.Context, manifest map[string]any) (map[string]any, error) {
	select {
	case t.requests <- struct{}{}:
		defer func() { <-t.requests }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	answer, err := t.opts.DryRunner.DryRun(ctx, wrap(tree.CopyMap(manifest)), DryRunOptions{FieldManager: t.opts.FieldManager})
	t.opts.Logger.DebugContext(ctx, "dry run", "object", t.ref.String(), "failed", err != nil)
	if err != nil {
		return nil, err
	}
	if answer == nil || answer.Object == nil {
		return nil, errors.New("the dry run returned no object")
	}
	content, _, err := tree.Plain(answer.Object)
	return content, err
}

// withLiveMarks keeps Keelson's marks in place, as the real apply will.
func (t trial) withLiveMarks(manifest map[string]any) map[string]any {
	for _, name := range []string{"labels", "annotations"} {
		stated := object.Field(manifest, "metadata", name)
		if _, isMap := stated.(map[string]any); !isMap && stated != nil {
			continue
		}
		for key, value := range object.Map(t.liveContent, "metadata", name) {
			if object.IsMark(key) {
				manifest = tree.With(manifest, value, "metadata", name, key)
			}
		}
	}
	return manifest
}

// withoutCure sends the manifest less the fields that need the cure, so that an invalid
// or immutable change is still known before the write. immutable is the server's
// reason to refuse a change in place, or "".
func (t trial) withoutCure(ctx context.Context) (immutable string, err error) {
	_, refusal := t.dryRun(ctx, t.withLiveMarks(t.cure.Unemptied(t.manifest)))
	// If the cure clears a leftover field, the dry run still meets that field and may be
	// refused for it alone. Only the wording of the refusal counts then.
	isImmutable, err := apierr.IsImmutable(refusal), apierr.IfUnjudged(refusal)
	if err == nil && !isImmutable && !t.cure.Clears {
		isImmutable, err = t.isAcceptedAsNew(ctx, refusal)
	}
	if err != nil {
		return "", err
	}
	if isImmutable {
		return t.confidential().Text(refusal.Error()), nil
	}
	if name := object.TrialName(t.desired); name != "" && apierrors.IsInvalid(refusal) {
		// The manifest is at fault if a new object gets one of the same complaints.
		if err = t.tryAsNew(ctx, name); apierr.SharesCause(refusal, err) {
			return "", refusal
		}
	}
	return "", cmp.Or(ctx.Err(), apierr.IfUnjudged(err))
}

// isAcceptedAsNew reports whether a refusal is only of the change: the server would create an object from the same manifest.
func (t trial) isAcceptedAsNew(ctx context.Context, refusal error) (bool, error) {
	name := object.TrialName(t.desired)
	// If an ignore rule blocks a cure, the protected value may be the cause of the refusal.
	// Replacing the object would destroy that value.
	if name == "" || !apierr.MayBeImmutable(refusal) || len(t.cure.Blocked) > 0 || object.KeyOf(t.live).IsStorage() {
		return false, nil
	}
	err := t.tryAsNew(ctx, name)
	return err == nil || apierr.MeetsOnlyItsPredecessor(err), apierr.IfUnjudged(err)
}

func (t trial) tryAsNew(ctx context.Context, name string) error {
	manifest, _ := write.Tidy(t.cureKind, t.manifest)
	_, err := t.dryRun(ctx, tree.With(manifest, name, "metadata", "name"))
	return err
}
