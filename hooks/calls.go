package hooks

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/outage"
)

var errNoLister = fmt.Errorf("the Getter is not a Lister: %w", errors.ErrUnsupported)

// doubted notes an outage, and distrusts the answers that follow one.
func (s *step) doubted(err error) error {
	if apierr.IsUnreachable(err) {
		s.unreachable.Store(true)
	}
	if s.unreachable.Load() {
		return outage.Doubt(err, s.now, s.now)
	}
	return outage.Doubt(err, s.state.Cursor.Reconnected.Time, s.now)
}

// answered catches an adapter that returns neither an object nor an error.
func answered(obj *unstructured.Unstructured, err error) (*unstructured.Unstructured, error) {
	if err == nil && (obj == nil || obj.GetUID() == "") {
		return nil, errors.New("the client returned no error, but no object with a UID either")
	}
	return obj, err
}

// get returns nil if the object is missing.
func (s *step) get(ref Ref) (*unstructured.Unstructured, error) {
	live, err := answered(s.Getter.Get(s.ctx, ref, GetOptions{}))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return live, s.doubted(err)
}

// find is get for an object to be removed, whose kind may be gone with it.
func (s *step) find(ref Ref) (*unstructured.Unstructured, error) {
	live, err := s.get(ref)
	if meta.IsNoMatchError(err) {
		return nil, nil
	}
	return live, err
}

// observe is get for judging a result or health, where a slightly old copy only delays.
func (s *step) observe(ref Ref, uid types.UID) (*unstructured.Unstructured, error) {
	if live := s.seen.latest(ref); live != nil && live.GetUID() == uid {
		return live, nil
	}
	return s.get(ref)
}

// list asks at most once in a step.
func (s *step) list(opts ListOptions) ([]*unstructured.Unstructured, error) {
	type answer = func() ([]*unstructured.Unstructured, error)
	once, _ := s.lists.LoadOrStore(opts, sync.OnceValues(func() ([]*unstructured.Unstructured, error) { return s.listAfresh(opts) }))
	return once.(answer)()
}

func (s *step) listAfresh(opts ListOptions) ([]*unstructured.Unstructured, error) {
	lister, can := s.Getter.(Lister)
	if !can {
		return nil, errNoLister
	}
	listed, err := lister.List(s.ctx, opts)
	return listed, s.doubted(err)
}

// patch changes the object with this UID and no other. It returns nil if that one is gone.
func (s *step) patch(ref Ref, uid types.UID, changes map[string]any) (*unstructured.Unstructured, error) {
	body, err := json.Marshal(object.With(&unstructured.Unstructured{Object: changes}, string(uid), "metadata", "uid").Object)
	if err != nil {
		return nil, err
	}
	live, err := answered(s.Applier.Patch(s.ctx, ref, body, PatchOptions{FieldManager: s.FieldManager}))
	if apierrors.IsNotFound(err) || apierr.IsWrongUID(err) {
		return nil, nil
	}
	return live, s.doubted(err)
}

// incarnation returns the object with this UID, or nil once it is surely gone.
// A read can be stale and a write cannot, so an empty patch has the last word.
func (s *step) incarnation(ref Ref, uid types.UID) (*unstructured.Unstructured, error) {
	live, err := s.observe(ref, uid)
	if err != nil || live != nil && live.GetUID() == uid {
		return live, err
	}
	return s.patch(ref, uid, nil)
}

// apply writes obj over live, which is nil if the object was missing.
func (s *step) apply(obj, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	stored, err := answered(s.Applier.Apply(s.ctx, guarded(obj, live), ApplyOptions{FieldManager: s.FieldManager, Force: !s.Policy.FailOnConflict}))
	return stored, s.doubted(err)
}

func writeEvent(ref Ref, before, after *unstructured.Unstructured) Event {
	if before == nil {
		return Event{Type: EventCreated, Object: ref, UID: after.GetUID()}
	}
	return Event{Type: EventUpdated, Object: ref, UID: after.GetUID()}
}
