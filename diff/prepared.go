package diff

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/envvars"
	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/tree"
	"github.com/keelson-sdk/keelson/internal/write"
)

// preparedPair is a question that the fast check, walksClean, did not settle, with its
// objects converted into what the apply would send and find. The second walk, the
// local merge and the dry run all read it. It holds no part of the result.
type preparedPair struct {
	*question
	// manifest is what would be applied, and liveContent is live under the same
	// API version. Both are plain, and either may be nil.
	manifest, liveContent map[string]any
	// repeats are the repeated env names that were dropped from manifest.
	repeats []envvars.Repeat

	// entries are the managedFields that live would have once those of the managers in
	// takenOver are folded into ours. owned is what our field manager owns in them,
	// without Keelson's marks.
	entries   []merge.Entry
	takenOver []string
	owned     merge.Fields

	// cure is what must precede the apply to avoid a trap of server-side apply. It is zero
	// until findCure has run. cureKind is the schema that it goes by.
	cure     write.Cure
	cureKind *schema.Kind
}

func (q *question) prepare(ctx context.Context) (*preparedPair, error) {
	p := &preparedPair{question: q}
	err := q.checkSecretKeys()
	if err != nil {
		return nil, err
	}
	if q.desired != nil {
		if p.manifest, _, err = tree.Plain(q.desired.Object); err != nil {
			return nil, fmt.Errorf("read the manifest: %w", err)
		}
		p.manifest = merge.Prepare(withoutServerMetadata(p.manifest, q.ref.Namespace))
	}
	if q.live == nil {
		return p, p.tidy(ctx)
	}
	if p.liveContent, _, err = tree.Plain(q.live.Object); err != nil {
		return nil, fmt.Errorf("read the live object: %w", err)
	}
	p.liveContent = merge.Convert(merge.SecretAsData(p.liveContent), q.ref.APIVersion)
	takeOver, err := q.takeOver().Sparing(q.protectedFields(ctx), p.manifest, p.liveContent)
	if err != nil {
		return nil, err
	}
	p.entries, p.takenOver = takeOver.Entries(p.liveContent)
	for i, entry := range p.entries {
		if entry.AppliedBy(q.opts.FieldManager) {
			p.entries[i].Fields = withoutMarks(entry.Fields)
			p.owned = merge.Translate(p.entries[i].Fields, entry.APIVersion, q.ref.APIVersion)
		}
	}
	return p, p.tidy(ctx)
}

func (p *preparedPair) kinds() kindFinder {
	return kindFinder{gvk: p.gvk, manifest: p.manifest, live: p.liveContent, crds: p.crds, cache: p.schemas}
}

// tidy drops the nulls and repeated env names that are not applied.
func (p *preparedPair) tidy(ctx context.Context) (err error) {
	if p.manifest == nil {
		return nil
	}
	if p.cureKind, err = p.kinds().forCures(ctx); err != nil {
		return err
	}
	tidied, repeats := write.Tidy(p.cureKind, p.manifest)
	if at := slices.IndexFunc(repeats, func(repeat envvars.Repeat) bool { return repeat.Needed }); at >= 0 {
		problems := p.cureKind.Type.Validate(tidied)
		for i := range problems {
			if problems[i].Fault == schema.DuplicateKey && strings.HasSuffix(problems[i].Message, "[name="+repeats[at].Name+"]") {
				problems[i].Message = repeats[at].String()
			}
		}
		return problems
	}
	p.repeats = repeats
	p.manifest = write.WithAppliedNulls(p.cureKind.Type, tidied, p.manifest, p.liveContent, p.owned)
	return nil
}

// findCure sets p.cure. Package apply takes the same decision from package write.
func (p *preparedPair) findCure(ctx context.Context) (err error) {
	p.cure = write.FindCure(write.Apply{
		Kind: p.cureKind, Manifest: p.manifest, Live: p.liveContent, Entries: p.entries, FieldManager: p.opts.FieldManager,
		HidesCovered: true,
		Covered: func(pointer string) bool {
			var ignored *pathSet
			if err == nil {
				ignored, err = p.ignoredIn(ctx, p.liveContent, p.manifest)
			}
			return ignored.overlaps(pointer)
		},
	})
	return err
}

// cured returns the live object and its managedFields as the apply will find them.
func (p *preparedPair) cured() (live map[string]any, entries []merge.Entry) {
	live, entries = p.liveContent, p.entries
	if p.cure.Base != nil {
		live = p.cure.Base
	}
	if p.cure.Entries != nil {
		entries = p.cure.Entries
	}
	if len(p.cure.Fixed) > 0 {
		// The successor gets addresses of its own.
		live = tree.With(tree.With(live, nil, "spec", "clusterIP"), nil, "spec", "clusterIPs")
	}
	return live, entries
}

// predict merges the manifest into live.
func (p *preparedPair) predict(kind *schema.Kind) (outcome, error) {
	live, entries := p.cured()
	prediction, err := merge.Predict(kind, live, p.manifest, entries, p.opts.FieldManager)
	if refused := (schema.Problems{}); err != nil && !errors.As(err, &refused) {
		// The live object does not fit the schema, which may be older or newer than it. Merge
		// again with a schema that accepts anything.
		kind = schema.Infer(p.gvk)
		prediction, err = merge.Predict(kind, live, p.manifest, entries, p.opts.FieldManager)
	}
	if err != nil {
		return outcome{}, err
	}
	return outcome{kind: kind, before: p.shown(kind, p.liveContent), after: p.visible(prediction.Object, kind.HasStatus), owned: prediction.Owned}, nil
}

// protector is an [Ignorer] that knows what a sync sends in place of a manifest.
type protector interface {
	ProtectedManifest(ctx context.Context, desired, live *unstructured.Unstructured, manager string) (*unstructured.Unstructured, error)
}

// protected returns what a sync sends in place of the manifest, as far as the rules tell.
func (p *preparedPair) protected(ctx context.Context) (map[string]any, error) {
	rules, knowsWrites := p.opts.Ignore.(protector)
	if !knowsWrites {
		return p.manifest, nil
	}
	live := tree.With(p.liveContent, merge.Encode(p.entries), "metadata", "managedFields")
	protected, err := rules.ProtectedManifest(ctx, wrap(p.manifest), wrap(live), p.opts.FieldManager)
	if err != nil {
		return nil, err
	}
	return protected.Object, nil
}

// owner returns a manager of the live value at a path, preferring another to our own.
func (p *preparedPair) owner(at path) string {
	var owner string
	items, _ := object.Field(p.liveContent, "metadata", "managedFields").([]any)
	for _, item := range items {
		entry := merge.ReadEntry(item)
		if at.ownedIn(merge.Translate(entry.Fields, entry.APIVersion, p.ref.APIVersion)) {
			if owner = entry.Manager; owner != p.opts.FieldManager {
				break
			}
		}
	}
	return owner
}

// asLive gives content the managedFields of live, which rules may name.
func (p *preparedPair) asLive(content map[string]any) map[string]any {
	return tree.With(content, object.Field(p.liveContent, "metadata", "managedFields"), "metadata", "managedFields")
}

// onlyRewritesStringData reports a take-over whose only effect is to move our own keys of
// a Secret from stringData to data. That matters only when a key is dropped. A host that
// applies stringData itself undoes it each time, and so would never be up to date.
func (p *preparedPair) onlyRewritesStringData() bool {
	if !slices.Equal(p.takenOver, []string{p.opts.FieldManager}) || p.desired.Object["stringData"] == nil {
		return false
	}
	return !slices.ContainsFunc(merge.Entries(p.liveContent), func(entry merge.Entry) bool {
		return p.takeOver().Takes(entry) && !entry.AppliedBy(p.opts.FieldManager)
	})
}
