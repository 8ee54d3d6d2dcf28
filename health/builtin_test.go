package health_test

import "testing"

func TestWorkloads(t *testing.T) {
	table{
		"apps/v1 Deployment": {
			{"just created", `metadata: {generation: 1}, status: {}`, "Progressing StaleStatus"},
			{"rolled out", `metadata: {generation: 2}, status: {observedGeneration: 2, replicas: 1, updatedReplicas: 1, availableReplicas: 1}`, "Healthy Ready"},
			{"update not yet seen", `metadata: {generation: 3}, status: {observedGeneration: 2, replicas: 1, updatedReplicas: 1, availableReplicas: 1}`, "Progressing StaleStatus"},
			{"not updated", `status: {observedGeneration: 1, replicas: 1, availableReplicas: 1}`, "Progressing InProgress"},
			{"old pod remains", `status: {observedGeneration: 1, replicas: 2, updatedReplicas: 1, availableReplicas: 1}`, "Progressing InProgress"},
			{"scaling down", `status: {observedGeneration: 1, replicas: 2, updatedReplicas: 2, availableReplicas: 2}`, "Progressing InProgress"},
			{"not available", `status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1}`, "Progressing InProgress"},
			{"condition lags", `status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1, conditions: [{type: Available, status: "False", reason: Lagging}]}`, "Progressing Lagging"},
			{"scaled to zero", `spec: {replicas: 0}, status: {observedGeneration: 1}`, "Healthy Ready"},
			{"paused", `spec: {paused: true}`, "Suspended Suspended"},
			{"over quota", `status: {observedGeneration: 1, conditions: [{type: ReplicaFailure, status: "True", reason: FailedCreate}]}`, "Degraded FailedCreate"},
			{"past its deadline", `status: {observedGeneration: 1, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}`, "Degraded ProgressDeadlineExceeded final"},
			{"fixed after its deadline", `metadata: {generation: 2}, status: {observedGeneration: 1, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}`, "Progressing StaleStatus"},
		},
		"apps/v1 StatefulSet": {
			{"rolled out", `status: {observedGeneration: 1, replicas: 1, readyReplicas: 1, updatedReplicas: 1, currentRevision: a, updateRevision: a}`, "Healthy Ready"},
			{"revision not current", `status: {observedGeneration: 1, replicas: 1, readyReplicas: 1, updatedReplicas: 1, currentRevision: a, updateRevision: b}`, "Progressing InProgress"},
			{"partition reached", `spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}, status: {observedGeneration: 1, readyReplicas: 3, updatedReplicas: 1, updateRevision: b}`, "Healthy Ready"},
			{"partition not reached", `spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}, status: {observedGeneration: 1, readyReplicas: 3}`, "Progressing InProgress"},
			{"on delete and ready", `spec: {updateStrategy: {type: OnDelete}}, status: {observedGeneration: 1, readyReplicas: 1, updateRevision: b}`, "Healthy Ready"},
			{"on delete and not ready", `spec: {updateStrategy: {type: OnDelete}}, status: {observedGeneration: 1}`, "Progressing InProgress"},
			{"not ready for long enough", `spec: {minReadySeconds: 5}, status: {observedGeneration: 1, readyReplicas: 1, updatedReplicas: 1}`, "Progressing InProgress"},
			{"scaling down", `status: {observedGeneration: 1, replicas: 2, readyReplicas: 2, updatedReplicas: 2}`, "Progressing InProgress"},
		},
		"apps/v1 DaemonSet": {
			{"just created", `status: {desiredNumberScheduled: 0}`, "Progressing StaleStatus"},
			{"nodes not counted", `status: {observedGeneration: 1}`, "Progressing InProgress"},
			{"no matching node", `status: {observedGeneration: 1, desiredNumberScheduled: 0}`, "Healthy Ready"},
			{"not updated", `status: {observedGeneration: 1, desiredNumberScheduled: 2, numberAvailable: 2, updatedNumberScheduled: 1}`, "Progressing InProgress"},
			{"on delete and available", `spec: {updateStrategy: {type: OnDelete}}, status: {observedGeneration: 1, desiredNumberScheduled: 2, numberAvailable: 2}`, "Healthy Ready"},
			{"on delete and not available", `spec: {updateStrategy: {type: OnDelete}}, status: {observedGeneration: 1, desiredNumberScheduled: 2}`, "Progressing InProgress"},
		},
		"apps/v1 ReplicaSet": {
			{"available", `status: {observedGeneration: 1, replicas: 1, availableReplicas: 1}`, "Healthy Ready"},
			{"scaling down", `status: {observedGeneration: 1, replicas: 2, availableReplicas: 2}`, "Progressing InProgress"},
			{"cannot create", `status: {observedGeneration: 1, conditions: [{type: ReplicaFailure, status: "True", reason: FailedCreate}]}`, "Degraded FailedCreate"},
		},
		"v1 ReplicationController": {
			{"not available", `status: {observedGeneration: 1, replicas: 1}`, "Progressing InProgress"},
		},
	}.run(t, nil)
}

func TestJobsAndPods(t *testing.T) {
	table{
		"batch/v1 Job": {
			{"running", `status: {active: 1, failed: 2}`, "Progressing InProgress"},
			{"complete", `status: {conditions: [{type: Complete, status: "True"}]}`, "Healthy Completed finished"},
			{"not complete", `status: {conditions: [{type: Complete, status: "False"}, {type: Failed, status: "False"}]}`, "Progressing InProgress"},
			{"about to fail", `status: {conditions: [{type: FailureTarget, status: "True", reason: DeadlineExceeded}]}`, "Degraded DeadlineExceeded"},
			{"failed", `status: {conditions: [{type: Failed, status: "True", reason: BackoffLimitExceeded}]}`, "Degraded BackoffLimitExceeded final"},
			{"suspended", `spec: {suspend: true}`, "Suspended Suspended"},
			{"just resumed", `spec: {suspend: false}, status: {conditions: [{type: Suspended, status: "True"}]}`, "Progressing InProgress"},
			{"resumed and running", `status: {active: 1, conditions: [{type: Suspended, status: "False"}]}`, "Progressing InProgress"},
		},
		"batch/v1 CronJob": {
			{"never scheduled", `status: {}`, "Healthy Ready"},
			{"last run succeeded", `status: {lastScheduleTime: "2025-01-02T00:00:00Z", lastSuccessfulTime: "2025-01-02T00:01:00Z"}`, "Healthy Ready"},
			{"last run failed", `status: {lastScheduleTime: "2025-01-02T00:00:00Z", lastSuccessfulTime: "2025-01-01T00:01:00Z"}`, "Degraded LastRunFailed"},
			{"running", `status: {active: [{name: a}], lastScheduleTime: "2025-01-02T00:00:00Z", lastSuccessfulTime: "2025-01-01T00:01:00Z"}`, "Healthy Ready"},
			{"no success on record", `status: {lastScheduleTime: "2025-01-02T00:00:00Z"}`, "Healthy NotChecked"},
			{"suspended", `spec: {suspend: true}`, "Healthy Suspended"},
		},
		"v1 Pod": {
			{"ready", `status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`, "Healthy Ready"},
			{"not ready", `status: {phase: Running}`, "Progressing InProgress"},
			{"unschedulable", `status: {phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}`, "Progressing Unschedulable"},
			{"init container crashes", `status: {phase: Pending, initContainerStatuses: [{state: {waiting: {reason: CrashLoopBackOff}}}]}`, "Degraded CrashLoopBackOff"},
			{"killed and not back", `status: {phase: Running, containerStatuses: [{lastState: {terminated: {exitCode: 137, reason: OOMKilled}}}]}`, "Degraded OOMKilled"},
			{"task that is ready", `spec: {restartPolicy: Never}, status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`, "Progressing InProgress"},
			{"task that cannot pull", `spec: {restartPolicy: Never}, status: {phase: Pending, containerStatuses: [{state: {waiting: {reason: ErrImagePull}}}]}`, "Progressing ErrImagePull"},
			{"server that never restarts", `metadata: {annotations: {argocd.argoproj.io/ignore-restart-policy: "true"}}, spec: {restartPolicy: Never}, status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`, "Healthy Ready"},
			{"succeeded", `status: {phase: Succeeded}`, "Healthy Completed finished"},
			{"evicted", `status: {phase: Failed, reason: Evicted}`, "Degraded Evicted final"},
			{"node lost", `status: {phase: Unknown}`, "Unknown Unrecognized"},
		},
	}.run(t, nil)
}

func TestOtherBuiltInKinds(t *testing.T) {
	table{
		"v1 ConfigMap": {
			{"nothing to wait for", `data: {a: b}`, "Healthy Exists"},
			{"being deleted", `metadata: {deletionTimestamp: "2025-01-01T00:00:00Z"}`, "Progressing Terminating"},
		},
		"rbac.authorization.k8s.io/v1 Role": {
			{"nothing to wait for", `rules: []`, "Healthy Exists"},
		},
		"v1 PersistentVolumeClaim": {
			{"pending", `status: {phase: Pending}`, "Progressing InProgress"},
			{"bound", `status: {phase: Bound}`, "Healthy Ready"},
			{"growing", `status: {phase: Bound, conditions: [{type: Resizing, status: "True"}]}`, "Progressing InProgress"},
			{"cannot grow", `status: {phase: Bound, conditions: [{type: Resizing, status: "True"}, {type: ControllerResizeError, status: "True"}]}`, "Degraded Failed"},
			{"grows once mounted", `status: {phase: Bound, conditions: [{type: FileSystemResizePending, status: "True"}]}`, "Healthy Ready"},
			{"lost", `status: {phase: Lost}`, "Degraded Lost"},
		},
		"v1 PersistentVolume": {
			{"unclaimed", `status: {phase: Available}`, "Healthy Exists"},
			{"failed", `status: {phase: Failed}`, "Degraded Failed"},
		},
		"v1 Node": {
			{"ready", `status: {conditions: [{type: Ready, status: "True"}]}`, "Healthy Exists"},
			{"out of touch", `status: {conditions: [{type: Ready, status: "Unknown", reason: NodeStatusUnknown}]}`, "Degraded NodeStatusUnknown"},
		},
		"certificates.k8s.io/v1 CertificateSigningRequest": {
			{"awaits approval", `status: {}`, "Healthy Exists"},
			{"denied", `status: {conditions: [{type: Denied, status: "True"}]}`, "Degraded Failed final"},
		},
		"flowcontrol.apiserver.k8s.io/v1 FlowSchema": {
			{"no such priority level", `status: {conditions: [{type: Dangling, status: "True", reason: NotFound}]}`, "Degraded NotFound"},
		},
		"v1 Service": {
			{"cluster IP", `spec: {type: ClusterIP}`, "Healthy Exists"},
			{"no address", `spec: {type: LoadBalancer, clusterIP: 10.0.0.1}`, "Progressing InProgress"},
		},
		"networking.k8s.io/v1 Ingress": {
			{"no address", `status: {loadBalancer: {}}`, "Progressing InProgress"},
			{"address", `status: {loadBalancer: {ingress: [{hostname: example.com}]}}`, "Healthy Ready"},
		},
		"apiregistration.k8s.io/v1 APIService": {
			{"unchecked", `status: {}`, "Progressing InProgress"},
			{"no endpoints", `status: {conditions: [{type: Available, status: "False", reason: MissingEndpoints}]}`, "Progressing MissingEndpoints"},
			{"available", `status: {conditions: [{type: Available, status: "True", reason: Passed}]}`, "Healthy Passed"},
		},
		"autoscaling/v2 HorizontalPodAutoscaler": {
			{"unread", `status: {}`, "Progressing InProgress"},
			{"target at zero", `status: {conditions: [{type: AbleToScale, status: "True"}, {type: ScalingActive, status: "False", reason: ScalingDisabled}]}`, "Healthy Ready"},
			{"no metric", `status: {conditions: [{type: AbleToScale, status: "True"}, {type: ScalingActive, status: "False", reason: FailedGetContainerResourceMetric}]}`, "Degraded FailedGetContainerResourceMetric"},
		},
		"autoscaling/v1 HorizontalPodAutoscaler": {
			{"annotation", `metadata: {annotations: {autoscaling.alpha.kubernetes.io/conditions: '[{"type":"AbleToScale","status":"True"}]'}}`, "Healthy Ready"},
			{"broken annotation", `metadata: {annotations: {autoscaling.alpha.kubernetes.io/conditions: '['}}`, "Unknown Unrecognized"},
		},
		"apiextensions.k8s.io/v1 CustomResourceDefinition": {
			{"installing", `status: {conditions: [{type: Established, status: "False", reason: Installing}]}`, "Progressing InProgress"},
			{"established", `status: {conditions: [{type: Established, status: "True"}]}`, "Healthy Ready"},
			{"names taken", `status: {conditions: [{type: NamesAccepted, status: "False", reason: KindConflict}, {type: Established, status: "True"}]}`, "Degraded KindConflict"},
		},
		"policy/v1 PodDisruptionBudget": {
			{"not computed", `status: {}`, "Progressing InProgress"},
			{"no room", `status: {conditions: [{type: DisruptionAllowed, status: "False", reason: InsufficientPods}]}`, "Healthy Ready"},
			{"cannot be computed", `status: {conditions: [{type: DisruptionAllowed, status: "False", reason: SyncFailed}]}`, "Degraded SyncFailed"},
		},
	}.run(t, nil)
}
