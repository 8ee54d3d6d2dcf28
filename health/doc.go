// Package health judges whether a Kubernetes object is ready, from the object
// alone. It does no I/O and reads no clock.
//
//	var checker health.Checker
//	result := checker.Check(deployment)
//
// A [Result] has a [Status], a [Reason] for programs and a message for people.
// It tells an object that is ready from one that has finished, and a final
// failure from one that may pass. [Checker.CheckAll] judges a set.
//
// # Where a verdict comes from
//
// The first of these that has an answer gives it:
//
//  1. The rules in [Options], last first. Package
//     [github.com/keelson-sdk/keelson/health/operators] has those of widely used operators.
//  2. The check of a built-in kind. One with nothing to wait for is Healthy.
//  3. The conventions of custom resources: conditions such as Ready and
//     Stalled, phases, replica counters, suspend and pause.
//
// An object is never Healthy while it is being deleted. Nor is it while its status
// describes an older generation, unless a rule in jq uses ignoring_generation.
//
// # Gating a rollout
//
// Wait until the status is Healthy, and give up early when [Result.Final] is set.
// Three reasons need care. [ReasonNoStatus] may last for ever if no controller
// reports on the kind, so give it a short deadline; [Checker.WithCRDs] settles
// many such kinds at once. [ReasonNotChecked] is Healthy only for want of
// evidence. [ReasonLastRunFailed] is a failure that no rollout can cure.
// [Checker.AsksForPause] tells whether a Suspended object is worth waiting for.
//
// # Rules in jq
//
// The input of a [Rule] is the object. It yields a status such as "Healthy", or
// an object with the fields status, reason, message, finished and final, or null
// to decline. Of several outputs, the worst counts. An output may also hold the
// observedGeneration of its evidence, and is Progressing while that is behind.
// These functions are defined:
//
//	condition(TYPE)      the last condition of that type, or null
//	is_true(TYPE)        whether its status is True
//	is_false(TYPE)       whether its status is False
//	by_condition(TYPE)   Healthy if True, Degraded if False, otherwise Progressing
//	healthy, progressing, degraded, suspended, unknown
//	                     that verdict, in the words of the input: a message, a
//	                     condition, or the object's status.phase and status.message
//	finished, failed     likewise: Healthy and finished, Degraded and final
//	suspending           likewise: Progressing towards a pause that the manifest asks for
//	exists               Healthy, for a kind with nothing to wait for
//	state(WORD; MESSAGE) an input for those verdicts, from a status's own fields
//	despite_stale(V)     the failure V, even if status.observedGeneration is behind
//	ignoring_generation(V)
//	                     any verdict V, whatever status.observedGeneration holds, for
//	                     an operator that copies that field from another object
//
// An expression cannot read the environment or files, and is stopped when it
// takes too many steps or too much memory. A rule that fails gives Unknown, with
// the cause.
//
// A rule with a misspelt kind matches nothing, and its objects are then judged
// without it. [Lint] and [LintText] find such rules.
package health
