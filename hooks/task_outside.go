package hooks

import "k8s.io/apimachinery/pkg/api/meta"

// outsideTask waits until a dependency that someone else writes is healthy. Whatever
// is wrong with it, they may yet mend that before the deadline. It only reads.
type outsideTask struct {
	run *situation
	*task
}

func (t outsideTask) decide(r *reader) result {
	live, err := r.lookUp(t.ref)
	missing := result{kind: waiting, why: Diagnosis{
		Object: t.ref, Reason: ReasonDependencyMissing, Message: "it does not exist, and is not among this run's objects",
		Remedy: "Create it, or correct the reference.",
	}}
	switch {
	case meta.IsNoMatchError(err):
		missing.why.Message = "the cluster does not serve its kind"
		return missing
	case err != nil:
		return fromError(t.ref, "read", err)
	case live == nil:
		return missing
	}
	ref := RefOf(live)
	res := judgeHealth(r, t.run, t.task, ref, live)
	// It does not carry our label, so no watch reports on it.
	res.kind, res.watchable = min(res.kind, waiting), false
	if res.finished() && t.run.isHealthy(live) {
		r.emit(Event{Type: EventHealthy, Object: ref, UID: live.GetUID()})
	}
	return res
}
