package apply

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// removedEntries returns the ordinary entries, listed before the given run, that the manifests no longer hold.
func (s *session) removedEntries(before int) ([]*entry, error) {
	held := func(e *entry) bool { return s.desired.byKey[keyOf(e.Ref)] != nil }
	removed := slices.DeleteFunc(s.record.listedBefore(before), func(e *entry) bool { return e.Hook && !e.WasOrdinary || held(e) })
	err := s.readdress(removed)
	return slices.DeleteFunc(removed, held), err
}

// prunable leaves out the Namespace that holds the record.
func (s *session) prunable(entries []*entry) []*unstructured.Unstructured {
	stubs := make([]*unstructured.Unstructured, 0, len(entries))
	for _, e := range entries {
		if !s.isHome(e.Ref) {
			stubs = append(stubs, e.stub())
		}
	}
	return stubs
}

func (s *session) isHome(ref hooks.Ref) bool {
	return keyOf(ref).IsNamespace() && ref.Name == s.release.Namespace
}

// surveyRemoved finds out what a prune would do, even if pruning is off.
func (s *session) surveyRemoved() ([]hooks.PruneVerdict, error) {
	entries, err := s.removedEntries(s.record.Main.State.Run + 1)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	stubs := s.prunable(entries)
	for _, stub := range stubs {
		// With no manifest left to edit, taking an annotation off the live object is how it is let go.
		stub.SetAnnotations(nil)
	}
	plan, err := hooks.NewPlan(s.desired.objects, hooks.Upgrade, hooks.PlanOptions{Revision: s.desired.revision, Prune: stubs})
	if err != nil {
		return nil, err
	}
	verdicts, err := s.machine().PreviewPrune(s.ctx, plan)
	byKey := make(map[object.Key]hooks.PruneVerdict, len(verdicts))
	for _, verdict := range verdicts {
		byKey[keyOf(verdict.Object)] = verdict
	}
	verdicts = verdicts[:0]
	for _, e := range entries {
		verdict := byKey[keyOf(e.Ref)]
		verdict.Object = e.Ref
		switch {
		case s.isHome(e.Ref):
			verdict.Spared = &hooks.Diagnosis{Object: e.Ref, Reason: hooks.ReasonInUse, Message: "it holds the release's record"}
		case !s.release.Prune && verdict.Spared == nil && !isGone(verdict):
			verdict.Spared = &hooks.Diagnosis{Object: e.Ref, Reason: hooks.ReasonKept, Message: "the manifests no longer hold it, and pruning is off"}
		}
		verdicts = append(verdicts, verdict)
	}
	return verdicts, err
}

func isGone(verdict hooks.PruneVerdict) bool {
	return verdict.Live == nil && verdict.Err == nil && verdict.Spared == nil
}

func isDoomed(verdict hooks.PruneVerdict) bool { return verdict.Spared == nil && !isGone(verdict) }
