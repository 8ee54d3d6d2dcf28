package hooks

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// restoreExpiry gives ordinary Jobs their time to live back.
func (s *step) restoreExpiry() result {
	c := &s.state.Cursor
	for len(c.Unexpiring) > 0 {
		w := &work{step: s}
		r := s.settle(untilSettled(func() result { return w.letExpire(c.Unexpiring[0]) }), &c.Since, s.Timeouts.Deletion)
		if r.kind == failed {
			s.leftOver(r)
		} else if r.kind != finished {
			return r
		}
		c.Unexpiring, c.Since, s.progressed = c.Unexpiring[1:], metav1.MicroTime{}, true
	}
	return result{}
}

func (w *work) letExpire(job unexpiringJob) result {
	superseded := w.state.Cursor.Plan != w.plan.digest
	if superseded && w.plan.operation.applies() && slices.Contains(w.plan.wanted, job.Object.key()) {
		// The next run applies the Job, and may need its result.
		return result{}
	}
	live, err := w.get(job.Object)
	if err != nil {
		return fromError(job.Object, "read", err)
	}
	if live == nil || live.GetUID() != job.UID || isTerminating(live) || w.writtenByLaterRun(live) {
		return result{}
	}
	if superseded {
		return w.patchTTL(job.Object, job.UID, job.TTL)
	}
	// An apply makes the field ours, as the next diff expects. Its UID keeps it from creating a Job that has gone.
	t := w.plan.stages[job.Stage].tasks[job.Task]
	write, err := w.prepare(t, live)
	if err == nil {
		_, err = w.apply(w.marked(write.Object, t.ref, t.stage), write.Live)
	}
	if err != nil {
		return fromError(t.ref, "restore the time to live of", err)
	}
	return result{}
}

func (w *work) patchTTL(ref Ref, uid types.UID, seconds int64) result {
	if _, err := w.patch(ref, uid, map[string]any{"spec": map[string]any{"ttlSecondsAfterFinished": seconds}}); err != nil {
		return fromError(ref, "restore the time to live of", err)
	}
	return result{}
}
