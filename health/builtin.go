package health

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/internal/object"
)

// isBuiltIn says whether the kinds of a group are judged by [byBuiltInKind]. Those
// are Kubernetes' own, except for storage migrations, which convention reads well.
func isBuiltIn(group string) bool {
	return !object.IsCustomGroup(group) && group != "storagemigration.k8s.io"
}

func byBuiltInKind(kind schema.GroupKind, obj content) Result {
	switch kind.String() {
	case "Deployment.apps", "Deployment.extensions":
		return deployment(obj)
	case "StatefulSet.apps":
		return statefulSet(obj)
	case "DaemonSet.apps", "DaemonSet.extensions":
		return daemonSet(obj)
	case "ReplicaSet.apps", "ReplicaSet.extensions", "ReplicationController":
		return replicaSet(obj)
	case "Pod":
		return pod(obj)
	case "Job.batch":
		return job(obj)
	case "CronJob.batch":
		return cronJob(obj)
	case "PersistentVolumeClaim":
		return volumeClaim(obj)
	case "PersistentVolume":
		return volume(obj)
	case "Service":
		return service(obj)
	case "Ingress.networking.k8s.io", "Ingress.extensions":
		return loadBalancer(obj)
	case "APIService.apiregistration.k8s.io":
		return apiService(obj)
	case "HorizontalPodAutoscaler.autoscaling":
		return autoscaler(obj)
	case "CustomResourceDefinition.apiextensions.k8s.io":
		return resourceDefinition(obj)
	case "PodDisruptionBudget.policy":
		return disruptionBudget(obj)
	case "Node":
		return node(obj)
	case "CertificateSigningRequest.certificates.k8s.io":
		return cmp.Or(conditionsOf(obj).ifTrue(Degraded, "Denied", "Failed"), exists()).final()
	case "FlowSchema.flowcontrol.apiserver.k8s.io":
		return cmp.Or(conditionsOf(obj).ifTrue(Degraded, "Dangling"), exists())
	}
	return exists()
}

func node(obj content) Result {
	if ready := conditionsOf(obj).get("Ready"); ready.exists() && !ready.isTrue() {
		return ready.as(Degraded)
	}
	return exists()
}

func job(obj content) Result {
	list := conditionsOf(obj)
	suspend, stated := object.Field(obj, "spec", "suspend").(bool)
	switch {
	case list.get("Failed").isTrue():
		return list.get("Failed").as(Degraded).final()
	case list.get("Complete").isTrue():
		return Result{Status: Healthy, Finished: true, Message: "the job completed"}
	case list.get("FailureTarget").isTrue():
		// Its pods are still stopping. Failed follows once they have.
		return list.get("FailureTarget").as(Degraded)
	case suspend, !stated && list.get("Suspended").isTrue():
		return Result{Status: Suspended, Message: "the job is suspended"}
	}
	return progressing("pods: %d active, %d succeeded, %d failed",
		count(obj, "status", "active"), count(obj, "status", "succeeded"), count(obj, "status", "failed"))
}

func cronJob(obj content) Result {
	// A time that is absent parses as the zero time, which is before any other.
	scheduled, _ := time.Parse(time.RFC3339, object.String(obj, "status", "lastScheduleTime"))
	succeeded, _ := time.Parse(time.RFC3339, object.String(obj, "status", "lastSuccessfulTime"))
	switch {
	case object.Bool(obj, "spec", "suspend"):
		return Result{Status: Healthy, Reason: ReasonSuspended, Message: "the schedule is suspended"}
	case len(object.Maps(obj, "status", "active")) > 0:
		return healthy("a job is running")
	case succeeded.IsZero() && !scheduled.IsZero():
		// The controller also misses the success of a Job that is deleted as it ends.
		return Result{Status: Healthy, Reason: ReasonNotChecked, Message: "no successful run is on record"}
	case succeeded.Before(scheduled):
		return Result{Status: Degraded, Reason: ReasonLastRunFailed, Message: "the job scheduled at " + scheduled.Format(time.RFC3339) + " did not succeed"}
	}
	return healthy("waiting for the next scheduled time")
}

func volumeClaim(obj content) Result {
	switch phase := object.String(obj, "status", "phase"); phase {
	case "Bound":
		// FileSystemResizePending is left out: it waits for a pod, which may come in a later wave.
		list := conditionsOf(obj)
		return cmp.Or(
			list.ifTrue(Degraded, "ControllerResizeError", "NodeResizeError", "ModifyVolumeError"),
			list.ifTrue(Progressing, "Resizing", "ModifyingVolume"),
			healthy("bound to a volume"))
	case "Pending", "":
		return progressing("waiting for a volume")
	case "Lost":
		return Result{Status: Degraded, Reason: Reason(phase), Message: "its volume no longer exists"}
	default:
		return unrecognized("unknown phase %q", phase)
	}
}

func volume(obj content) Result {
	if object.String(obj, "status", "phase") == "Failed" {
		return Result{Status: Degraded, Message: object.String(obj, "status", "message")}
	}
	return exists()
}

func service(obj content) Result {
	if object.String(obj, "spec", "type") == "LoadBalancer" {
		return loadBalancer(obj)
	}
	return exists()
}

func loadBalancer(obj content) Result {
	if len(object.Maps(obj, "status", "loadBalancer", "ingress")) == 0 {
		return progressing("waiting for a load balancer address")
	}
	return healthy("the load balancer has an address")
}

func apiService(obj content) Result {
	switch available := conditionsOf(obj).get("Available"); {
	case available.isTrue():
		return available.as(Healthy)
	case available.exists():
		return available.as(Progressing)
	}
	return progressing("waiting for the first availability check")
}

func autoscaler(obj content) Result {
	list := conditionsOf(obj)
	// autoscaling/v1 has no field for conditions, and serves them in an annotation.
	if text := object.String(obj, "metadata", "annotations", "autoscaling.alpha.kubernetes.io/conditions"); text != "" && len(list) == 0 {
		var items []any
		if err := json.Unmarshal([]byte(text), &items); err != nil {
			return unrecognized("cannot read the conditions annotation: %v", err)
		}
		list = readConditions(items)
	}
	able := list.get("AbleToScale")
	for _, c := range []condition{able, list.get("ScalingActive")} {
		if strings.HasPrefix(c.reason, "Failed") || strings.HasPrefix(c.reason, "Invalid") || c.reason == "AmbiguousSelector" {
			return c.as(Degraded)
		}
	}
	switch limited := list.get("ScalingLimited"); {
	case able.isTrue():
		return able.as(Healthy)
	case limited.isTrue():
		return limited.as(Healthy)
	}
	return progressing("waiting for the autoscaler to read its target")
}

func resourceDefinition(obj content) Result {
	list := conditionsOf(obj)
	switch established := list.get("Established"); {
	case list.get("Terminating").isTrue():
		return list.get("Terminating").as(Progressing)
	case list.get("NamesAccepted").isFalse():
		return list.get("NamesAccepted").as(Degraded)
	case list.get("NonStructuralSchema").isTrue():
		return list.get("NonStructuralSchema").as(Degraded)
	case established.isTrue():
		return healthy("established")
	case established.isFalse() && established.reason != "Installing":
		return established.as(Degraded)
	}
	return progressing("waiting to be established")
}

func disruptionBudget(obj content) Result {
	list := conditionsOf(obj)
	for _, c := range list {
		// A budget that allows no disruption just now is doing its job.
		if c.isFalse() && c.reason != "InsufficientPods" {
			return c.as(Degraded)
		}
	}
	if len(list) == 0 {
		return progressing("waiting for the budget to be computed")
	}
	return healthy("%d disruptions allowed", count(obj, "status", "disruptionsAllowed"))
}
