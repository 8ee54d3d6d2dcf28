package hooks

import (
	"cmp"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/pods"
)

// This file carries what earlier runs did with each hook into a new run.

// hookIdentity is the same for one hook in every run.
type hookIdentity struct {
	object.Key
	phase Phase
}

func (h *HookState) identity() hookIdentity {
	id := hookIdentity{h.Object.key(), h.Phase}
	if h.Cursor.ID != "" {
		id.Name = h.Cursor.ID
	}
	return id
}

func (t *task) identityIn(phase Phase) hookIdentity {
	id := hookIdentity{t.key, phase}
	if t.generatesName() {
		id.Name += "#" + t.id
	}
	return id
}

// success is the manifest with which a hook last succeeded.
type success struct {
	Object Ref    `json:"object"`
	Phase  Phase  `json:"phase"`
	Digest string `json:"digest"`
}

// runIDs are random values, of which a new run takes those that it needs.
type runIDs struct{ series, salt, nonce string }

// next returns the start of the run of plan that follows s.
func (s State) next(plan *Plan, fresh runIDs) State {
	old := s.Cursor
	sameWork := s.Revision == plan.revision && s.Operation == plan.operation
	next := State{
		Version: stateVersion, Run: max(s.Run, old.Newest) + 1, Operation: plan.operation, Revision: plan.revision,
		Cursor: cursor{
			Series: cmp.Or(old.Series, fresh.series), Salt: cmp.Or(old.Salt, fresh.salt), Nonce: fresh.nonce,
			Plan: plan.digest, SyncContent: plan.syncContent,
			// A slow driver of the same manifests can write nothing that this run would not.
			Fence: s.Run > 0 && s.Outcome != Succeeded && (!sameWork || old.Fence),
		},
	}
	switch old.Request {
	case timedRetryRequest:
		next.Cursor.Retried = old.Retried + 1
	case carryOnRequest:
		next.Cursor.Retried = old.Retried
	}
	if old.Newest > 0 {
		// The state is older than the cluster, and nothing says by how many runs. In a new series, no mark is a later run's.
		next.Cursor.Series = fresh.series
	}
	next.listHooks(plan, s, sameWork && old.Request != restartRequest)
	return next
}

// listHooks gives each hook of a new run its record, with what earlier runs
// achieved. again says that the successes of the last run count for this one.
func (s *State) listHooks(plan *Plan, previous State, again bool) {
	forced := previous.Cursor.Request == restartRequest && !plan.repairs
	s.Cursor.LastSuccesses = lastSuccesses(previous, plan)
	earlier := map[hookIdentity]HookState{}
	history := slices.Concat(previous.Cursor.Ran, previous.Hooks)
	for _, h := range history {
		earlier[h.identity()] = h
	}
	for _, t := range plan.hooks {
		h := s.newHookState(t)
		if old, found := earlier[h.identity()]; found {
			isSameManifest := t.hasResult() && h.Cursor.Digest != "" && h.Cursor.Digest == old.Cursor.Digest
			h.inherit(old, h.Phase != PhaseFailure && (again || !forced && (t.owed || isSameManifest)))
			delete(earlier, h.identity())
		}
		s.Hooks = append(s.Hooks, h)
	}
	if !forced {
		s.reuseUnchanged(plan.repairs)
	}
	s.reuseFinishedEvents()
	s.trackAbandoned(history)
	for _, h := range history {
		matters := again || plan.finishesInstall && h.Phase == PhasePost
		if _, unclaimed := earlier[h.identity()]; unclaimed && matters && h.isWorthKeeping() {
			s.Cursor.Ran = append(s.Cursor.Ran, h)
		}
	}
}

// lastSuccesses adds those of the run that has just ended, and drops those of hooks that the manifests no longer hold.
func lastSuccesses(previous State, plan *Plan) []success {
	known := slices.Clone(previous.Cursor.LastSuccesses)
	for _, h := range previous.Hooks {
		if h.Status == HookSucceeded && h.Cursor.Digest != "" && previous.Operation != Delete {
			known = slices.DeleteFunc(known, func(old success) bool {
				// Hooks with one prefix for their names are told apart by their digests alone.
				return old.Object.key() == h.ManifestRef().key() && old.Phase == h.Phase && !slices.ContainsFunc(previous.Hooks, old.isOf)
			})
			if !slices.ContainsFunc(known, func(old success) bool { return old.isOf(h) }) {
				known = append(known, success{h.ManifestRef(), h.Phase, h.Cursor.Digest})
			}
		}
	}
	return slices.DeleteFunc(known, func(old success) bool {
		return plan.operation.applies() && !slices.Contains(plan.wanted, old.Object.key())
	})
}

func (s success) isOf(h HookState) bool {
	return h.Status == HookSucceeded && s.Phase == h.Phase && s.Digest == h.Cursor.Digest
}

// reuseUnchanged passes over each hook with keelson.dev/run-when whose manifest is the one
// that last succeeded. A supporting hook is still written if a Job or Pod that may need it runs.
func (s *State) reuseUnchanged(repairs bool) {
	needed := map[string]bool{}
	for _, workloads := range []bool{true, false} {
		for i := range s.Hooks {
			h := &s.Hooks[i]
			if h.hasResult() != workloads || h.Status == HookSucceeded {
				continue
			}
			unchanged := slices.ContainsFunc(s.Cursor.LastSuccesses, func(last success) bool { return last.Phase == h.Phase && last.Digest == h.Cursor.Digest })
			// A repair has a supporting hook in its plan because that is missing or needed.
			if unchanged && (workloads || !needed[h.group()] && !repairs) {
				h.Status, h.Reused, h.Deleted = HookSucceeded, true, h.Cursor.ID != ""
			} else if workloads {
				needed[h.group()] = true
			}
		}
	}
}

func (s State) digestOf(manifest *unstructured.Unstructured) string {
	return object.Sum(16, s.Cursor.Salt, object.Digest(manifest))
}

// trackAbandoned keeps hold of Jobs and Pods with generated names that were given
// up on. No later run would meet them by name, so each is handed to the next run
// of its hook in any phase, however many operations come between.
func (s *State) trackAbandoned(history []HookState) {
	var abandoned []HookState
	for _, old := range history {
		last := old.abandoned()
		if old.Cursor.ID == "" || last.UID == "" {
			continue
		}
		// What a hook itself started is newer than what it had yet to wait for.
		if i := slices.IndexFunc(abandoned, old.isSameHook); i < 0 {
			abandoned = append(abandoned, old)
		} else if old.UID != "" {
			abandoned[i] = old
		}
	}
	for _, old := range abandoned {
		last, handedOver := old.abandoned(), false
		last.Counts = false
		for i := range s.Hooks {
			if h := &s.Hooks[i]; old.isSameHook(*h) && h.Status == HookPending {
				if handedOver = true; h.Cursor.Previous.UID != last.UID {
					h.Cursor.Previous = last
				}
			}
		}
		if !handedOver && !slices.ContainsFunc(s.Hooks, func(h HookState) bool { return h.abandoned().UID == last.UID }) {
			s.Cursor.Ran = append(s.Cursor.Ran, HookState{Object: old.Object, Status: HookNotRun, Cursor: hookCursor{ID: old.Cursor.ID, Previous: last}})
		}
	}
}

func (h *HookState) isSameHook(other HookState) bool { return h.identity().Key == other.identity().Key }

// abandoned returns the Job or Pod that h, or a run before it, gave up on.
func (h *HookState) abandoned() predecessor {
	switch {
	case h.Cursor.Unfinished && !h.Deleted:
		return predecessor{Name: h.Object.Name, UID: h.UID, Counts: true}
	case h.UID == "":
		return h.Cursor.Previous
	}
	return predecessor{}
}

func (s *State) newHookState(t *task) HookState {
	h := HookState{Object: t.ref, Phase: t.phase, Status: HookPending, Cursor: hookCursor{Hook: *t.hook, Stage: t.stage}}
	if t.generatesName() {
		h.Cursor.ID = t.identityIn(t.phase).Name
		h.Object.Name = object.GeneratedName(t.ref.Name, s.Cursor.Series, strconv.Itoa(s.Run), string(t.phase), h.Cursor.ID)
	}
	if t.function != nil {
		h.Cursor.Key = object.Sum(32, s.Cursor.Salt, s.Cursor.Nonce, strconv.Itoa(s.Run), string(t.phase), t.ref.Name)
	}
	// A success in a sync does not stand in for the same hook in a delete, so a delete records no digest.
	if t.onlyIfChanged && t.phase != PhaseFailure && s.Operation != Delete {
		h.Cursor.Digest = s.digestOf(t.obj)
	}
	if seconds, expires := object.ExpiresAfter(t.obj); expires {
		h.Cursor.TTL = &seconds
	}
	if t.key.IsJob() && object.Bool(t.obj.Object, "spec", "manualSelector") {
		h.Cursor.Pods = pods.Selector(t.obj)
	}
	return h
}

// inherit takes over from the same hook in the run before. counts says
// that a success of that run is a success of this one.
func (h *HookState) inherit(old HookState, counts bool) {
	switch {
	case !h.hasResult():
		h.Cursor.Written = counts && (old.Status == HookSucceeded || old.Cursor.Written)
	case old.Status == HookSucceeded && counts:
		h.Object, h.Status, h.UID, h.Reused, h.Deleted = old.Object, HookSucceeded, old.UID, true, old.Deleted
	case h.Object.IsFunc():
		h.inheritKeys(old, counts)
	default:
		h.Cursor.Previous = old.abandoned()
		h.Cursor.Previous.Counts = h.Cursor.Previous.Counts && counts
	}
}

// inheritKeys lets a function go on with the work that has yet to succeed, or tells it of work that was given up on.
func (h *HookState) inheritKeys(old HookState, counts bool) {
	if counts && old.Cursor.Key != "" {
		h.Cursor.Key = old.Cursor.Key
	}
	switch {
	case old.Cursor.Unfinished:
		h.Cursor.AbandonedKey = old.Cursor.Key
	case old.Status == HookNotRun || old.Status == HookFailed && old.Cursor.AbandonedKey != old.Cursor.Key:
		h.Cursor.AbandonedKey = old.Cursor.AbandonedKey
	}
}

// isWorthKeeping reports a hook that a later run must know of, although the next one leaves it out: a success, or a function's key.
func (h *HookState) isWorthKeeping() bool {
	return h.Object.IsFunc() || h.isWorkload() && h.Status == HookSucceeded
}

// reuseFinishedEvents spares a retry from re-creating, only to delete them
// again, the supporting hooks of a Helm event that had wholly succeeded.
// Cleanup still looks for them.
func (s *State) reuseFinishedEvents() {
	unfinished := map[string]bool{operationGroup: true}
	for _, h := range s.Hooks {
		if !h.Reused && !h.Cursor.Written {
			unfinished[h.group()] = true
		}
	}
	for i := range s.Hooks {
		if h := &s.Hooks[i]; !unfinished[h.group()] && h.Cursor.Written && h.Cursor.Hook.DeleteOnSuccess {
			h.Status, h.Reused = HookSucceeded, true
		}
	}
}
