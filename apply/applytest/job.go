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

// reconcileJob runs a Job's pods one at a time.
func (c *Cluster) reconcileJob(job *entry) {
	if conditionHolds(job.content, "Complete") || conditionHolds(job.content, "Failed") {
		c.expire(job)
		return
	}
	if isTerminating(job.content) {
		return
	}
	c.countEndedPod(job)
	work, spec, status := &job.work, object.Map(job.content, "spec"), object.Map(job.content, "status")
	switch {
	case work.failed > intOr(6, spec, "backoffLimit"):
		status = c.failJob(job, status, condition{"Failed", true, "BackoffLimitExceeded", "Job has reached the specified backoff limit"})
	case work.succeeded >= intOr(1, spec, "completions"):
		status = c.withConditions(tree.With(status, c.timestamp(), "completionTime"), condition{"Complete", true, "CompletionsReached", "Reached expected number of succeeded pods"})
	case object.Bool(spec, "suspend"):
		c.stopPod(job)
		status = c.withConditions(without(status, "startTime"), condition{"Suspended", true, "JobSuspended", "Job suspended"})
	default:
		status = c.runJob(job, status)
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
	c.setStatus(job, status)
}

func (c *Cluster) runJob(job *entry, status fields) fields {
	work := &job.work
	if !work.started {
		work.behavior, _ = c.nextBehavior(job)
		work.started = true
	}
	if status["startTime"] == nil {
		work.since = c.now
		status = tree.With(status, c.timestamp(), "startTime")
	}
	if conditionHolds(job.content, "Suspended") {
		status = c.withConditions(status, condition{"Suspended", false, "JobResumed", "Job resumed"})
	}
	if seconds, limited := object.Int(job.content, "spec", "activeDeadlineSeconds"); limited && c.reached(work.since.Add(time.Duration(seconds)*time.Second), job) {
		return c.failJob(job, status, condition{"Failed", true, "DeadlineExceeded", "Job was active longer than specified deadline"})
	}
	if work.pod == nil && c.reached(work.retryAt, job) {
		c.createPod(job)
	}
	return status
}

// failJob adds the final condition only once no pod is left running.
func (c *Cluster) failJob(job *entry, status fields, failed condition) fields {
	c.stopPod(job)
	if pod := job.work.stoppingPod; pod != nil && pod.work.stopping {
		return status
	}
	return c.withConditions(status, failed)
}

// countEndedPod counts a pod that someone deleted as failed, as Kubernetes does.
func (c *Cluster) countEndedPod(job *entry) {
	work := &job.work
	switch {
	case work.pod == nil:
	case phaseOf(work.pod.content) == "Succeeded":
		work.pod = nil
		work.succeeded++
	case podHasEnded(work.pod.content) || isTerminating(work.pod.content):
		work.pod, work.stoppingPod, work.retryAt = nil, work.pod, c.now.Add(podRetryDelay)
		work.failed++
	}
}

// expire deletes a finished Job after its TTL, in the foreground like the real controller.
func (c *Cluster) expire(job *entry) {
	if job.work.finishedAt.IsZero() {
		job.work.finishedAt = c.now
	}
	seconds, expires := object.Int(job.content, "spec", "ttlSecondsAfterFinished")
	if expires && !isTerminating(job.content) && c.reached(job.work.finishedAt.Add(time.Duration(seconds)*time.Second), job) {
		c.terminate(job, metav1.DeletePropagationForeground)
	}
}

// warn records one Event about e, unless its namespace is going.
func (c *Cluster) warn(e *entry, reason, message string) {
	key := object.Key{Kind: "Event", Namespace: e.key.Namespace, Name: e.key.Name + "." + string(e.uid[:8])}
	if namespace := c.objects[namespaceKey(key.Namespace)]; c.objects[key] != nil || namespace == nil || isTerminating(namespace.content) {
		return
	}
	c.spawn(fields{
		"apiVersion": "v1", "kind": key.Kind, "metadata": fields{"namespace": key.Namespace, "name": key.Name},
		"type": "Warning", "reason": reason, "message": message, "count": int64(1),
		"firstTimestamp": c.timestamp(), "lastTimestamp": c.timestamp(),
		"involvedObject": fields{
			"apiVersion": e.content["apiVersion"], "kind": e.key.Kind,
			"namespace": e.key.Namespace, "name": e.key.Name, "uid": string(e.uid),
		},
	})
}
