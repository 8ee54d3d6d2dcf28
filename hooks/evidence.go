package hooks

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/pods"
	"github.com/keelson-sdk/keelson/internal/redact"
	"github.com/keelson-sdk/keelson/internal/refs"
	"github.com/keelson-sdk/keelson/internal/safetext"
)

const (
	// A state keeps the last lines of a log; an event may carry more.
	savedLogLines, savedLogBytes = 20, 2048
	readLogLines, readLogBytes   = 1000, 1 << 20
)

// testimony gives what a pod has said, with Secret values masked.
type testimony struct {
	*reader
	pod     *unstructured.Unstructured
	secrets redact.Values
	// maskable is false if the read of a Secret got no answer. The pod's own words are then left out.
	maskable bool
}

// testimonyOf masks the values that pod may have printed: the plan's, and those
// of the Secrets that it names, as far as reading them is allowed.
func testimonyOf(r *reader, run *situation, pod *unstructured.Unstructured) testimony {
	secrets := slices.Clone(run.plan.secrets)
	for _, used := range refs.Used(pod) {
		if used.Kind != "Secret" {
			continue
		}
		secret, res := r.get(Ref{APIVersion: "v1", Kind: used.Kind, Namespace: used.Namespace, Name: used.Name})
		if res.isWait() {
			return testimony{}
		}
		secrets = append(secrets, secret)
	}
	return testimony{r, pod, redact.From(secrets...), true}
}

func (t testimony) masked(text string) string {
	if !t.maskable {
		return ""
	}
	return t.secrets.Text(strings.TrimSpace(text))
}

func (t testimony) logs(container string) string {
	if !t.maskable {
		return ""
	}
	return safetext.Block(t.secrets.Text(t.ask(call{question: question{verb: verbLogs, ref: RefOf(t.pod), container: container}}).logs))
}

// addTo adds a container's exit, if it has one, and its last log lines to why. It returns the longer log.
func (t testimony) addTo(why *Diagnosis, container string, exit *pods.Exit) string {
	if exit != nil {
		exited := fmt.Sprintf("container %s exited with code %d", container, exit.Code)
		why.ExitCode, why.Message = exit.Code, joinClauses(why.Message, pods.Describe(exited, exit.Reason, t.masked(exit.Message)))
	}
	logs := t.logs(container)
	why.Logs = lastLines(logs, savedLogBytes)
	return logs
}

// joinClauses adds a clause to a message, unless that is empty.
func joinClauses(message, clause string) string {
	if clause == "" {
		return message
	}
	return strings.TrimSuffix(message, ".") + "; " + clause
}

func lastLines(logs string, mostBytes int) string {
	lines := strings.Split(strings.TrimRight(logs, "\n"), "\n")
	tail := strings.Join(lines[max(0, len(lines)-savedLogLines):], "\n")
	return strings.ToValidUTF8(tail[max(0, len(tail)-mostBytes):], "")
}
