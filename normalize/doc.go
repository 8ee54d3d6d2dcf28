// Package normalize decides which fields of a Kubernetes object do not count:
// replicas that an autoscaler sets, a CA bundle that a webhook injects, status.
//
// Compile [Rules] once and use them from any number of goroutines. [Parse] reads
// Argo CD's ignoreDifferences, [ParseArgoCDConfig] its ConfigMap, [ParseFlux]
// Flux's rules, and [ParseAny] whichever it is given. [New] takes rules built
// in Go. An object can also carry its own, in the [Annotation].
//
// Then:
//
//   - give them to package diff or apply, to hide those fields;
//   - [Rules.Ignored] lists the fields that they cover in an object, and
//     [Rules.Normalize] returns a copy without them;
//   - [Rules.UpdateMatters] filters an informer's events;
//   - [Rules.Protect] keeps an apply from overwriting what others wrote there.
//
// A rule that compiles can still be wrong: a version in its group, a pointer with
// no leading slash. [Rules.Lint] reports each such rule with its correction, so
// show its findings to whoever wrote the rules.
package normalize
