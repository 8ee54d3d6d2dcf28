package simulation

import (
	"slices"
	"strings"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

// callChecker judges the requests that a driver makes, and what it tells its host.
type callChecker struct{ evidence }

// consulted are the kinds that the engine looks at to explain a wait or to guard a delete.
var consulted = []string{
	"Pod", "Event", "Secret", "StorageClass", "PersistentVolumeClaim", "PersistentVolume", "Namespace", "CustomResourceDefinition",
	"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "CronJob", "Job", "Service", "ConfigMap",
}

func (c callChecker) checkCall(call applytest.Call) {
	c.calls++
	c.looked = c.looked || call.Verb == applytest.Get
	const mostCalls = 150
	c.require(c.calls <= mostCalls, boundedCalls, "one step made %d calls", c.calls)
	c.require(slices.Contains(consulted, call.Ref.Kind) || c.uses(call.Ref.Kind), ignoresBystanders, "%s concerns no kind of the release", call)
	if call.Verb.IsWrite() {
		c.writes++
		c.require(!c.readOnly && (c.overtaken || c.given.attempt != nil && c.given.Outcome == ""), withinPlan, "%s comes while no saved run is under way", call)
	}
}

// checkRefusal bounds the repeats of a failing call. A run may use up its
// retries on one object thrice: in its stage, winding down, and cleaning up.
func (c callChecker) checkRefusal(call applytest.Call) {
	if a := c.given.attempt; a != nil && c.given.Outcome == "" && !c.rival && call.Ref.Name != "" {
		a.refusals[call.String()]++
		c.counted = append(c.counted, countedRefusal{a, call.String()})
		c.require(a.refusals[call.String()] <= 6*(retryLimit+2), boundedCalls, "%s was refused %d times", call, a.refusals[call.String()])
	}
}

type countedRefusal struct {
	attempt *attempt
	call    string
}

// uncountRefusals is for a call that returned an error. How often that is repeated is for the host to decide.
func (c callChecker) uncountRefusals() {
	for _, refusal := range c.counted {
		refusal.attempt.refusals[refusal.call]--
	}
}

func (c callChecker) checkUpToDate(report apply.Report) {
	if report.UpToDate && !c.overtaken && !c.cancel {
		c.require(!c.wrote, doesWhatItShowed, "a call that had nothing to do has written")
	}
}

// checkEvent holds what the engine tells its host to the ground truth. The
// simulation forbids nothing, so no check may be said to lack a right.
func (c callChecker) checkEvent(event hooks.Event) {
	switch {
	case event.Type == hooks.EventPruned && !c.misled && !c.rival:
		l := c.current(event.Object)
		c.require(l == nil || l.slot == nil || l.stray || c.meddled, onlyTheServerAnswers, "%s is reported as gone, and is there", event.Object)
	case event.Type == hooks.EventSpared && !strings.Contains(event.Diagnosis.Message, "could not be checked"):
		c.checkSpared(*event.Diagnosis)
	case event.Diagnosis != nil:
		why := event.Diagnosis
		lacksRight := why.Reason == hooks.ReasonForbidden || strings.Contains(why.Remedy, "Allow listing") || strings.Contains(why.Message, "could not be checked")
		c.require(!lacksRight, onlyTheServerAnswers, "no right is missing: %v", why)
	}
}

// checkSpared asks that a restore keep no prune from its work. One object alone shows no restore.
func (c callChecker) checkSpared(why hooks.Diagnosis) {
	l := c.current(why.Object)
	if why.Reason != hooks.ReasonNotOwned || l == nil || !l.restored || l.released || c.meddled || c.misled || c.recordRestored {
		return
	}
	restored := slices.DeleteFunc(c.living(), func(other *life) bool {
		return !other.showsRestore || other.namespace != l.namespace || other.slot.isHook() || other.stray || other.released
	})
	c.require(len(restored) < 2 || c.saved.Run > 0 && c.ended.Outcome != hooks.Succeeded, converges, "%s was restored with the rest, and is spared", l)
}
