package apply

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/refs"
)

// contest is an object due for pruning that holds what a manifest needs.
type contest struct {
	refs.Conflict
	inNeed hooks.Ref
}

// contestsIn finds the contests in a survey. It counts every claim as exclusive; the observer then drops the shared ones.
func contestsIn(in *intent, seen survey) (contests []contest) {
	holders := refs.Holders{}
	for _, live := range doomedIn(in, seen) {
		holders.Add(live)
	}
	if len(holders) == 0 {
		return nil
	}
	note := func(m *manifest, live *unstructured.Unstructured) {
		for _, conflict := range holders.InTheWayOf(m.obj, live) {
			contests = append(contests, contest{conflict, m.ref})
		}
	}
	for _, f := range seen.findings {
		// An object that was written without getting what it needs still needs it.
		if f.live != nil && !f.missing() && in.health.Check(f.live).Status == health.Healthy {
			note(f.manifest, f.live)
		} else if !f.leftAlone && !f.expired {
			note(f.manifest, nil)
		}
	}
	for _, hook := range in.desired.hooks {
		note(hook, nil)
	}
	return contests
}

func doomedIn(in *intent, seen survey) (doomed []*unstructured.Unstructured) {
	for _, verdict := range seen.removed {
		if in.prunes() && isDoomed(verdict) && verdict.Live != nil {
			doomed = append(doomed, verdict.Live)
		}
	}
	return doomed
}

// blockersIn returns the prunes and updates that cannot wait for their usual turn.
func blockersIn(in *intent, seen survey) (blockers []hooks.Blocker) {
	for _, c := range seen.contests {
		blockers = append(blockers, hooks.Blocker{Object: hooks.RefOf(c.Holder), Blocks: c.inNeed, Why: c.Describe(keyOf(c.inNeed))})
	}
	var unreachable []string
	for _, f := range seen.findings {
		if !f.inPlace() && !f.leftAlone && !f.foreign && refs.OnlyLoosens(f.obj, f.live) {
			blockers = append(blockers, hooks.Blocker{Object: f.ref, Why: "it only loosens the release's own webhook"})
		}
		if name := apierr.WebhookNamedIn(serversWords(f.effect)); name != "" && !slices.Contains(unreachable, name) {
			unreachable = append(unreachable, name)
		}
	}
	for _, live := range doomedIn(in, seen) {
		if i := slices.IndexFunc(unreachable, func(name string) bool { return refs.HasWebhook(live, name) }); i >= 0 {
			blockers = append(blockers, hooks.Blocker{Object: hooks.RefOf(live), Why: fmt.Sprintf("its webhook %q cannot be reached", unreachable[i])})
		}
	}
	return blockers
}

// serversWords returns the message with which the server refused a dry run, or "".
func serversWords(result diff.Result) string {
	if status, answered := apierr.Status(result.Err); answered {
		return status.Message
	}
	if i := slices.IndexFunc(result.Notes, func(note diff.Note) bool { return note.Reason == diff.NoteFallback }); i >= 0 {
		return result.Notes[i].Message
	}
	return ""
}

// existingAmong lists the ordinary objects that a hook may rely on, although the sync applies them only later.
func existingAmong(findings []*finding) (existing []hooks.Ref) {
	for _, f := range findings {
		if f.live != nil && !object.IsTerminating(f.live) {
			existing = append(existing, f.ref)
		}
	}
	return existing
}
