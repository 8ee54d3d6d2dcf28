package hooks

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// This part of progress keeps the books on dependencies. A target has passed once
// it is written and is no longer in the cursor's list of unready objects.

// splitUnready divides the unready objects into those that pick chooses, and the others.
func (s *situation) splitUnready(pick func(*task) bool) (picked, others []written) {
	return partition(s.state.Cursor.Unready, func(entry written) bool { return pick(s.plan.taskOf(entry)) })
}

func (p *progress) unreadyTasks() map[*task]bool {
	unready := make(map[*task]bool, len(p.state.Cursor.Unready))
	for _, entry := range p.state.Cursor.Unready {
		unready[p.plan.taskOf(entry)] = true
	}
	return unready
}

// expectNeeds begins a stage's waits. Each object outside the plan that it needs counts as unready until it is seen.
func (p *progress) expectNeeds(st *stage) {
	c := &p.state.Cursor
	_, c.Unready = p.splitUnready((*task).isOutside)
	for i := range c.Unready {
		c.Unready[i].Since = metav1.MicroTime{}
	}
	if len(p.plan.outside) == 0 {
		return
	}
	needed := targetsOf(st.makesWayFor)
	if st.action.writes() {
		needed = targetsOf(st.tasks)
	}
	for _, t := range p.plan.outside {
		if needed[t] {
			c.Unready = append(c.Unready, written{Stage: outsideStage, Task: t.index})
		}
	}
}

// isAtGate reports whether the run waits at a health gate, and not for a dependency.
func (s *situation) isAtGate() bool { return s.stage().action == ActionAwait }

// isGatedNow reports whether the present stage is the gate that awaits t.
func (s *situation) isGatedNow(t *task) bool { return t.isGatedBy(s.state.Cursor.Stage) }

// clockOf returns when the wait for an object began. A gate has one deadline, and each dependency has its own.
func (s *situation) clockOf(entry *written) *metav1.MicroTime {
	if s.isAtGate() {
		return &s.state.Cursor.Since
	}
	return &entry.Since
}

// longestWait is the longest time that one of the unready objects has been waited for.
func (s *situation) longestWait() (longest time.Duration) {
	if s.isAtGate() {
		return s.elapsed(s.state.Cursor.Since)
	}
	for _, entry := range s.state.Cursor.Unready {
		longest = max(longest, s.elapsed(entry.Since))
	}
	return longest
}

// namingDependent says in a wait for a dependency who is waiting. An explanation that stands from an earlier step does so already.
func namingDependent(r result, target *task) result {
	if prefix := target.neededBy.ref.String() + " depends on it: "; !r.finished() && !strings.HasPrefix(r.why.Message, prefix) {
		r.why.Message = prefix + r.why.Message
	}
	return r
}

// targetsOf returns what must be healthy before the tasks write.
func targetsOf(tasks []*task) map[*task]bool {
	targets := map[*task]bool{}
	for _, t := range tasks {
		for _, n := range t.needs {
			if !n.inferred {
				targets[n.target] = true
			}
		}
	}
	return targets
}

func (t *task) waitsFor(unready map[*task]bool) bool {
	return slices.ContainsFunc(t.needs, func(n need) bool { return !n.inferred && unready[n.target] })
}

// needQueue hands out the tasks of a stage in which each follows all that it needs. It makes one pass in a step.
type needQueue struct {
	st *stage
	// todo are the tasks that were unwritten when the step began, and at is how far the pass has come.
	todo    []int
	at      int
	pending map[*task]bool
}

func newNeedQueue(st *stage, c *cursor) *needQueue {
	q := &needQueue{st: st, todo: slices.Clone(c.Todo), pending: map[*task]bool{}}
	for i := c.Next; i < len(st.tasks); i++ {
		q.todo = append(q.todo, i)
	}
	for _, i := range q.todo {
		q.pending[st.tasks[i]] = true
	}
	return q
}

// next returns tasks that may be written side by side, or none at the end of the pass.
func (q *needQueue) next(unready map[*task]bool) (batch []int) {
	inBatch, kinds := map[*task]bool{}, batchKinds{}
	for ; q.at < len(q.todo) && len(batch) < largestBatch; q.at++ {
		t := q.st.tasks[q.todo[q.at]]
		if slices.ContainsFunc(t.needs, func(n need) bool { return inBatch[n.target] }) {
			break
		}
		if t.waitsFor(unready) || slices.ContainsFunc(t.needs, func(n need) bool { return q.pending[n.target] }) {
			continue
		}
		if !kinds.admit(t) {
			break
		}
		batch, inBatch[t] = append(batch, t.index), true
	}
	return batch
}

func (q *needQueue) finish(index int) { delete(q.pending, q.st.tasks[index]) }

func (q *needQueue) unwritten() []int {
	return slices.DeleteFunc(slices.Clone(q.todo), func(i int) bool { return !q.pending[q.st.tasks[i]] })
}
