package health_test

import "testing"

func TestConventionsOfConditions(t *testing.T) {
	table{
		"example.com/v1 Widget": {
			{"ready", `status: {conditions: [{type: Ready, status: "True"}]}`, "Healthy Ready"},
			{"unquoted status", `status: {conditions: [{type: Ready, status: True}]}`, "Healthy Ready"},
			{"map of conditions", `status: {conditions: {Ready: {status: "True"}}}`, "Healthy Ready"},
			{"not ready", `status: {conditions: [{type: Ready, status: "False"}]}`, "Progressing InProgress"},
			{"failing reason", `status: {conditions: [{type: Ready, status: "False", reason: DBConnectError}]}`, "Degraded DBConnectError"},
			{"failing message", `status: {conditions: [{type: Ready, status: "False", reason: Nope, message: unable to connect}]}`, "Degraded Nope"},
			{"busy reason outweighs message", `status: {conditions: [{type: Ready, status: "False", reason: Creating, message: volume not found yet}]}`, "Progressing Creating"},
			{"error severity", `status: {conditions: [{type: Ready, status: "False", reason: Quota, severity: Error}]}`, "Degraded Quota"},
			{"negated failure", `status: {conditions: [{type: Ready, status: "False", reason: NoErrors}]}`, "Progressing NoErrors"},
			{"ready but degraded", `status: {conditions: [{type: Ready, status: "True"}, {type: Degraded, status: "True"}]}`, "Degraded Failed"},
			{"ready but not synced", `status: {conditions: [{type: Ready, status: "True"}, {type: Synced, status: "False", reason: ReconcileError}]}`, "Degraded ReconcileError"},
			{"ready but reconciling", `status: {conditions: [{type: Ready, status: "True"}, {type: Reconciling, status: "True"}]}`, "Progressing InProgress"},
			{"ready and idle", `status: {conditions: [{type: Ready, status: "True"}, {type: Active, status: "False", reason: NoTraffic}]}`, "Healthy Ready"},
			{"ready with a remark", `status: {conditions: [{type: Ready, status: "True"}, {type: BackupFailed, status: "True"}, {type: Warning, status: "True"}]}`, "Healthy Ready"},
			{"available and rolling", `status: {conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True", reason: ReplicaSetUpdated}]}`, "Progressing ReplicaSetUpdated"},
			{"available and rolled out", `status: {conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True", reason: NewReplicaSetAvailable}]}`, "Healthy Ready"},
			{"available past its deadline", `status: {conditions: [{type: Available, status: "True"}, {type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}`, "Degraded ProgressDeadlineExceeded"},
			{"available and at rest", `status: {conditions: [{type: Available, status: "True"}, {type: Progressing, status: "False", reason: AsExpected}]}`, "Healthy Ready"},
			{"available with a failing aspect", `status: {conditions: [{type: Available, status: "True"}, {type: ReconcileError, status: "True"}]}`, "Degraded Failed"},
			{"available with a busy aspect", `status: {conditions: [{type: Available, status: "True"}, {type: BackupPending, status: "True"}]}`, "Healthy Ready"},
			{"terminal", `status: {conditions: [{type: ACK.ResourceSynced, status: "True"}, {type: ACK.Terminal, status: "True"}]}`, "Degraded Failed"},
			{"ready but terminal", `status: {conditions: [{type: Ready, status: "True"}, {type: ACK.Terminal, status: "True"}]}`, "Degraded Failed"},
			{"not terminal", `status: {conditions: [{type: Available, status: "True"}, {type: ACK.Terminal, status: "False"}, {type: NonTerminal, status: "True"}]}`, "Healthy Ready"},
			{"history ends well", `status: {conditions: [{type: Ready, status: "False", reason: Failed}, {type: Ready, status: "True"}]}`, "Healthy Ready"},
			{"every aspect holds", `status: {conditions: [{type: DatabaseReady, status: "True"}, {type: CacheAvailable, status: "True"}]}`, "Healthy Ready"},
			{"one aspect does not", `status: {conditions: [{type: DatabaseReady, status: "True"}, {type: CacheAvailable, status: "False"}]}`, "Progressing InProgress"},
			{"refused", `status: {conditions: [{type: Accepted, status: "False"}]}`, "Degraded Failed"},
			{"strange type with a plain reason", `status: {conditions: [{type: Announced, status: "False", reason: PublishError}]}`, "Degraded PublishError"},
			{"stalled", `metadata: {generation: 2}, status: {observedGeneration: 2, conditions: [{type: Stalled, status: "True", reason: Stuck}]}`, "Degraded Stuck final"},
			{"stalled on an unknown generation", `metadata: {generation: 2}, status: {conditions: [{type: Stalled, status: "True", reason: Stuck}]}`, "Degraded Stuck"},
			{"paused", `status: {conditions: [{type: Ready, status: "True"}, {type: Paused, status: "True"}]}`, "Suspended Suspended"},
		},
		"example.com/v1 PipelineRun": {
			{"running", `status: {conditions: [{type: Succeeded, status: "Unknown", reason: Running}]}`, "Progressing Running"},
			{"succeeded", `status: {conditions: [{type: Succeeded, status: "True"}]}`, "Healthy Completed finished"},
			{"failed", `status: {conditions: [{type: Succeeded, status: "False"}]}`, "Degraded Failed final"},
		},
	}.run(t, nil)
}

func TestConventionsOfGenerations(t *testing.T) {
	table{
		"example.com/v1 Widget": {
			{"old status", `metadata: {generation: 2}, status: {observedGeneration: 1, conditions: [{type: Ready, status: "True"}]}`, "Progressing StaleStatus"},
			{"old status as a string", `metadata: {generation: 2}, status: {observedGeneration: "1", phase: Ready}`, "Progressing StaleStatus"},
			{"hash in its place", `metadata: {generation: 2}, status: {observedGeneration: 7fc9, phase: Ready}`, "Healthy Ready"},
			{"old condition", `metadata: {generation: 2}, status: {observedGeneration: 2, conditions: [{type: Ready, status: "True", observedGeneration: 1}]}`, "Progressing StaleStatus"},
			{"old aspects only", `metadata: {generation: 2}, status: {conditions: [{type: DatabaseReady, status: "True", observedGeneration: 1}]}`, "Progressing StaleStatus"},
			{"undated summary beside an old condition", `metadata: {generation: 2}, status: {conditions: [{type: Ready, status: "True"}, {type: Synced, status: "True", observedGeneration: 1}]}`, "Progressing StaleStatus"},
			{"old failure", `metadata: {generation: 2}, status: {observedGeneration: 1, conditions: [{type: Stalled, status: "True"}]}`, "Progressing StaleStatus"},
			{"old failure beside a new success", `metadata: {generation: 2}, status: {conditions: [{type: Failed, status: "True", observedGeneration: 1}, {type: Ready, status: "True", observedGeneration: 2}]}`, "Healthy Ready"},
			{"new failure under an old status", `metadata: {generation: 2}, status: {observedGeneration: 1, conditions: [{type: Ready, status: "False", reason: BuildFailed, observedGeneration: 2}]}`, "Degraded BuildFailed"},
			{"new success under an old status", `metadata: {generation: 2}, status: {observedGeneration: 1, conditions: [{type: Ready, status: "True", observedGeneration: 2}]}`, "Progressing StaleStatus"},
		},
	}.run(t, nil)
}

func TestConventionsOfFields(t *testing.T) {
	table{
		"example.com/v1 Widget": {
			{"running", `status: {phase: Running}`, "Healthy Running"},
			{"upper case", `status: {state: IN_PROGRESS}`, "Progressing IN_PROGRESS"},
			{"sentence", `status: {phase: Waiting for pods}`, "Progressing InProgress"},
			{"negated", `status: {phase: NotReady}`, "Progressing NotReady"},
			{"strange activity", `status: {phase: Compacting}`, "Progressing Compacting"},
			{"failed", `status: {phase: Failed}`, "Degraded Failed"},
			{"unknown", `status: {phase: Unknown}`, "Unknown Unknown"},
			{"unknown but ready", `status: {phase: Unknown, conditions: [{type: Ready, status: "True"}]}`, "Healthy Ready"},
			{"red", `status: {phase: Running, health: red}`, "Degraded red"},
			{"nested health", `status: {health: {status: Degraded}}`, "Degraded Degraded"},
			{"longer name", `status: {certificateStatus: Provisioning}`, "Progressing Provisioning"},
			{"flag set", `status: {ready: true}`, "Healthy Ready"},
			{"flag not set", `status: {ready: false}`, "Progressing InProgress"},
			{"error", `status: {phase: Running, errorMessage: disk full}`, "Degraded Failed"},
			{"flag set as text", `status: {ready: "True"}`, "Healthy Ready"},
			{"flag not set as text", `status: {ready: "False"}`, "Progressing InProgress"},
			{"short tally", `status: {ready: "0/3"}`, "Progressing InProgress"},
			{"full tally", `status: {ready: "3/3"}`, "Healthy Ready"},
			{"list of errors", `status: {errors: [cannot connect]}`, "Degraded Failed"},
			{"list of coded errors", `status: {errors: [{code: 7}]}`, "Degraded Failed"},
			{"empty list of errors", `status: {phase: Running, errors: []}`, "Healthy Running"},
			{"updated but none ready", `spec: {replicas: 3}, status: {replicas: 3, updatedReplicas: 3}`, "Progressing InProgress"},
			{"updated and running", `spec: {replicas: 3}, status: {phase: Running, updatedReplicas: 3}`, "Healthy Running"},
			{"past error", `status: {phase: Running, lastError: disk full}`, "Healthy Running"},
			{"short of replicas", `spec: {replicas: 3}, status: {phase: Running, readyReplicas: 2}`, "Progressing InProgress"},
			{"all replicas", `spec: {replicas: 3}, status: {readyReplicas: 3, updatedReplicas: 3}`, "Healthy Ready"},
			{"short of members", `status: {zones: [{members: 3, readyMembers: 1}]}`, "Progressing InProgress"},
			{"partitioned", `spec: {replicas: 3, updateStrategy: {partition: 2}}, status: {readyReplicas: 3, updatedReplicas: 1}`, "Healthy Ready"},
			{"worst part", `status: {zones: {east: {state: Accepted}, west: {state: Rejected}}}`, "Degraded Rejected"},
			{"sick part", `status: {phase: Ready, store: {health: HEALTH_ERR}}`, "Degraded HEALTH_ERR"},
			{"history is no part", `status: {history: [{phase: Failed}]}`, "Healthy NotChecked"},
			{"suspended", `spec: {suspend: true}`, "Suspended Suspended"},
			{"update paused", `spec: {updateStrategy: {paused: true}}, status: {phase: Ready}`, "Suspended Suspended"},
		},
		"example.com/v1 Backup": {
			{"running", `status: {phase: Running}`, "Progressing Running"},
			{"completed", `status: {phase: Completed}`, "Healthy Completed finished"},
			{"failing", `status: {phase: Failed}`, "Degraded Failed"},
			{"ended in failure", `status: {phase: Failed, completionTimestamp: "2025-01-01T00:00:00Z"}`, "Degraded Failed final"},
		},
		"example.com/v1 ScheduledBackup": {
			{"active", `status: {phase: Active}`, "Healthy Active"},
		},
	}.run(t, nil)
}

func TestSilentAndMalformedStatus(t *testing.T) {
	table{
		"example.com/v1 Widget": {
			{"none", `spec: {}`, "Progressing NoStatus"},
			{"empty", `status: {}`, "Progressing NoStatus"},
			{"default generation", `metadata: {generation: 1}, status: {observedGeneration: -1}`, "Progressing NoStatus"},
			{"default conditions", `status: {conditions: [{type: Accepted, status: "Unknown", lastTransitionTime: "1970-01-01T00:00:00Z"}]}`, "Progressing NoStatus"},
			{"zeros", `status: {revision: 0}`, "Progressing NoStatus"},
			{"no condition on readiness", `status: {conditions: [{type: Noticed, status: "True"}]}`, "Progressing NoStatus"},
			{"no trouble", `status: {conditions: [{type: Degraded, status: "False"}]}`, "Healthy NotChecked"},
			{"no convention", `status: {endpoint: example.com}`, "Healthy NotChecked"},
			{"status is text", `status: fine`, "Unknown Unrecognized"},
			{"conditions are text", `status: {phase: Ready, conditions: fine}`, "Unknown Unrecognized"},
			{"a condition is text", `status: {phase: Ready, conditions: [Failed]}`, "Unknown Unrecognized"},
			{"generation is a list", `status: {phase: Ready, observedGeneration: [1]}`, "Unknown Unrecognized"},
		},
		"a/b/c Widget": {
			{"malformed apiVersion", `status: {phase: Ready}`, "Unknown Unrecognized"},
		},
	}.run(t, nil)
}
