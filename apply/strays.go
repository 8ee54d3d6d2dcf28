package apply

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// stray is an object that a driver created in a step that it then failed to
// save, because another driver had moved on. That one may never come back to it.
type stray struct {
	hooks.Event
	series string
}

func (d *driver) strays() []stray {
	strays := make([]stray, len(d.created))
	for i, event := range d.created {
		strays[i] = stray{event, d.state.Cursor.Series}
	}
	return strays
}

// removeStrays deletes those that the record, as last loaded, has no use for.
// One that may not be deleted is listed instead.
func (s *session) removeStrays(strays []stray) {
	index := s.record.index()
	for _, lost := range slices.Backward(strays) {
		if s.hasUseFor(lost, index[keyOf(lost.Object)]) {
			continue
		}
		if err := s.removeStray(lost, index[keyOf(lost.Object)] != nil); err != nil {
			s.opts.Logger.WarnContext(s.ctx, "an object of a superseded run is left over", "object", lost.Object.String(), "error", err)
		}
	}
}

func (s *session) hasUseFor(lost stray, listed *entry) bool {
	now := s.record.Main.State
	if lost.Operation == hooks.Test {
		now = s.record.Test.State
	}
	switch {
	case !s.exists():
		return false
	case now.Cursor.Series == lost.series && now.Run == lost.Run && now.Outcome == "":
		return true
	case lost.Phase != "":
		return slices.ContainsFunc(now.Hooks, func(hook hooks.HookState) bool { return hook.UID == lost.UID })
	}
	return listed != nil && now.Operation != hooks.Delete && (!listed.Removed || listed.Result == Spared || now.Run == lost.Run)
}

func (s *session) removeStray(lost stray, listed bool) error {
	live, err := s.get(lost.Object)
	if live == nil || live.GetUID() != lost.UID || !strings.HasPrefix(object.Annotation(live, object.RunAnnotation), fmt.Sprintf("%s.%d.", lost.series, lost.Run)) {
		return err
	}
	if !object.HoldsData(live) && !object.IsKept(live) && object.Annotation(live, object.SyncOptionsAnnotation) == "" {
		return s.patiently(func() error {
			return s.client.Delete(s.ctx, lost.Object, inBackground(lost.UID, live.GetResourceVersion()))
		})
	}
	if listed || !s.exists() {
		return nil
	}
	s.record.Inventory = append(s.record.Inventory, entry{
		Ref: lost.Object, UID: lost.UID, Annotations: removalAnnotations(live), Since: s.record.Main.State.Run,
		Hook: lost.Phase != "", Removed: lost.Phase == "", Result: Spared,
	})
	data, err := s.record.encode()
	if err != nil {
		return err
	}
	return s.save(data)
}
