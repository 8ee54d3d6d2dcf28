package diff

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/reveal"
	"github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/tree"
	"github.com/keelson-sdk/keelson/internal/write"
)

// A rule hides a field from a diff, but does not keep every value from a write.
// This file tells the two apart.

// protector is an [Ignorer] that knows what a sync sends in place of a manifest.
type protector interface {
	ProtectedManifest(ctx context.Context, desired, live *unstructured.Unstructured, manager string) (*unstructured.Unstructured, error)
}

// protectedFields finds the fields that a take-over spares. It is nil if there are no rules.
func (q *question) protectedFields(ctx context.Context) merge.VisitIgnored {
	var rules reveal.Rules = q.opts.Ignore
	if revealing, ok := rules.(reveal.All); ok {
		rules = revealing.Rules
	}
	if rules == nil {
		return nil
	}
	return func(obj, other *unstructured.Unstructured, visit func(pointer, rule string) bool) error {
		return rules.VisitIgnored(ctx, obj, other, visit)
	}
}

// markWritten finds the ignored differences that the next apply would write.
func (pd *pairDiff) markWritten(ctx context.Context) error {
	if !slices.ContainsFunc(pd.ignoredEdits, pd.mayBeWritten) {
		return nil
	}
	kind := pd.kinds().offline()
	if pd.replacesObject() {
		pd.entries = write.AsSoleOwner(pd.liveContent, pd.opts.FieldManager)
	}
	return pd.markWrittenAs(ctx, kind)
}

// markWrittenOverBase is markWritten for two manifests. The base stands for an object that only we have written.
func (pd *pairDiff) markWrittenOverBase(ctx context.Context, kind *schema.Kind) error {
	if len(pd.ignoredEdits) == 0 {
		return nil
	}
	pd.entries = []merge.Entry{{
		Manager: pd.opts.FieldManager, Operation: merge.OperationApply, APIVersion: pd.ref.APIVersion, Fields: merge.FieldsOf(kind, pd.liveContent),
	}}
	return pd.markWrittenAs(ctx, kind)
}

// mayBeWritten spares the common case, a value that is another manager's alone, the cost of a merge.
func (pd *pairDiff) mayBeWritten(e edit) bool {
	if e.rule == RuleAdmission {
		return false
	}
	if e.op != OpChange || e.path.ownedIn(pd.owned) || pd.replacesObject() {
		return true
	}
	owner := pd.owner(e.path)
	return owner == "" || owner == "before-first-apply"
}

// replacesObject reports that the write would create a new object, in which no other manager has a field.
func (pd *pairDiff) replacesObject() bool {
	return pd.result.Action == ActionReplace || object.ForcesReplace(pd.desired)
}

// protected returns what a sync sends in place of the manifest, as far as the rules tell.
func (pd *pairDiff) protected(ctx context.Context) (map[string]any, error) {
	rules, knowsWrites := pd.opts.Ignore.(protector)
	if !knowsWrites {
		return pd.manifest, nil
	}
	live := tree.With(pd.liveContent, merge.Encode(pd.entries), "metadata", "managedFields")
	protected, err := rules.ProtectedManifest(ctx, wrap(pd.manifest), wrap(live), pd.opts.FieldManager)
	if err != nil {
		return nil, err
	}
	return protected.Object, nil
}

func (pd *pairDiff) markWrittenAs(ctx context.Context, kind *schema.Kind) (err error) {
	if _, knowsWrites := pd.opts.Ignore.(protector); !knowsWrites {
		return nil
	}
	sent := *pd
	if sent.manifest, err = pd.protected(ctx); err != nil {
		return err
	}
	// If the merge fails, nothing shows that a value would stay.
	out, err := sent.predict(kind)
	allWritten := err != nil || pd.replacesObject() && !write.HandsOnValues(pd.live)
	written := map[string]bool{}
	if !allWritten {
		for _, e := range differences(kind.Type, out.before, out.after, nil, nil) {
			for length := 1; length <= len(e.path); length++ {
				field := e.path[:length].field()
				written[field] = written[field] || length == len(e.path)
			}
		}
	}
	for i, e := range pd.ignoredEdits {
		pd.result.Ignored[i].Written = e.rule != RuleAdmission && (allWritten || overlaps(written, e))
	}
	return nil
}

// overlaps reports whether e is at, above or below a written field. written maps
// those fields to true, and their parents to false.
func overlaps(written map[string]bool, e edit) bool {
	for length := 1; length < len(e.path); length++ {
		if written[e.path[:length].field()] {
			return true
		}
	}
	isWritten, leadsToWritten := written[e.path.field()]
	return isWritten || leadsToWritten && e.op != OpReorder
}
