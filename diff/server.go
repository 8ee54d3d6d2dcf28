package diff

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// webhookRest is how long a webhook that did not answer is left alone.
const webhookRest = 30 * time.Second

// verdict is what is kept of a dry run. It shares nothing with any object.
type verdict struct {
	// edits lead from live to the server's answer, ignored fields aside.
	edits, admission []edit
	owned            merge.Fields
	// immutable is the server's reason to refuse a change in place.
	immutable string
	// fallback says why there is no answer, and detail is the server's words.
	fallback Fallback
	detail   string
	lifetime time.Duration
}

// inquiry is the third step's work on one job.
type inquiry struct {
	*job
	kind    *schema.Kind
	before  map[string]any
	ignored *pathSet
	// givesUp says that the manifest lacks fields that we own.
	givesUp bool
	key     digest
}

func (j *job) newInquiry(ctx context.Context) (*inquiry, error) {
	in := &inquiry{job: j, kind: j.structure()}
	in.before = j.shown(in.kind, j.liveContent)
	var err error
	if in.before != nil {
		if in.ignored, err = j.ignoredIn(ctx, j.asLive(in.before), j.manifest); err != nil {
			return nil, err
		}
	}
	in.setKey()
	return in, nil
}

// askServer is the third step. It sets the result's Fallback if it has no answer.
func (j *job) askServer(ctx context.Context) error {
	in, err := j.newInquiry(ctx)
	if err != nil {
		return err
	}
	v, cached, err := j.verdicts.get(ctx, in.key, func() (*verdict, error) { return in.ask(ctx) })
	if err != nil {
		return in.explain(ctx, err)
	}
	if j.result.Fallback = v.fallback; v.fallback != "" {
		j.note(NoteFallback, "%s", v.detail)
		return nil
	}
	j.result.Step, j.result.Cached = StepDryRun, cached
	switch {
	case j.live == nil:
		j.reportWhole()
		return nil
	case v.immutable != "":
		return in.reportReplace(ctx, v.immutable)
	}
	// Ignored values come and go without a new dry run, so the merge supplies them.
	edits := v.edits
	if in.ignored != nil {
		edits = append(keep(in.localEdits(in.kind), edit.ignored), edits...)
	}
	_, err = j.report(ctx, outcome{in.kind, in.before, applyEdits(in.before, edits), v.owned, v.admission})
	return err
}

func (in *inquiry) reportReplace(ctx context.Context, reason string) error {
	kind, _, err := in.findKind(ctx)
	if err != nil {
		return err
	}
	out, err := in.predict(kind)
	if err != nil {
		return err
	}
	if _, err = in.report(ctx, out); err != nil {
		return err
	}
	in.result.Action = ActionReplace
	in.note(NoteImmutable, "%s", reason)
	return nil
}

// explain adds to a refusal what the local merge knows of its cause.
func (in *inquiry) explain(ctx context.Context, refusal error) error {
	if in.live == nil || !apierrors.IsInvalid(refusal) || ctx.Err() != nil {
		return refusal
	}
	in.noteClashes(keep(in.localEdits(in.kind), edit.counts), in.before, in.masker())
	for _, note := range in.result.Notes {
		if note.Reason == NoteClash {
			refusal = fmt.Errorf("%w; %s", refusal, note.Message)
		}
	}
	return refusal
}

// localEdits are the local merge's. The server's word counts, so an error gives none.
func (in *inquiry) localEdits(kind *schema.Kind) []edit {
	out, err := in.predict(kind)
	if err != nil {
		return nil
	}
	return differences(in.kind.Type, out.before, out.after, in.ignored, nil)
}

func (in *inquiry) ask(ctx context.Context) (*verdict, error) {
	answer, err := in.dryRun(ctx, in.withLiveMarks(in.manifest))
	if apierrors.IsInvalid(err) && in.live != nil {
		// The refusal may be about an ignored field, which the apply will hold back.
		if held, ok := in.holdBackIgnored(ctx); ok {
			answer, err = in.dryRun(ctx, held)
		}
	}
	v := &verdict{lifetime: in.opts.CacheTTL}
	switch {
	case err == nil && in.live != nil:
		return v, in.read(ctx, answer, v)
	case err == nil:
	case in.live != nil && apierr.IsImmutable(err):
		v.immutable = in.confidential().Text(err.Error())
	default:
		if v.fallback = in.fallbackFor(err); v.fallback == "" {
			return nil, err
		}
		// The other reasons cost the server little, and may not hold for the next caller.
		if v.detail, v.lifetime = in.confidential().Text(err.Error()), 0; v.fallback == FallbackWebhook {
			v.lifetime = min(in.opts.CacheTTL, webhookRest)
		}
	}
	return v, nil
}

func (in *inquiry) dryRun(ctx context.Context, manifest map[string]any) (map[string]any, error) {
	select {
	case in.requests <- struct{}{}:
		defer func() { <-in.requests }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	answer, err := in.opts.DryRunner.DryRun(ctx, wrap(tree.CopyMap(manifest)), DryRunOptions{FieldManager: in.opts.FieldManager})
	in.opts.Logger.DebugContext(ctx, "dry run", "object", in.ref.String(), "failed", err != nil)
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
func (in *inquiry) withLiveMarks(manifest map[string]any) map[string]any {
	for _, name := range []string{"labels", "annotations"} {
		stated := object.Field(manifest, "metadata", name)
		if _, isMap := stated.(map[string]any); !isMap && stated != nil {
			continue
		}
		for key, value := range object.Map(in.liveContent, "metadata", name) {
			if object.IsMark(key) {
				manifest = tree.With(manifest, value, "metadata", name, key)
			}
		}
	}
	return manifest
}

// holdBackIgnored returns the manifest with live values in its ignored fields.
func (in *inquiry) holdBackIgnored(ctx context.Context) (map[string]any, bool) {
	out, err := in.predict(in.kind)
	if err != nil {
		return nil, false
	}
	ignoredAfter, err := in.ignoredIn(ctx, out.after, in.asLive(in.before))
	edits := differences(in.kind.Type, out.before, out.after, in.ignored, ignoredAfter)
	if err != nil || !slices.ContainsFunc(edits, edit.ignored) {
		return nil, false
	}
	held := restrict(in.kind.Type, applyEdits(out.before, keep(edits, edit.counts)), in.manifest)
	return in.withLiveMarks(held.(map[string]any)), true
}

// restrict returns those parts of whole that a manifest speaks of.
func restrict(t *schema.Type, whole, manifest any) any {
	fields, isMap := manifest.(map[string]any)
	items, isList := manifest.([]any)
	wholeFields, wholeIsMap := whole.(map[string]any)
	wholeItems, _ := whole.([]any)
	switch {
	case isMap && wholeIsMap && (t == nil || !t.Atomic):
		kept := make(map[string]any, len(fields))
		for name, value := range fields {
			if stored, present := wholeFields[name]; present {
				kept[name] = restrict(t.Child(name), stored, value)
			}
		}
		return kept
	case isList && t.Associative():
		kept := []any{}
		for i, at := range matchByKey(t, wholeItems, items) {
			if at != absent {
				kept = append(kept, restrict(t.Elem, wholeItems[at], items[i]))
			}
		}
		return kept
	}
	return whole
}

// dependsOnCaller reports a refusal that another user might not get. A DryRunner
// may take its credentials from the context.
func dependsOnCaller(err error) bool {
	return apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) || strings.Contains(err.Error(), " denied ")
}

func (in *inquiry) fallbackFor(err error) Fallback {
	status, _ := apierr.Status(err)
	says := func(fragments ...string) bool {
		return slices.ContainsFunc(fragments, func(fragment string) bool { return strings.Contains(status.Message, fragment) })
	}
	switch {
	case in.opts.Strategy != StrategyAuto:
		return ""
	case apierr.IsWebhookUnreachable(err) || says("does not support dry run"):
		return FallbackWebhook
	case says("denied the request", "denied request", "violates PodSecurity", "exceeded quota", "failed quota"):
		return "" // Admission has judged the manifest, whatever the status code.
	case apierrors.IsForbidden(err):
		return FallbackForbidden
	case apierrors.IsNotFound(err) && status.Details != nil && status.Details.Kind == "namespaces":
		return FallbackNamespaceMissing
	case apierrors.IsNotFound(err) || meta.IsNoMatchError(err):
		return FallbackKindMissing
	case says("request to convert CR to an invalid group/version", "request to convert CR from an invalid group/version", "no corresponding type for"):
		return FallbackStaleVersion
	case apierrors.IsInvalid(err) && len(in.result.TakeOver) > 0 && in.givesUp:
		return FallbackTakeOver
	}
	return ""
}
