// Package applytest tests code that deploys with Keelson, without a real cluster.
//
// A [Cluster] keeps objects in memory and implements the client interfaces of
// packages hooks, diff and apply, except diff.SchemaSource and apply.Identifier.
// It merges server-side applies and tracks field ownership, honours preconditions,
// finalizers and deletion propagation, runs Jobs, and makes workloads ready.
//
// A Cluster is also a virtual [hooks.Clock], and its controllers act only while
// that clock moves. Give it as the clock to the code under test: a blocking
// call then returns at once in real time, however long its deadlines are. Code
// that takes one step at a time calls [Cluster.Advance] between steps.
//
// A test sets the scene with [Cluster.Put], [Cluster.Edit], [Cluster.Script],
// [Cluster.Fail], [Cluster.AddFinalizer] and [Cluster.StallCollector], and reads
// what happened from [Cluster.Writes], [Cluster.Calls] and [Cluster.Object].
//
// [Cluster.Transport] lets a host's own client-go or controller-runtime client
// use the same cluster.
//
// [CheckAdapters] is for hosts that implement the client interfaces themselves.
// It checks them against their contracts, on a real cluster or on this one.
package applytest
