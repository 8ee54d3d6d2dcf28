// Package hooks puts Kubernetes objects in order and runs them: Helm and Argo CD
// hooks, sync waves, health gates and prunes. It never cleans up a hook that another
// still needs, and starts each hook Job at most once per run, across crashes and
// competing drivers. Every wait has a deadline, except that for a [Func] with
// [NoTimeout], such as an [Approval], which only [Timeouts].Operation bounds.
//
// [NewPlan] is pure: it turns objects and an [Operation] into a [Plan] that can
// be printed. A [Machine] carries the plan out through three small interfaces,
// [Applier], [Deleter] and [Getter], and remembers nothing itself: all progress
// is in a [State], which the host saves.
//
// A controller calls [Machine.Step], which never waits:
//
//	state, next, err := machine.Step(ctx, plan, saved)
//	// Save state by compare-and-swap. Unless next is zero, come back after next.
//
// A tool calls [Machine.Run], which steps to the end and wakes on watches.
//
// A hook that fails is not an error but an [Outcome]. Every wait, failure and
// warning is a [Diagnosis] that names the object, the cause, the deadline and
// the remedy. A failed run stays failed until the host calls [State.Retry] or
// [State.Restart], steps with another plan, or gets a retry from [Machine.Recover].
//
// Package apply builds on this one, and adds diffing, an inventory and a place
// to keep the state.
package hooks
