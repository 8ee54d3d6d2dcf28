// Package diff says whether a server-side apply would change an object, and how.
//
// Make one [Differ] for a cluster and keep it. [Differ.Diff] answers for one
// object and [Differ.DiffAll] for a set. Each takes up to three steps, cheapest
// first:
//
//  1. A walk through the manifest, the live object and the fields that the field
//     manager owns. It costs about as much as comparing two objects, and settles
//     nearly every object that is in sync.
//  2. A local merge, which predicts what the server would store: ownership, keyed
//     lists, defaults and canonical values.
//  3. A dry run on the server. Its verdict is cached by the content that matters,
//     so writes to status or to ignored fields cause no new one.
//
// The [Strategy] chooses between the last two. A [Result] says which step
// answered, what would change, who owns it, and what was ignored by which rule.
// An error is never "unchanged".
//
// A Result holds no Secret value: objects are compared first and masked
// afterwards. Only [Result.UnmaskedMergePatch] gives true values.
//
// [Differ.Compare] is the plain diff of two manifests. Package normalize has
// ignore rules, and package diff/render prints results.
package diff
