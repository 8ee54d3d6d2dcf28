package diff

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/safetext"
	"github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/write"
)

// webhookRest is how long a dry run is not repeated after a webhook failed to answer
// it.
const webhookRest = 30 * time.Second

// verdict is the cached result of a dry run. It shares no memory with the caller's
// objects.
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

// serverDiff gets the server's verdict on one pair, from the cache or by a dry run.
type serverDiff struct {
	trial
	kind *schema.Kind
	// before is what a diff shows of live, and ignored the fields in it that rules cover.
	before  map[string]any
	ignored *pathSet
	// givesUp says that the manifest lacks fields that we own.
	givesUp bool
	key     digest
}

func newServerDiff(ctx context.Context, pair *preparedPair) (*serverDiff, error) {
	sd := &serverDiff{trial: trial{pair}, kind: pair.kinds().structure()}
	sd.before = pair.shown(sd.kind, pair.liveContent)
	var err error
	if sd.before != nil {
		if sd.ignored, err = pair.ignoredIn(ctx, pair.asLive(sd.before), pair.manifest); err != nil {
			return nil, err
		}
	}
	sd.setKey()
	return sd, nil
}

// verdict returns the server's verdict, and whether it came without a request.
func (sd *serverDiff) verdict(ctx context.Context) (v *verdict, cached bool, err error) {
	v, cached, err = sd.verdicts.get(ctx, sd.key, func() (*verdict, error) { return sd.ask(ctx) })
	if err != nil {
		return nil, false, sd.explain(ctx, err)
	}
	return v, cached, nil
}

// outcome returns what the apply does to live according to v.
func (sd *serverDiff) outcome(v *verdict) outcome {
	// Ignored values are not part of the cache key, so a cached verdict cannot list them.
	// The local merge supplies them.
	edits := v.edits
	if sd.ignored != nil {
		edits = append(keep(sd.localEdits(), edit.ignored), edits...)
	}
	return outcome{sd.kind, sd.before, applyEdits(sd.before, edits), v.owned, v.admission}
}

// explain adds to a refusal what the local merge knows of its cause.
func (sd *serverDiff) explain(ctx context.Context, refusal error) error {
	if sd.live == nil || !apierrors.IsInvalid(refusal) || ctx.Err() != nil {
		return refusal
	}
	for _, clash := range clashes(keep(sd.localEdits(), edit.counts), sd.before, sd.masker(), sd.owner) {
		refusal = fmt.Errorf("%w; %s", refusal, safetext.Line(clash))
	}
	return refusal
}

// localEdits returns the edits that the local merge predicts. They only add detail to
// the server's answer, so if the merge fails there are simply none.
func (sd *serverDiff) localEdits() []edit {
	out, err := sd.predict(sd.kind)
	if err != nil {
		return nil
	}
	return differences(sd.kind.Type, out.before, out.after, sd.ignored, nil)
}

func (sd *serverDiff) ask(ctx context.Context) (*verdict, error) {
	answer, err := sd.dryRun(ctx, sd.withLiveMarks(sd.manifest))
	if apierrors.IsInvalid(err) && sd.live != nil {
		// The refusal may be about an ignored field, which the apply will hold back.
		if held, ok := sd.holdBackIgnored(ctx); ok {
			answer, err = sd.dryRun(ctx, held)
		}
	}
	isImmutable := sd.live != nil && apierr.IsImmutable(err)
	if err != nil && sd.live != nil && !isImmutable && sd.fallbackFor(err) == "" {
		var unjudged error
		if isImmutable, unjudged = sd.isAcceptedAsNew(ctx, err); unjudged != nil {
			return nil, unjudged
		}
	}
	v := &verdict{lifetime: sd.opts.CacheTTL}
	switch {
	case err == nil && sd.live != nil:
		return v, sd.read(ctx, answer, v)
	case err == nil:
	case isImmutable:
		v.immutable = sd.confidential().Text(err.Error())
	default:
		if v.fallback = sd.fallbackFor(err); v.fallback == "" {
			return nil, err
		}
		// Only a webhook's failure is cached, since it can be slow. The other failures are
		// cheap to repeat, and may not hold for the next caller.
		if v.detail, v.lifetime = sd.confidential().Text(err.Error()), 0; v.fallback == FallbackWebhook {
			v.lifetime = min(sd.opts.CacheTTL, webhookRest)
		}
	}
	return v, nil
}

// holdBackIgnored returns the manifest with live values in its ignored fields.
func (sd *serverDiff) holdBackIgnored(ctx context.Context) (map[string]any, bool) {
	out, err := sd.predict(sd.kind)
	if err != nil {
		return nil, false
	}
	ignoredAfter, err := sd.ignoredIn(ctx, out.after, sd.asLive(sd.before))
	edits := differences(sd.kind.Type, out.before, out.after, sd.ignored, ignoredAfter)
	if err != nil || !slices.ContainsFunc(edits, edit.ignored) {
		return nil, false
	}
	// What a sync sends also has the ignored fields that the manifest drops, and that must stay.
	sent, err := sd.protected(ctx)
	if err != nil {
		return nil, false
	}
	held := restrict(sd.kind.Type, applyEdits(out.before, keep(edits, edit.counts)), sent)
	return sd.withLiveMarks(held.(map[string]any)), true
}

// restrict returns whole with only the fields and list items that manifest has too.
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

func (sd *serverDiff) fallbackFor(err error) Fallback {
	status, _ := apierr.Status(err)
	says := func(fragments ...string) bool {
		return slices.ContainsFunc(fragments, func(fragment string) bool { return strings.Contains(status.Message, fragment) })
	}
	switch {
	case sd.opts.Strategy != StrategyAuto:
		return ""
	case apierr.IsWebhookUnreachable(err) || says("does not support dry run"):
		return FallbackWebhook
	case says("denied the request", "denied request", "violates PodSecurity", "exceeded quota", "failed quota"):
		return "" // Admission has judged the manifest, whatever the status code.
	case apierrors.IsForbidden(err):
		return FallbackForbidden
	case apierr.IsNamespaceMissing(err):
		return FallbackNamespaceMissing
	case apierrors.IsNotFound(err) || meta.IsNoMatchError(err):
		return FallbackKindMissing
	case says("request to convert CR to an invalid group/version", "request to convert CR from an invalid group/version", "no corresponding type for"):
		return FallbackStaleVersion
	case apierr.IsLostInConversion(err) && sd.live != nil && len(write.OtherVersions(wrap(sd.liveContent))) > 0:
		return FallbackStaleVersion
	case apierrors.IsInvalid(err) && len(sd.takenOver) > 0 && sd.givesUp:
		return FallbackTakeOver
	}
	return ""
}
