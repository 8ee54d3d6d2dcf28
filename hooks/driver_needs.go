package hooks

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson-sdk/keelson/internal/apierr"
)

// This part of the driver makes tasks wait for what they depend on, and clears the webhooks that block them.

// awaitSome checks the health of those unready objects that pick chooses, and leaves the others in the cursor.
func (d *driver) awaitSome(ctx context.Context, pick func(*task) bool) result {
	c := &d.run.state.Cursor
	picked, others := d.run.splitUnready(pick)
	c.Unready = picked
	r := d.await(ctx)
	c.Unready = append(c.Unready, others...)
	return r
}

// awaitNeeds looks at all that the tasks wait for, and returns the targets that have yet to pass.
func (d *driver) awaitNeeds(ctx context.Context, tasks []*task) (unready map[*task]bool, _ result) {
	run, needed := d.run, targetsOf(tasks)
	if len(needed) == 0 {
		return map[*task]bool{}, result{}
	}
	r := d.awaitSome(ctx, func(t *task) bool { return needed[t] })
	if !run.state.Cursor.QuietSince.IsZero() {
		// A target has no status yet. Its controller may be among the objects that are still starting.
		_, others := run.splitUnready(func(t *task) bool { return needed[t] || t.isOutside() })
		results := d.performEach(ctx, len(others), func(i int) decision {
			return waitsOnly(func(r *reader) result {
				defer func() { r.events = nil }()
				return awaitTask{&run.situation, run.plan.taskOf(others[i]), others[i], false}.decide(r)
			})
		})
		if !onlySilentRemain(results) {
			run.state.Cursor.QuietSince = metav1.MicroTime{}
		}
	}
	return run.unreadyTasks(), r
}

// applyByNeed writes each object of a stage as soon as all that it needs is healthy.
func (d *driver) applyByNeed(ctx context.Context, st *stage) result {
	run, c, started := d.run, &d.run.state.Cursor, d.run.now
	queue, isRetry := newNeedQueue(st, c), !c.Since.IsZero()
	// The targets of every unwritten task are looked at, so the wait for each begins once it is written.
	unready, worst := d.awaitNeeds(ctx, tasksAt(st, queue.todo))
	if worst.kind == failed {
		return worst
	}
	c.Todo = nil
	for batch := queue.next(unready); len(batch) > 0; batch = queue.next(unready) {
		known := len(c.Unready)
		if !isRetry {
			d.prefetch.objects(ctx, tasksAt(st, batch))
		}
		results := d.applyBatch(ctx, st, batch, !isRetry)
		for i, r := range results {
			if r.finished() {
				queue.finish(batch[i])
			}
		}
		for _, entry := range c.Unready[known:] {
			unready[run.plan.taskOf(entry)] = true
		}
		worst = worse(worst, run.settleBatch(batch, results, run.timeouts.Health))
		if worst.kind > waiting || d.isOutOfTime(ctx, started) {
			break
		}
	}
	if len(c.Todo) == 0 {
		// No write is being retried, so the next one gets a deadline of its own.
		c.Since = metav1.MicroTime{}
	}
	unwritten := queue.unwritten()
	c.Todo, c.Next = unwritten, len(st.tasks)
	if len(unwritten) == 0 {
		return worst
	}
	if len(unwritten) < len(queue.todo) {
		// What this step has written may have made other tasks due.
		run.wake.in(atOnce)
	}
	return worse(worst, result{kind: waiting})
}

// unblock deals with the release's own webhook configuration, if refusal says that the
// server cannot reach a webhook in it. It reports whether that has cleared the way.
func (d *driver) unblock(ctx context.Context, refusal error) (cleared bool) {
	webhook := apierr.UnreachableWebhook(refusal)
	if webhook == "" {
		return false
	}
	tasks := unblockTasks(&d.run.situation, webhook)
	results := d.performEach(ctx, len(tasks), func(i int) decision { return tasks[i].decide })
	return slices.ContainsFunc(results, func(r result) bool { return r.again })
}

// unblockWaits is unblock for the first of the step's waits that names a webhook.
func (d *driver) unblockWaits(ctx context.Context) {
	run := d.run
	i := slices.IndexFunc(run.state.Waits, func(wait Diagnosis) bool { return apierr.UnreachableWebhook(&wait) != "" })
	if i < 0 || run.state.Cursor.Closing != "" {
		return
	}
	// performEach counts every finished task as progress, which resets the count of retries.
	// Here only a webhook that was cleared may do that.
	progressed := run.wake.progressed
	run.wake.progressed = d.unblock(ctx, &run.state.Waits[i]) || progressed
}
