package hooks

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/pods"
	"github.com/keelson-sdk/keelson/internal/safetext"
)

// concludeTask records how a hook ended. It collects the exit code and the logs
// now, since cleanup may delete the pod. What cannot be read is left out.
type concludeTask struct {
	run   *situation
	ended result
}

func (t concludeTask) decide(r *reader) result {
	h, ended := &r.hook, t.ended
	event := Event{Type: EventHookSucceeded, Object: h.Object, UID: h.UID, Elapsed: t.run.elapsed(h.Cursor.Since)}
	if ended.finished() {
		if h.moveTo(HookSucceeded); h.hasResult() {
			event.Logs = t.logsOnSuccess(r)
			r.emit(event)
		}
		return ended
	}
	if h.isWorkload() && h.UID != "" || h.Object.IsFunc() && h.Status == HookRunning {
		h.Cursor.Unfinished = ended.why.Reason != ReasonHookFailed
	}
	if logs := t.addEvidence(r, &ended.why); h.Cursor.Hook.LogOnFailure {
		event.Logs = logs
	}
	ended.why.Message = safetext.Truncate(ended.why.Message, longestMessage)
	h.moveTo(HookFailed)
	event.Type, event.Diagnosis = EventHookFailed, &ended.why
	r.emit(event)
	return ended
}

// addEvidence adds a failed hook's exit code and last log lines to why, and returns the longer log.
func (t concludeTask) addEvidence(r *reader, why *Diagnosis) string {
	if trouble := t.ended.trouble; trouble != nil && trouble.Container != "" {
		return testimonyOf(r, t.run, trouble.Pod).addTo(why, trouble.Container, trouble.Exit)
	}
	pod, err := lastPod(r)
	if pod == nil {
		why.Message = joinClauses(why.Message, podsUnread(err))
		return ""
	}
	said := testimonyOf(r, t.run, pod)
	container, exit := pods.FailedContainer(pod)
	if exit == nil && !r.hook.Object.key().IsPod() {
		why.Message = joinClauses(why.Message, said.masked(object.String(pod.Object, "status", "message")))
	}
	return said.addTo(why, container, exit)
}

func (t concludeTask) logsOnSuccess(r *reader) (logs string) {
	if !r.hook.Cursor.Hook.LogOnSuccess {
		return ""
	}
	pod, _ := lastPod(r)
	if pod == nil {
		return ""
	}
	said := testimonyOf(r, t.run, pod)
	for _, container := range object.Maps(pod.Object, "spec", "containers") {
		logs += said.logs(object.String(container, "name"))
	}
	return logs
}

// lastPod returns nil for a supporting hook, and for one that was never created.
func lastPod(r *reader) (*unstructured.Unstructured, error) {
	h := &r.hook
	if !h.isWorkload() || h.UID == "" {
		return nil, nil
	}
	if !h.Object.key().IsPod() {
		listed, err := r.listPods(h)
		return pods.Witness(listed, h.UID, h.Status == HookSucceeded), err
	}
	pod, read := r.get(h.Object)
	if pod == nil || pod.GetUID() != h.UID {
		return nil, read.cause
	}
	return pod, nil
}
