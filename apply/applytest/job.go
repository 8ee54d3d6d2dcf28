package applytest

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// podRetryDelay is far shorter than the real backoff, so that a scripted
// failure reaches the backoff limit long before a hook's deadline.
const podRetryDelay = time.Second

// jobController runs a Job's pods one at a time.
type jobController struct {
	store   *store
	clock   *clock
	scripts *scripts
	pods    *podControl
}

func (j *jobController) reconcile(job *entry) {
	if conditionHolds(job.content, "Complete") || conditionHolds(job.content, "Failed") {
		j.expire(job)
		return
	}
	if isTerminating(job.content) {
		return
	}
	j.countEndedPod(job)
	work, spec, status := &job.work, object.Map(job.content, "spec"), object.Map(job.content, "status")
	switch {
	case work.failed > intOr(6, spec, "backoffLimit"):
		status = j.fail(job, status, condition{"Failed", true, "BackoffLimitExceeded", "Job has reached the specified backoff limit"})
	case work.succeeded >= intOr(1, spec, "completions"):
		status = withConditions(j.clock.now, tree.With(status, j.clock.timestamp(), "completionTime"), condition{"Complete", true, "CompletionsReached", "Reached expected number of succeeded pods"})
	case object.Bool(spec, "suspend"):
		j.pods.stop(job)
		status = withConditions(j.clock.now, without(status, "startTime"), condition{"Suspended", true, "JobSuspended", "Job suspended"})
	default:
		status = j.run(job, status)
	}
	var active, ready int64
	if work.pod != nil {
		active = 1
		if conditionHolds(work.pod.content, "Ready") {
			ready = 1
		}
	}
	for name, count := range map[string]int64{"active": active, "ready": ready, "succeeded": work.succeeded, "failed": work.failed} {
		if count > 0 {
			status = tree.With(status, count, name)
		} else if status[name] != nil {
			status = without(status, name)
		}
	}
	j.store.setStatus(job, status)
}

func (j *jobController) run(job *entry, status fields) fields {
	work := &job.work
	if !work.started {
		work.behavior, _ = j.scripts.next(job)
		work.started = true
	}
	if status["startTime"] == nil {
		work.since = j.clock.now
		status = tree.With(status, j.clock.timestamp(), "startTime")
	}
	if conditionHolds(job.content, "Suspended") {
		status = withConditions(j.clock.now, status, condition{"Suspended", false, "JobResumed", "Job resumed"})
	}
	if seconds, limited := object.Int(job.content, "spec", "activeDeadlineSeconds"); limited && j.clock.reached(work.since.Add(time.Duration(seconds)*time.Second), job) {
		return j.fail(job, status, condition{"Failed", true, "DeadlineExceeded", "Job was active longer than specified deadline"})
	}
	if work.pod == nil && j.clock.reached(work.retryAt, job) {
		j.pods.create(job)
	}
	return status
}

// fail adds the final condition only once no pod is left running.
func (j *jobController) fail(job *entry, status fields, failed condition) fields {
	j.pods.stop(job)
	if pod := job.work.stoppingPod; pod != nil && pod.work.stopping {
		return status
	}
	return withConditions(j.clock.now, status, failed)
}

// countEndedPod counts a pod that someone deleted as failed, as Kubernetes does.
func (j *jobController) countEndedPod(job *entry) {
	work := &job.work
	switch {
	case work.pod == nil:
	case phaseOf(work.pod.content) == "Succeeded":
		work.pod = nil
		work.succeeded++
	case podHasEnded(work.pod.content) || isTerminating(work.pod.content):
		work.pod, work.stoppingPod, work.retryAt = nil, work.pod, j.clock.now.Add(podRetryDelay)
		work.failed++
	}
}

// expire deletes a finished Job after its TTL, in the foreground like the real controller.
func (j *jobController) expire(job *entry) {
	if job.work.finishedAt.IsZero() {
		job.work.finishedAt = j.clock.now
	}
	seconds, expires := object.Int(job.content, "spec", "ttlSecondsAfterFinished")
	if expires && !isTerminating(job.content) && j.clock.reached(job.work.finishedAt.Add(time.Duration(seconds)*time.Second), job) {
		j.store.terminate(job, metav1.DeletePropagationForeground)
	}
}
