package apply

import (
	"context"
	"slices"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/ownership"
)

// creation is an object that a step made. If that step's state cannot be saved,
// because another driver has moved on, that driver may never come back to the object.
type creation struct {
	hooks.Event
	// from is the state that the step was given, and known the record as its driver had it.
	from  hooks.State
	known *record
}

// retract deletes those of the objects that the record, as last loaded, has no
// use for. One that must be spared is listed instead.
func retract(ctx context.Context, s *session, unsaved []creation) {
	if len(unsaved) == 0 {
		return
	}
	wasDeleted := false
	if !s.keeper.exists() {
		verdicts, err := s.machine.PreviewPruneTargets(ctx, pruneTargets(&s.release, witnesses(unsaved)), nil)
		wasDeleted = err == nil && slices.ContainsFunc(verdicts, isGone) && !slices.ContainsFunc(verdicts, isDoomed)
	}
	for _, made := range slices.Backward(unsaved) {
		record := s.keeper.record
		listed := record.index()[keyOf(made.Object)]
		if !wasDeleted && !isAbandoned(made, record.runOf(made.Operation).State, listed) {
			continue
		}
		err := s.gateway.Try(ctx, func() error {
			spared, err := s.machine.Retract(ctx, made.from, made.Event)
			if spared == nil || listed != nil || wasDeleted {
				return err
			}
			listed = &entry{
				Ref: made.Object, UID: made.UID, Annotations: ownership.RemovalAnnotations(spared), Since: record.Main.State.Run,
				Hook: made.Phase != "", Removed: made.Phase == "", Result: Spared,
			}
			record.Inventory = append(record.Inventory, *listed)
			return s.keeper.save(ctx)
		})
		if err != nil {
			s.machine.Logger.WarnContext(ctx, "an object of a superseded run is left over", "object", made.Object.String(), "error", err)
		}
	}
}

// witnesses returns the objects that were there before the unsaved steps, and that
// would not go by themselves. Delete and Forget both remove the record, and only
// these can tell which it was: Delete takes them, and Forget leaves them.
func witnesses(unsaved []creation) []*entry {
	known := unsaved[len(unsaved)-1].known
	return slices.DeleteFunc(known.listedBefore(known.Main.State.Run+1), func(e *entry) bool {
		isUnsaved := slices.ContainsFunc(unsaved, func(made creation) bool { return made.UID == e.UID })
		return e.UID == "" || e.Expires || e.Result == Pruned || isUnsaved
	})
}

// isAbandoned reports whether the saved run, now, shows that nothing will use or remove an object.
func isAbandoned(made creation, now hooks.State, listed *entry) bool {
	switch {
	case !now.SameSeries(made.from):
		// The record was removed, perhaps by Forget, which promises to leave the objects.
		return false
	case now.Run == made.Run && now.Outcome == "":
		return false
	case made.Phase != "":
		return !slices.ContainsFunc(now.Hooks, func(hook hooks.HookState) bool { return hook.UID == made.UID })
	}
	return listed == nil || now.Operation == hooks.Delete || listed.Removed && listed.Result != Spared && now.Run != made.Run
}
