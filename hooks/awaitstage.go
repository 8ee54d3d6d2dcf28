package hooks

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/internal/object"
)

// Looking at pods costs requests, so only the first few waits are explained.
const mostExplained = 3

func (s *step) taskOf(entry written) *task { return s.plan.stages[entry.Stage].tasks[entry.Task] }

func (s *step) awaitStage() result {
	c := &s.state.Cursor
	entries := c.Unready
	silent := make([]bool, len(entries))
	results := s.each(len(entries), func(w *work, i int) result {
		return untilSettled(func() (r result) {
			r, silent[i] = w.awaitOrdinary(&entries[i], i < mostExplained)
			return r
		})
	})

	// A controller that is still starting cannot report, so its time runs only once all else is up.
	onlySilence := true
	for i, r := range results {
		onlySilence = onlySilence && (r.kind == finished || silent[i])
	}
	if !onlySilence {
		c.QuietSince = metav1.MicroTime{}
	} else if c.QuietSince.IsZero() {
		c.QuietSince = s.stamp()
	}
	c.Unready = nil
	var verdict result
	for i, r := range results {
		t := s.taskOf(entries[i])
		lastChance := !c.Since.IsZero() && s.now.Sub(c.Since.Time) >= s.Timeouts.Health
		if silent[i] && onlySilence && (lastChance || s.outwaited(t, c.QuietSince.Time)) {
			why := neverReported(t.ref)
			s.publish(Event{Type: EventWarning, Object: t.ref, Diagnosis: &why})
			continue
		}
		if r = s.settle(r, &c.Since, s.Timeouts.Health); r.kind != finished {
			c.Unready = append(c.Unready, entries[i])
		}
		verdict = worse(verdict, r)
	}
	return verdict
}

func (w *work) awaitOrdinary(entry *written, explain bool) (r result, silent bool) {
	t := w.taskOf(*entry)
	read := w.observe
	if t.isWorkload() {
		read = w.incarnation
	}
	live, err := read(t.ref, entry.UID)
	if err != nil {
		return fromError(t.ref, "read", err), false
	}
	replaced := live == nil || live.GetUID() != entry.UID
	if replaced {
		if t.isWorkload() {
			return vanished(t.ref), false
		}
		// Health must rest on an object that this run has applied.
		if live, r = w.applyOrdinary(t); live == nil {
			r.deleting = false
			return r, false
		}
		entry.UID, entry.Generation = live.GetUID(), live.GetGeneration()
	}
	if live.GetGeneration() < entry.Generation {
		return notHealthy(t.ref, "the last read is older than the write"), false
	}
	if r, silent = w.judge(t, t.ref, live); r.kind == failed && entry.OldFailure != "" && entry.OldFailure == rolloutFailedAt(live) {
		r = notHealthy(t.ref, "its status still reports the failure of the rollout before this one")
	}
	switch {
	case r.kind == finished && w.isHealthy(live):
		w.emit(Event{Type: EventHealthy, Object: t.ref, UID: entry.UID})
	case r.kind == waiting && explain:
		r.why = w.explain(r.why, live, w.state.Cursor.Since.Time, w.Timeouts.Health)
	}
	// A new object's controller has had no time to be silent.
	return r, silent && !replaced
}

// rolloutFailedAt dates a Deployment's failure. On a return to an earlier
// template, its controller reports the new generation before it drops that.
func rolloutFailedAt(live *unstructured.Unstructured) string {
	return object.String(condition(live, "Progressing", "False"), "lastUpdateTime")
}

func (s *step) isHealthy(live *unstructured.Unstructured) bool {
	return s.Health.Check(live).Status == health.Healthy
}

// judge decides whether live may pass a gate. silent says that it waits only
// because no controller has reported on it.
func (w *work) judge(t *task, ref Ref, live *unstructured.Unstructured) (r result, silent bool) {
	verdict := w.Health.Check(live)
	r = notHealthy(ref, joinNonEmpty(": ", string(verdict.Status), string(verdict.Reason), verdict.Message))
	switch {
	case verdict.Status == health.Healthy:
		return result{}, false
	case verdict.Final:
		r.kind = failed
		if t.isWorkload() {
			r.why.Remedy = "See its logs. It will not run again until it is deleted or changed."
		}
	case verdict.Reason == health.ReasonNoStatus:
		return r, true
	case verdict.Reason == health.ReasonLastRunFailed:
		w.warn(Diagnosis{Object: ref, Reason: ReasonNotHealthy, Message: "its last run failed, which waiting cannot change"})
		return result{}, false
	case verdict.Status == health.Suspended && asksForPause(t.obj):
		w.warn(Diagnosis{Object: ref, Reason: ReasonNotChecked, Message: "its manifest suspends it, so its health was not checked"})
		return result{}, false
	case t.key.IsClaim() && w.waitsForConsumer(live):
		w.warn(Diagnosis{Object: ref, Reason: ReasonNotChecked, Message: "the claim binds only once a pod uses it, so it was not waited for"})
		return result{}, false
	}
	return r, false
}

// asksForPause tells the author's pause, which no wait will end, from one that
// somebody else may lift. Each operator has an annotation of its own for it.
func asksForPause(manifest *unstructured.Unstructured) bool {
	for key, value := range manifest.GetAnnotations() {
		name := strings.ToLower(key[strings.LastIndex(key, "/")+1:])
		pauses := strings.Contains(name, "pause") || strings.Contains(name, "suspend") || strings.Contains(name, "hibernat")
		if pauses && !strings.EqualFold(value, "false") && !strings.EqualFold(value, "off") {
			return true
		}
	}
	return object.Bool(manifest.Object, "spec", "suspend") || object.Bool(manifest.Object, "spec", "paused")
}

func notHealthy(ref Ref, message string) result {
	return result{kind: waiting, watchable: true, why: Diagnosis{
		Object: ref, Reason: ReasonNotHealthy, Message: message,
		Remedy: "See its status and events.",
	}}
}

func neverReported(ref Ref) Diagnosis {
	return Diagnosis{
		Object: ref, Reason: ReasonNotChecked, Message: "no controller has reported on it, so its health was not checked",
		Remedy: fmt.Sprintf("Check that the controller for %s is running.", ref.Kind),
	}
}

func (s *step) outwaited(t *task, since time.Time) bool {
	patience := 10 * time.Second
	if s.Health.HasRule(t.key.GroupKind()) {
		patience = 30 * time.Second
	}
	return s.now.Sub(since) >= positiveOr(s.Timeouts.FirstStatus, patience)
}

// waitsForConsumer reports a pending claim that would deadlock the wave before
// its pod. Where its class cannot be read, a later user in the plan decides.
func (w *work) waitsForConsumer(claim *unstructured.Unstructured) bool {
	if isTerminating(claim) || object.String(claim.Object, "status", "phase") == "Lost" ||
		object.Annotation(claim, "volume.kubernetes.io/selected-node") != "" {
		return false
	}
	if name := object.String(claim.Object, "spec", "storageClassName"); name != "" {
		if class, _ := w.get(Ref{APIVersion: "storage.k8s.io/v1", Kind: "StorageClass", Name: name}); class != nil {
			return object.String(class.Object, "volumeBindingMode") == "WaitForFirstConsumer"
		}
	}
	mounts := func(t *task) bool {
		return t.ref.Namespace == claim.GetNamespace() &&
			slices.ContainsFunc(object.Maps(podSpecOf(t.obj), "volumes"), func(volume map[string]any) bool {
				return object.String(volume, "persistentVolumeClaim", "claimName") == claim.GetName()
			})
	}
	return slices.ContainsFunc(w.plan.stages[w.state.Cursor.Stage+1:], func(st *stage) bool {
		return (st.action == ActionApply || st.action == ActionRunHooks) && slices.ContainsFunc(st.tasks, mounts)
	})
}
