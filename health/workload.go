package health

import "github.com/keelson-sdk/keelson/internal/object"

// unobserved says whether a workload's controller has yet to act on its spec.
// Until it has, the counters describe the previous one.
func unobserved(obj content) (Result, bool) {
	status := object.Map(obj, "status")
	if observed, _ := observedGeneration(status); observed < 1 {
		return Result{Status: Progressing, Reason: ReasonStaleStatus, Message: "the controller has not seen it yet"}, true
	}
	return staleness(obj, status)
}

func wantedReplicas(obj content) int64 {
	if wanted, ok := object.Int(obj, "spec", "replicas"); ok {
		return wanted
	}
	return 1
}

func deployment(obj content) Result {
	if object.Bool(obj, "spec", "paused") {
		return Result{Status: Suspended, Message: "the rollout is paused"}
	}
	if result, ok := unobserved(obj); ok {
		return result
	}
	list := conditionsOf(obj)
	rollout, availability := list.get("Progressing"), list.get("Available")
	wanted, total := wantedReplicas(obj), count(obj, "status", "replicas")
	updated, available := count(obj, "status", "updatedReplicas"), count(obj, "status", "availableReplicas")
	switch {
	case rollout.reason == "ProgressDeadlineExceeded":
		return rollout.as(Degraded).final()
	case updated < wanted && list.get("ReplicaFailure").isTrue():
		return list.get("ReplicaFailure").as(Degraded)
	case updated < wanted:
		return progressing("%d of %d replicas are updated", updated, wanted)
	case total > wanted:
		return progressing("%d old replicas have yet to stop", total-wanted)
	case available < wanted:
		return progressing("%d of %d updated replicas are available", available, wanted)
	case availability.exists() && !availability.isTrue():
		return availability.as(Progressing)
	case rollout.reason != "" && rollout.reason != "NewReplicaSetAvailable":
		return rollout.as(Progressing)
	}
	return healthy("%d of %d replicas are available", available, wanted)
}

func statefulSet(obj content) Result {
	if result, ok := unobserved(obj); ok {
		return result
	}
	status, strategy := object.Map(obj, "status"), object.Map(obj, "spec", "updateStrategy")
	wanted, total, ready := wantedReplicas(obj), count(status, "replicas"), count(status, "readyReplicas")
	updated, partition := count(status, "updatedReplicas"), count(strategy, "rollingUpdate", "partition")
	switch {
	case ready < wanted:
		return progressing("%d of %d replicas are ready", ready, wanted)
	case total > wanted:
		return progressing("%d extra replicas have yet to stop", total-wanted)
	case count(obj, "spec", "minReadySeconds") > 0 && count(status, "availableReplicas") < wanted:
		return progressing("%d of %d replicas are available", count(status, "availableReplicas"), wanted)
	case object.String(strategy, "type") == "OnDelete":
		// Pods change only when someone deletes them, so there is no rollout to wait for.
	case updated < wanted-partition:
		return progressing("%d of %d replicas are updated", updated, wanted-partition)
	case partition == 0 && object.String(status, "currentRevision") != object.String(status, "updateRevision"):
		return progressing("waiting for revision %s to become current", object.String(status, "updateRevision"))
	}
	return healthy("%d of %d replicas are ready", ready, wanted)
}

func daemonSet(obj content) Result {
	if result, ok := unobserved(obj); ok {
		return result
	}
	status := object.Map(obj, "status")
	wanted, counted := object.Int(status, "desiredNumberScheduled")
	updated, available := count(status, "updatedNumberScheduled"), count(status, "numberAvailable")
	switch {
	case !counted:
		return progressing("the controller has not counted its nodes yet")
	case updated < wanted && object.String(obj, "spec", "updateStrategy", "type") != "OnDelete":
		return progressing("%d of %d pods are updated", updated, wanted)
	case available < wanted:
		return progressing("%d of %d pods are available", available, wanted)
	}
	return healthy("%d of %d pods are available", available, wanted)
}

func replicaSet(obj content) Result {
	if result, ok := unobserved(obj); ok {
		return result
	}
	wanted, total, available := wantedReplicas(obj), count(obj, "status", "replicas"), count(obj, "status", "availableReplicas")
	switch failure := conditionsOf(obj).get("ReplicaFailure"); {
	case failure.isTrue():
		return failure.as(Degraded)
	case available < wanted:
		return progressing("%d of %d replicas are available", available, wanted)
	case total > wanted:
		return progressing("%d extra replicas have yet to stop", total-wanted)
	}
	return healthy("%d of %d replicas are available", available, wanted)
}
