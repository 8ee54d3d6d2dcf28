// Package apply takes manifests to a healthy release in one call that is safe
// to repeat, interrupt or race:
//
//	client, err := kube.New(restConfig)
//	engine := apply.New(client, apply.Options{})
//	report, err := engine.Sync(ctx, apply.Release{Name: "shop", Namespace: "shop", Objects: objects})
//
// A sync checks what it can before the first write, runs the hooks, applies
// what has changed, prunes if asked, and waits for health. A release that is in
// place is only read, and costs no write.
//
// # Tools and controllers
//
// [Engine.Sync], [Engine.Rollback], [Engine.Delete] and [Engine.Test] block until the run
// has ended. A controller calls [Engine.StepSync], [Engine.StepRollback], [Engine.StepDelete]
// and [Engine.StepTest] instead. They never wait, and say when to come back. The previews,
// [Engine.Diff], [Engine.Status], [Engine.History] and [Engine.List] only read. [Release]
// says which of its fields each call uses.
//
// # The record
//
// What a release owns, and how far its run has come, is saved in a [Store]
// before the writes that it covers. There is no lock. The same revision resumes
// a run, and another supersedes it once its running hooks have ended.
//
// # History
//
// With [Release].History, the manifests of earlier revisions are kept beside the
// record. [Engine.History] lists them, and [Engine.Rollback] returns to one. A sync
// that fails can do that by itself. [Engine.List] finds the releases of a cluster.
package apply
