package applytest

import (
	"fmt"
	"time"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// rollout is how far one generation of an object has come.
type rollout struct {
	*entry
	now           time.Time
	ready, failed bool
}

// rolloutController gives status to the objects that become ready rather than finish.
type rolloutController struct {
	store   *store
	clock   *clock
	scripts *scripts
	pods    *podControl
}

func (c *rolloutController) reconcile(e *entry) {
	report := c.reporter(e)
	if report == nil || isTerminating(e.content) {
		return
	}
	if generation := intOr(0, e.content, "metadata", "generation"); !e.work.started || e.work.generation != generation {
		behavior, scripted := c.scripts.next(e)
		if e.kind.definition != nil && !scripted {
			return
		}
		c.pods.stop(e)
		e.work = progress{behavior: behavior, started: true, since: c.clock.now, generation: generation}
		// A workload gets a pod only if it is stuck for a reason that a pod's status shows.
		if behavior.Stuck != "" && behavior.Stuck != Hangs && e.kind.definition == nil && object.Map(e.content, "spec", "template") != nil {
			c.pods.create(e)
		}
	} else if !e.work.finishedAt.IsZero() {
		// The rollout has finished, so a status that someone else has written since is left alone.
		return
	}
	r := rollout{entry: e, now: c.clock.now}
	if c.clock.isDone(e) {
		e.work.finishedAt = c.clock.now
		r.ready, r.failed = e.work.behavior.ExitCode == 0, e.work.behavior.ExitCode != 0
	}
	if status := report(r); status != nil {
		c.store.setStatus(e, status)
	}
}

// reporter returns the function that makes e's status, or nil if it has no controller.
func (c *rolloutController) reporter(e *entry) func(rollout) fields {
	if e.kind.definition != nil {
		return customStatus
	}
	switch e.key.Kind {
	case "Deployment":
		return deploymentStatus
	case "StatefulSet":
		return c.statefulSetStatus
	case "DaemonSet":
		return daemonSetStatus
	case "ReplicaSet", "ReplicationController":
		return func(r rollout) fields { return tree.With(r.replicaCounts(), r.replicas(), "fullyLabeledReplicas") }
	case "PersistentVolumeClaim":
		return onceReady(fields{"phase": "Bound"})
	case "PersistentVolume":
		return onceReady(fields{"phase": "Available"})
	case "Service", "Ingress":
		if e.key.Kind == "Ingress" || object.String(e.content, "spec", "type") == "LoadBalancer" {
			return onceReady(fields{"loadBalancer": fields{"ingress": []any{fields{"ip": "192.0.2.1"}}}})
		}
	case "APIService":
		return onceReady(withConditions(c.clock.now, nil, condition{"Available", true, "Passed", "all checks passed"}))
	case "HorizontalPodAutoscaler":
		return onceReady(withConditions(c.clock.now, nil, condition{"AbleToScale", true, "ReadyForNewScale", ""}, condition{"ScalingActive", true, "ValidMetricFound", ""}))
	case "PodDisruptionBudget":
		return func(r rollout) fields {
			return withConditions(r.now, r.observed(), condition{"DisruptionAllowed", true, "SufficientPods", ""})
		}
	}
	return nil
}

func onceReady(status fields) func(rollout) fields {
	return func(r rollout) fields {
		if !r.ready {
			return nil
		}
		return status
	}
}

func (r rollout) observed() fields { return fields{"observedGeneration": r.work.generation} }

func (r rollout) replicas() int64 { return intOr(1, r.content, "spec", "replicas") }

func (r rollout) replicaCounts() fields {
	status := r.observed()
	status["replicas"] = r.replicas()
	if r.ready {
		status["readyReplicas"], status["availableReplicas"] = r.replicas(), r.replicas()
	}
	return status
}

func deploymentStatus(r rollout) fields {
	available := condition{"Available", false, "MinimumReplicasUnavailable", "Deployment does not have minimum availability."}
	progressing := condition{"Progressing", true, "ReplicaSetUpdated", "The new ReplicaSet is progressing."}
	switch {
	case r.ready:
		available = condition{"Available", true, "MinimumReplicasAvailable", "Deployment has minimum availability."}
		progressing = condition{"Progressing", true, "NewReplicaSetAvailable", "The new ReplicaSet has successfully progressed."}
	case r.failed:
		progressing = condition{"Progressing", false, "ProgressDeadlineExceeded", "The new ReplicaSet has timed out progressing."}
	}
	status := r.replicaCounts()
	// The old conditions are carried over, so that their transition times hold.
	status["updatedReplicas"], status["conditions"] = r.replicas(), object.Field(r.content, "status", "conditions")
	return withConditions(r.now, status, available, progressing)
}

func (c *rolloutController) statefulSetStatus(r rollout) fields {
	c.createClaims(r)
	status := r.replicaCounts()
	status["currentReplicas"], status["updatedReplicas"] = r.replicas(), r.replicas()
	revision := fmt.Sprintf("%s-%d", r.key.Name, r.work.generation)
	status["currentRevision"], status["updateRevision"] = revision, revision
	return status
}

// createClaims makes a StatefulSet's claims, which it owns if they are to go with it.
func (c *rolloutController) createClaims(set rollout) {
	var owners any
	if object.String(set.content, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete" {
		owners = controlledBy(set.entry)
	}
	claims := builtinKinds()[claimKind]
	for _, template := range object.Maps(set.content, "spec", "volumeClaimTemplates") {
		for ordinal := range set.replicas() {
			key := claims.key(set.key.Namespace, fmt.Sprintf("%s-%s-%d", metaString(template, "name"), set.key.Name, ordinal))
			claim := fields{"apiVersion": "v1", "kind": key.Kind, "spec": template["spec"], "metadata": fields{
				"namespace": key.Namespace, "name": key.Name, "ownerReferences": owners,
				"labels": object.Field(set.content, "spec", "selector", "matchLabels"),
			}}
			if existing := c.store.objects[key]; existing == nil && admit(c.store, claims, key, claim) == nil {
				c.store.spawn(claim)
			} else if existing != nil && differs(existing.content, claim, "metadata", "ownerReferences") {
				c.store.save(existing, tree.With(existing.content, owners, "metadata", "ownerReferences"))
			}
		}
	}
}

// daemonSetStatus describes a cluster of one node.
func daemonSetStatus(r rollout) fields {
	const nodes = int64(1)
	status := r.observed()
	status["desiredNumberScheduled"], status["currentNumberScheduled"], status["updatedNumberScheduled"] = nodes, nodes, nodes
	status["numberMisscheduled"], status["numberReady"] = int64(0), int64(0)
	if r.ready {
		status["numberReady"], status["numberAvailable"] = nodes, nodes
	}
	return status
}

func customStatus(r rollout) fields {
	switch {
	case r.ready:
		return withConditions(r.now, r.observed(), condition{"Ready", true, "Succeeded", ""})
	case r.failed:
		return withConditions(r.now, r.observed(), condition{"Ready", false, "Failed", r.work.behavior.Logs}, condition{"Stalled", true, "Failed", r.work.behavior.Logs})
	}
	return withConditions(r.now, r.observed(), condition{"Ready", false, "Progressing", ""}, condition{"Reconciling", true, "Progressing", ""})
}
