package hooks

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/pods"
)

// A Job's pods outlive it for a while. These waits keep two runs of one hook from overlapping.

// livePods returns the unfinished pods of every Job that has borne h's name.
// Not being allowed to look deserves a warning only if such a Job is known to have run.
func livePods(r *reader, h *HookState, hasRun bool) ([]*unstructured.Unstructured, result) {
	if !h.Object.key().IsJob() {
		return nil, result{}
	}
	listed, err := r.listPods(h)
	if !cluster.IsNotAllowed(err) {
		return slices.DeleteFunc(slices.Clone(listed), pods.HasEnded), fromError(h.Object, "list the pods of", err)
	}
	if hasRun {
		r.warn(Diagnosis{
			Object: h.Object, Reason: ReasonNotChecked, Remedy: "Allow listing pods.",
			Message: fmt.Sprintf("whether its earlier pods had ended was not checked: %v", err),
		})
	}
	return nil, result{}
}

// awaitOldPods is finished once a new Job of h's name would meet no pod of an old one.
func awaitOldPods(r *reader, run *situation, h *HookState, hasRun bool) result {
	alive, res := livePods(r, h, hasRun)
	if len(alive) == 0 {
		return res
	}
	return podRemains(h.Object, alive[0], run.elapsed(h.Cursor.Since))
}

// awaitAbandonedPods waits for the pods of a Job that was deleted before its end.
// Nothing will stop pods that were orphaned, so they are reported and not waited for.
func awaitAbandonedPods(r *reader, run *situation, h *HookState) (_ result, orphaned bool) {
	alive, res := livePods(r, h, true)
	for _, pod := range alive {
		if object.IsTerminating(pod) || len(pod.GetOwnerReferences()) > 0 {
			return podRemains(h.Object, pod, run.elapsed(run.state.Cursor.Since)), false
		}
	}
	return res, len(alive) > 0
}

func podRemains(job Ref, pod *unstructured.Unstructured, waited time.Duration) result {
	why := Diagnosis{
		Object: job, Reason: ReasonOldPodsRunning,
		Message: fmt.Sprintf("%s, of a Job that was deleted, has not ended", RefOf(pod)),
		Remedy:  "Let the pod end or delete it, then retry.",
	}
	if !object.IsTerminating(pod) && len(pod.GetOwnerReferences()) > 0 && waited >= collectorDelay {
		why.Reason, why.Message = ReasonCollectorStalled, why.Message+", and the garbage collector seems stalled"
		why.Remedy += " " + collectorRemedy
	}
	return result{kind: waiting, deleting: true, why: why}
}
