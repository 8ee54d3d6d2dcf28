package applytest

import (
	"slices"
	"time"
)

// Behavior says how a Job or Pod runs, or how another object becomes ready. The
// zero value succeeds after a second.
type Behavior struct {
	// Takes is the time to finish or to become ready. The default is a second.
	Takes time.Duration
	// ExitCode, unless zero, fails a Pod, every pod of a Job, or a rollout.
	ExitCode int
	// Logs is what the containers of a Job or Pod print, and those of a workload that [CrashLoops].
	Logs string
	// Stuck, unless empty, is why the object never finishes or becomes ready.
	Stuck Obstacle
}

// Obstacle is what keeps an object from finishing or becoming ready.
type Obstacle string

// The obstacles differ in what a pod's status says.
const (
	// Hangs runs for ever.
	Hangs Obstacle = "Hangs"
	// ImagePullFails waits in ImagePullBackOff.
	ImagePullFails Obstacle = "ImagePullFails"
	// CrashLoops prints Logs, exits with ExitCode or else 1, and waits in CrashLoopBackOff.
	CrashLoops Obstacle = "CrashLoops"
	// Unschedulable fits on no node.
	Unschedulable Obstacle = "Unschedulable"
)

func (b Behavior) duration() time.Duration {
	if b.Takes <= 0 {
		return time.Second
	}
	return b.Takes
}

type script struct {
	kind, name string
	behaviors  []Behavior
}

// scripts holds what [Cluster.Script] was told, oldest first.
type scripts []*script

func (all *scripts) add(kind, name string, behaviors []Behavior) {
	if len(behaviors) == 0 {
		behaviors = []Behavior{{}}
	}
	*all = append(*all, &script{kind, name, slices.Clone(behaviors)})
}

// next uses up one behavior of the newest script that selects e.
func (all *scripts) next(e *entry) (_ Behavior, scripted bool) {
	for _, s := range slices.Backward(*all) {
		if selects(s.kind, s.name, e.key.Kind, e.key.Name) {
			next := s.behaviors[0]
			if len(s.behaviors) > 1 {
				s.behaviors = s.behaviors[1:]
			}
			return next, true
		}
	}
	return Behavior{}, false
}
