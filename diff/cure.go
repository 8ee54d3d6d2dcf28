package diff

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/envvars"
	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/redact"
	"github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/tree"
	"github.com/keelson-sdk/keelson/internal/write"
)

// This file predicts what package apply does about the traps of server-side apply.
// Both take the decision from package write.

// tidy drops the nulls and repeated env names that are not applied.
func (pd *pairDiff) tidy(ctx context.Context) (err error) {
	if pd.manifest == nil {
		return nil
	}
	if pd.cureKind, err = pd.kinds().forCures(ctx); err != nil {
		return err
	}
	tidied, repeats := write.Tidy(pd.cureKind, pd.manifest)
	if at := slices.IndexFunc(repeats, func(repeat envvars.Repeat) bool { return repeat.Needed }); at >= 0 {
		problems := pd.cureKind.Type.Validate(tidied)
		for i := range problems {
			if problems[i].Fault == schema.DuplicateKey && strings.HasSuffix(problems[i].Message, "[name="+repeats[at].Name+"]") {
				problems[i].Message = repeats[at].String()
			}
		}
		return problems
	}
	for _, repeat := range repeats {
		pd.note(NoteWorkaround, "%s", pd.confidential().Text(repeat.String()))
	}
	pd.manifest = write.WithAppliedNulls(pd.cureKind.Type, tidied, pd.manifest, pd.liveContent, pd.owned)
	return nil
}

func (pd *pairDiff) findCure(ctx context.Context) (err error) {
	pd.cure = write.FindCure(write.Apply{
		Kind: pd.cureKind, Manifest: pd.manifest, Live: pd.liveContent, Entries: pd.entries, FieldManager: pd.opts.FieldManager,
		HidesCovered: true,
		Covered: func(pointer string) bool {
			var ignored *pathSet
			if err == nil {
				ignored, err = pd.ignoredIn(ctx, pd.liveContent, pd.manifest)
			}
			return ignored.overlaps(pointer)
		},
	})
	return err
}

// cured returns the live object and its managedFields as the apply will find them.
func (pd *pairDiff) cured() (live map[string]any, entries []merge.Entry) {
	live, entries = pd.liveContent, pd.entries
	if pd.cure.Base != nil {
		live = pd.cure.Base
	}
	if pd.cure.Entries != nil {
		entries = pd.cure.Entries
	}
	if len(pd.cure.Fixed) > 0 {
		// The successor gets addresses of its own.
		live = tree.With(tree.With(live, nil, "spec", "clusterIP"), nil, "spec", "clusterIPs")
	}
	return live, entries
}

// predictCure fills the result of an apply that needs a cure. A dry run would
// meet the object without it, so the local merge answers.
func (pd *pairDiff) predictCure(ctx context.Context, pending Fallback) error {
	asks := pd.opts.Strategy != StrategyLocal && pd.opts.DryRunner != nil
	if asks {
		pd.result.Fallback = FallbackTakeOver
	} else if pd.opts.Strategy == StrategyAuto {
		pd.result.Fallback = FallbackNoDryRunner
	}
	for _, step := range pd.cure.Steps {
		pd.note(NoteWorkaround, "%s", pd.confidential().Text(step))
	}
	if err := pd.mergeLocally(ctx); err != nil || pd.result.Action == ActionReplace {
		return err
	}
	if len(pd.cure.Fixed) > 0 {
		pd.result.Action = ActionReplace
		pd.note(NoteImmutable, "%s cannot be removed in place", strings.Join(pd.cure.Fixed, ", "))
	} else if asks && pending == "" {
		return pd.askAboutTheRest(ctx)
	}
	return nil
}

// askAboutTheRest gets the server's verdict on the manifest less the fields that need
// the cure, so that an invalid or immutable change is still known before the write.
func (pd *pairDiff) askAboutTheRest(ctx context.Context) error {
	if len(pd.result.TakeOver) > 0 || len(pd.result.Ignored) > 0 {
		// A refusal might be about a field that the write removes, or holds back.
		return nil
	}
	sd := &serverDiff{pairDiff: pd, kind: pd.kinds().structure()}
	_, refusal := sd.dryRun(ctx, sd.withLiveMarks(pd.cure.Unemptied(pd.manifest)))
	// With a leftover still in place, only the wording can tell that a refusal is about something else.
	if apierr.IsImmutable(refusal) || !pd.cure.Clears && sd.isAcceptedAsNew(ctx, refusal) {
		pd.result.Action = ActionReplace
		pd.note(NoteImmutable, "%s", pd.confidential().Text(refusal.Error()))
		return nil
	}
	if name := object.TrialName(pd.desired); name != "" && apierrors.IsInvalid(refusal) {
		// The manifest is at fault if a new object gets one of the same complaints.
		if err := sd.tryAsNew(ctx, name); apierr.SharesCause(refusal, err) {
			return refusal
		}
	}
	return ctx.Err()
}

// isAcceptedAsNew reports whether a refusal is only of the change: the server would create an object from the same manifest.
func (sd *serverDiff) isAcceptedAsNew(ctx context.Context, refusal error) bool {
	name := object.TrialName(sd.desired)
	// A refusal that is owed to a protected value is no reason to destroy that value.
	if name == "" || !apierr.MayBeImmutable(refusal) || len(sd.cure.Blocked) > 0 || object.KeyOf(sd.live).IsStorage() {
		return false
	}
	err := sd.tryAsNew(ctx, name)
	return err == nil || apierr.MeetsOnlyItsPredecessor(err)
}

func (sd *serverDiff) tryAsNew(ctx context.Context, name string) error {
	manifest, _ := write.Tidy(sd.cureKind, sd.manifest)
	_, err := sd.dryRun(ctx, tree.With(manifest, name, "metadata", "name"))
	return err
}

// checkSecretKeys refuses a Secret with an invalid key, and does not say which.
func (q *question) checkSecretKeys() error {
	for _, obj := range []*unstructured.Unstructured{q.desired, q.live} {
		if field := redact.FieldWithInvalidKey(obj); field != "" {
			return schema.Problems{{Pointer: "/" + field, Field: field, Message: redact.InvalidKeyMessage}}
		}
	}
	return nil
}

// excuseStringData lets a host that applies stringData itself come to rest. Its
// entry is rewritten only so that a dropped key can be removed, and none is.
func (pd *pairDiff) excuseStringData() {
	onlyOurs := slices.Equal(pd.result.TakeOver, []string{pd.opts.FieldManager})
	if !onlyOurs || pd.result.Changed() || pd.desired.Object["stringData"] == nil {
		return
	}
	isOtherWrite := func(entry merge.Entry) bool {
		return pd.takeOver().Takes(entry) && !entry.AppliedBy(pd.opts.FieldManager)
	}
	if !slices.ContainsFunc(merge.Entries(pd.liveContent), isOtherWrite) {
		pd.result.TakeOver = nil
	}
}
