package apply

import (
	"fmt"
	"strings"
	"time"

	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/normalize"
)

// Report says where a release's run stands. It holds no Secret value.
type Report struct {
	Name      string          `json:"name"`
	Namespace string          `json:"namespace"`
	Operation hooks.Operation `json:"operation,omitempty"`
	Revision  string          `json:"revision,omitempty"`
	// Run is the run's number. It is zero if there has been none.
	Run int `json:"run,omitempty"`
	// Outcome is empty while the run is under way, and if an error kept it from starting.
	Outcome hooks.Outcome `json:"outcome,omitempty"`
	// EndedAt is zero while the run is under way.
	StartedAt time.Time `json:"startedAt,omitzero"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
	// Progress is how far the run has come.
	Progress hooks.Progress `json:"progress,omitzero"`
	// UpToDate says that there was nothing to do, and nothing was written. The
	// run described is then the last one, which succeeded.
	UpToDate bool `json:"upToDate,omitempty"`

	// Failure, Waits, Warnings and Hooks are those of [hooks.State].
	Failure  *hooks.Diagnosis  `json:"failure,omitempty"`
	Waits    []hooks.Diagnosis `json:"waits,omitempty"`
	Warnings []hooks.Diagnosis `json:"warnings,omitempty"`
	Hooks    []HookReport      `json:"hooks,omitempty"`

	// Unhealthy is set by [Engine.Status]. It says why each object that exists and is not healthy now is not, worst first.
	Unhealthy []hooks.Culprit `json:"unhealthy,omitempty"`

	// Objects are the ordinary objects in the manifests' order, then the removed ones.
	Objects []ObjectReport `json:"objects"`
	// Rollback is set if the run failed, and the release was to be rolled back on a failure.
	Rollback *RollbackReport `json:"rollback,omitempty"`
}

// Result is what a run did with an object.
type Result string

// The results.
const (
	// Pending is an object that the run has not come to.
	Pending   Result = "pending"
	Created   Result = "created"
	Updated   Result = "updated"
	Unchanged Result = "unchanged"
	// Failed is the object that [Report].Failure names, if it could not be written or pruned.
	Failed Result = "failed"
	Pruned Result = "pruned"
	// Spared is an object that the manifests no longer hold, and that was left in place.
	Spared Result = "spared"
)

// ObjectReport is one ordinary object of a release, or a hook that a delete spared.
type ObjectReport struct {
	hooks.Ref
	Result Result `json:"result"`
	// Diagnosis says why the object was spared, or what is wrong with it.
	Diagnosis *hooks.Diagnosis `json:"diagnosis,omitempty"`
	// Held are the manifest's values that gave way to the live ones, under an ignore rule or an autoscaler.
	Held []normalize.HeldValue `json:"held,omitempty"`
	// Health is set by [Engine.Status], and by a sync that finds the release up to date.
	Health *health.Result `json:"health,omitempty"`
	// Ungated says that no sync waits for the object to be healthy, because its manifest pauses
	// it or has keelson.dev/wait: "false", or because a prune spared it. It is set only beside
	// Health. [Engine.Status] has no manifests, and goes by the live object.
	Ungated bool `json:"ungated,omitempty"`
}

// HookReport is one hook in one phase of a run.
type HookReport struct {
	hooks.Ref
	Phase  hooks.Phase      `json:"phase"`
	Status hooks.HookStatus `json:"status"`
	// Reused and Deleted are those of [hooks.HookState].
	Reused  bool `json:"reused,omitempty"`
	Deleted bool `json:"deleted,omitempty"`
}

// String sums the report up in one line, such as "upgrade of shop/web: Succeeded (1 updated, 4 unchanged)".
func (r Report) String() string {
	counts := map[Result]int{}
	for _, obj := range r.Objects {
		counts[obj.Result]++
	}
	var parts []string
	for _, result := range []Result{Created, Updated, Unchanged, Pruned, Spared, Failed, Pending} {
		if counts[result] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[result], result))
		}
	}
	line := fmt.Sprintf("%s of %s/%s: %s", r.Operation, r.Namespace, r.Name, r.Outcome)
	switch {
	case r.UpToDate && r.Outcome == hooks.Succeeded:
		line = fmt.Sprintf("%s/%s: nothing to do", r.Namespace, r.Name)
	case r.Run == 0:
		line = fmt.Sprintf("%s/%s: not started", r.Namespace, r.Name)
	case r.Outcome == "":
		line += "under way"
	}
	if len(parts) > 0 {
		line += " (" + strings.Join(parts, ", ") + ")"
	}
	return line
}
