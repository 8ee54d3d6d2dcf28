package hooks

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/redact"
	"github.com/keelson-sdk/keelson/internal/safetext"
)

const (
	// A state keeps the last lines of a log; an event may carry more.
	savedLogLines, savedLogBytes = 20, 2048
	readLogLines, readLogBytes   = 1000, 1 << 20
	// An unreachable node must not hold a step up.
	logTimeout = 5 * time.Second
)

// addEvidence adds a failed hook's exit code and last log lines to why, and
// returns the longer log. Evidence that cannot be read is left out.
func (w *work) addEvidence(h *HookState, why *Diagnosis) string {
	pod := w.lastPod(h)
	if pod == nil {
		return ""
	}
	secrets := w.secretsOf(pod)
	container, ended := failedContainer(pod)
	if code, _ := object.Int(ended, "exitCode"); code != 0 {
		why.ExitCode = int32(code)
		exit := fmt.Sprintf("; container %s exited with code %d", container, code)
		why.Message += joinNonEmpty(": ", exit, object.String(ended, "reason"), secrets.Text(strings.TrimSpace(object.String(ended, "message"))))
	} else if message := object.String(pod.Object, "status", "message"); message != "" && !h.Object.key().IsPod() {
		why.Message += "; " + secrets.Text(message)
	}
	why.Message = safetext.Truncate(why.Message, longestMessage)
	logs := w.logsOf(pod, container, secrets)
	why.Logs = lastLines(logs)
	return logs
}

func (w *work) logsOnSuccess(h *HookState) string {
	if !h.Cursor.Hook.LogOnSuccess {
		return ""
	}
	pod := w.lastPod(h)
	if pod == nil {
		return ""
	}
	secrets := w.secretsOf(pod)
	var logs strings.Builder
	for _, container := range object.Maps(pod.Object, "spec", "containers") {
		logs.WriteString(w.logsOf(pod, object.String(container, "name"), secrets))
	}
	return logs.String()
}

func (w *work) lastPod(h *HookState) *unstructured.Unstructured {
	if h.Object.key().IsPod() {
		if pod, _ := w.get(h.Object); pod != nil && pod.GetUID() == h.UID {
			return pod
		}
		return nil
	}
	pods, _ := w.listPods(h.Object.Namespace, h.podSelector())
	var last *unstructured.Unstructured
	for _, pod := range pods {
		owned := slices.ContainsFunc(object.Maps(pod.Object, "metadata", "ownerReferences"), func(owner map[string]any) bool {
			return object.String(owner, "uid") == string(h.UID)
		})
		if owned && (last == nil || !pod.GetCreationTimestamp().Time.Before(last.GetCreationTimestamp().Time)) {
			last = pod
		}
	}
	return last
}

// failedContainer returns the container that failed and how it ended, or else the first.
func failedContainer(pod *unstructured.Unstructured) (name string, ended map[string]any) {
	for _, container := range containerStatusesOf(pod) {
		for _, state := range []string{"state", "lastState"} {
			ended := object.Map(container, state, "terminated")
			if code, _ := object.Int(ended, "exitCode"); code != 0 {
				return object.String(container, "name"), ended
			}
		}
	}
	if containers := object.Maps(pod.Object, "spec", "containers"); len(containers) > 0 {
		name = object.String(containers[0], "name")
	}
	return name, nil
}

// secretsOf returns the values that pod may have printed: the plan's, and
// those of the Secrets that it names, as far as they can be read.
func (w *work) secretsOf(pod *unstructured.Unstructured) redact.Values {
	secrets := slices.Clone(w.plan.secrets)
	for _, need := range referencesOf(pod, true) {
		if need.Kind == "Secret" {
			secret, _ := w.get(Ref{APIVersion: "v1", Kind: need.Kind, Namespace: need.Namespace, Name: need.Name})
			secrets = append(secrets, secret)
		}
	}
	return redact.From(secrets...)
}

func (w *work) logsOf(pod *unstructured.Unstructured, container string, secrets redact.Values) string {
	reader, can := w.Getter.(LogReader)
	if !can {
		return ""
	}
	ctx, cancel := context.WithTimeout(w.ctx, logTimeout)
	defer cancel()
	logs, err := reader.Logs(ctx, RefOf(pod), LogOptions{Container: container, TailLines: readLogLines, LimitBytes: readLogBytes})
	if err != nil {
		w.Logger.DebugContext(w.ctx, "cannot read a hook's logs", "pod", RefOf(pod).String(), "error", err)
		return ""
	}
	return safetext.Block(secrets.Text(logs))
}

func lastLines(logs string) string {
	lines := strings.Split(strings.TrimRight(logs, "\n"), "\n")
	tail := strings.Join(lines[max(0, len(lines)-savedLogLines):], "\n")
	return strings.ToValidUTF8(tail[max(0, len(tail)-savedLogBytes):], "")
}
