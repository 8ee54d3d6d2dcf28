package hooks

import (
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/object"
)

const (
	// A step begins no further batch after this long, so that it frees its worker.
	stepBudget   = 10 * time.Second
	largestBatch = 256
	// The server takes a moment to use a CRD's new schema, and to learn of a new Namespace.
	serverCatchUp = 10 * time.Second
)

// nextBatch begins the next tasks of one kind.
func (s *step) nextBatch(st *stage) []int {
	c := &s.state.Cursor
	var batch []int
	for first := c.Next; c.Next < len(st.tasks) && len(batch) < largestBatch && st.tasks[c.Next].rank == st.tasks[first].rank; c.Next++ {
		batch = append(batch, c.Next)
	}
	return batch
}

// settleBatch keeps the unfinished tasks of a batch for the next step.
func (s *step) settleBatch(batch []int, results []result, limit time.Duration) result {
	c := &s.state.Cursor
	var verdict result
	for i, r := range results {
		if r = s.settle(r, &c.Since, limit); r.kind != finished {
			c.Todo = append(c.Todo, batch[i])
		}
		verdict = worse(verdict, r)
	}
	return verdict
}

func (s *step) applyStage(st *stage) result {
	c := &s.state.Cursor
	for started := s.now; len(c.Todo) > 0 || c.Next < len(st.tasks); c.Since = (metav1.MicroTime{}) {
		if s.now.Sub(started) > stepBudget || s.ctx.Err() != nil {
			return result{kind: waiting}
		}
		batch := c.Todo
		if c.Todo = nil; len(batch) == 0 {
			batch = s.nextBatch(st)
		}
		stored := make([]*unstructured.Unstructured, len(batch))
		results := s.each(len(batch), func(w *work, i int) result {
			return untilSettled(func() (r result) {
				stored[i], r = w.applyOrdinary(st.tasks[batch[i]])
				return r
			})
		})
		for i, live := range stored {
			s.remember(batch[i], st.tasks[batch[i]], live)
		}
		if verdict := s.settleBatch(batch, results, s.Timeouts.Health); verdict.kind != finished {
			return verdict
		}
	}
	return result{}
}

// remember notes what later stages must still do for an applied object.
func (s *step) remember(index int, t *task, live *unstructured.Unstructured) {
	if live == nil || !t.awaited {
		return
	}
	c := &s.state.Cursor
	entry := written{Stage: t.stage, Task: index, UID: live.GetUID(), Generation: live.GetGeneration()}
	if observed, _ := object.Int(live.Object, "status", "observedGeneration"); observed < entry.Generation {
		entry.OldFailure = rolloutFailedAt(live)
	}
	if !s.isHealthy(live) {
		c.Unready = append(c.Unready, entry)
	}
	seconds, wantsTTL := object.ExpiresAfter(t.obj)
	if _, hasTTL := object.ExpiresAfter(live); wantsTTL && !hasTTL {
		c.Unexpiring = append(c.Unexpiring, unexpiringJob{Stage: t.stage, Task: index, UID: entry.UID, Object: t.ref, TTL: seconds})
	}
}

// applyOrdinary returns the object as it now is, or nil if it rightly stays missing.
func (w *work) applyOrdinary(t *task) (*unstructured.Unstructured, result) {
	live, err := w.get(t.ref)
	if err != nil {
		return nil, fromError(t.ref, "read", err)
	}
	if live != nil {
		switch order := w.writtenAt(live, t.stage); {
		case order > 0:
			return nil, overtaken(t.ref, live)
		case w.rival(live) != "":
			return nil, ownedByRival(t.ref, w.rival(live))
		case isTerminating(live):
			return w.recreate(t, live)
		case order == 0:
			w.emit(Event{Type: EventUpdated, Object: t.ref, UID: live.GetUID()})
			return live, result{}
		}
	}
	return w.write(t, live)
}

func (w *work) write(t *task, live *unstructured.Unstructured) (*unstructured.Unstructured, result) {
	write, err := w.prepare(t, live)
	if err != nil {
		return nil, w.fromWriteError(t, t.ref, err, live)
	}
	live = write.Live
	// A Job that expired at once would take its result with it.
	_, expires := object.ExpiresAfter(t.obj)
	holdExpiry := expires && t.awaited && (live == nil || !w.isHealthy(live))
	switch {
	case write.Unchanged && live == nil:
		w.emit(Event{Type: EventUnchanged, Object: t.ref})
		return nil, result{}
	case write.Unchanged && !w.state.Cursor.Fence && !holdExpiry:
		w.emit(Event{Type: EventUnchanged, Object: t.ref, UID: live.GetUID()})
		return live, result{}
	case t.recreate && live != nil && !write.Unchanged:
		return w.recreate(t, live)
	}
	obj := w.marked(write.Object, t.ref, t.stage)
	if holdExpiry {
		obj = unexpiring(obj)
	}
	stored, err := w.apply(obj, live)
	switch {
	case err == nil && write.Unchanged:
		w.emit(Event{Type: EventUnchanged, Object: t.ref, UID: stored.GetUID()})
		return stored, result{}
	case err == nil:
		w.emit(writeEvent(t.ref, live, stored))
		return stored, result{}
	case live != nil && w.Policy.RecreateImmutable && apierr.IsImmutable(err):
		return w.recreate(t, live)
	}
	return nil, w.fromWriteError(t, t.ref, err, live)
}

func (w *work) prepare(t *task, live *unstructured.Unstructured) (write Write, err error) {
	if w.Prepare != nil {
		write, err = w.Prepare(w.ctx, t.obj, live)
	}
	if write.Object == nil {
		write.Object = t.obj
	}
	if write.Live == nil {
		write.Live = live
	}
	return write, w.doubted(err)
}

func (w *work) recreate(t *task, live *unstructured.Unstructured) (*unstructured.Unstructured, result) {
	if !isTerminating(live) && object.HoldsData(live) && !w.mayDestroy(live) {
		return nil, failure(protected(t.ref, "re-creating it would delete data"))
	}
	if r := w.remove(t.ref, live); r.kind != finished {
		return nil, r
	}
	return w.write(t, nil)
}

// fromWriteError is [fromError], except that it gives the server time to catch
// up with a CRD or Namespace that this plan has just written.
func (w *work) fromWriteError(t *task, ref Ref, err error, live *unstructured.Unstructured) result {
	r := fromError(ref, "write", err, t.obj, live)
	since := w.state.Cursor.Since
	if t.hook != nil {
		since = w.state.Hooks[t.record].Cursor.Since
	}
	newSchema := t.definedHere && apierr.IsRefusal(err)
	newNamespace := apierrors.IsNotFound(err) && slices.Contains(w.plan.wanted, object.Key{Kind: "Namespace", Name: ref.Namespace})
	if (newSchema || newNamespace) && r.kind == failed && (since.IsZero() || w.now.Sub(since.Time) < serverCatchUp) {
		r.kind = waiting
	}
	return r
}
