package hooks

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/keelson-sdk/keelson/internal/apierr"
	"github.com/keelson-sdk/keelson/internal/cluster"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/ownership"
)

// These tests need no cluster. Each row hands a decision one answer after
// another, and names the calls that it must ask for and what it must conclude.

type row struct {
	name string
	// status and uid are those of the hook's record.
	status  HookStatus
	uid     types.UID
	adjust  func(*situation)
	answers []answer
	want    string
}

// transcript evaluates a decision as the driver does, until it is final or the answers run out.
func transcript(decide decision, hook HookState, given []answer) string {
	var words []string
	for answers := map[question]answer{}; ; given = given[1:] {
		said := evaluate(decide, hook, answers)
		if len(said.next) == 0 {
			for _, event := range said.events {
				words = append(words, string(event.Type))
			}
			kind := [...]string{"finished", "raced", "waiting", "retrying", "failed"}[said.kind]
			return strings.TrimSpace(strings.Join(append(words, "=>", kind, string(said.why.Reason)), " "))
		}
		next := said.next[0]
		if words = append(words, string(next.verb)+","); len(given) == 0 {
			return strings.Join(append(words, "..."), " ")
		}
		got := given[0]
		if next.verb == verbPrepare && got.write.Object == nil {
			got.write.Object, got.write.Live = next.object, next.live
		}
		answers[next.question] = got
	}
}

// checkRows plans one manifest as run 2, and holds the decision for its task to each row.
func checkRows(t *testing.T, manifest *unstructured.Unstructured, op Operation, decisionOf func(*situation, *task) decision, rows []row) {
	t.Helper()
	plan, err := NewPlan([]*unstructured.Unstructured{manifest}, op, PlanOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			p := progress{situation: situation{
				plan: plan, now: time.Unix(1e9, 0), rules: ownership.Rules{Owner: testOwner},
				state: State{Run: 1, Outcome: Succeeded, Cursor: cursor{Series: "s"}}, timeouts: Timeouts{Hook: time.Minute, Health: time.Minute},
			}}
			p.begin(runIDs{})
			var hook HookState
			if len(p.state.Hooks) > 0 {
				hook = p.state.Hooks[0]
				hook.Status, hook.UID = r.status, r.uid
			}
			if r.adjust != nil {
				r.adjust(&p.situation)
			}
			if got := transcript(decisionOf(&p.situation, plan.stages[0].tasks[0]), hook, r.answers); got != r.want {
				t.Errorf("\n got %s\nwant %s", got, r.want)
			}
		})
	}
}

var testOwner = types.NamespacedName{Namespace: "shop", Name: "web"}

func manifestOf(apiVersion, kind, annotations string) *unstructured.Unstructured {
	text := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: x, namespace: shop, annotations: {%s}}}", apiVersion, kind, annotations)
	return &unstructured.Unstructured{Object: decoded(text).(map[string]any)}
}

func decoded(text string) (value any) {
	encoded, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = json.Unmarshal(encoded, &value)
	}
	if err != nil {
		panic(err)
	}
	return value
}

// storedBy returns an answer with the manifest as a run stored it. Each edit is a dotted path and a YAML value.
func storedBy(run int, manifest *unstructured.Unstructured, edits ...string) answer {
	live := ownership.Marked(manifest, "x", testOwner, ownership.Mark{Series: "s", Run: run})
	live.SetUID("u")
	live.SetResourceVersion("7")
	for i := 0; i < len(edits); i += 2 {
		live = object.With(live, decoded(edits[i+1]), strings.SplitN(edits[i], ".", 3)...)
	}
	return answer{object: live}
}

const (
	ownerPath    = "metadata.annotations." + object.OwnerAnnotation
	deletionPath = "metadata.deletionTimestamp"
	someTime     = "2001-01-01T00:00:00Z"
)

var (
	absent       = answer{}
	nothing      = answer{}
	deleted      = answer{removal: cluster.Removal{Deleted: true}}
	unauthorized = answer{err: apierrors.NewUnauthorized("expired")}
	webPage      = answer{err: apierr.Unanswered{Cause: errors.New("a web page")}}
	forbidden    = answer{err: apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no role"))}
	conflict     = answer{err: apierrors.NewConflict(schema.GroupResource{}, "x", errors.New("changed"))}
	immutable    = answer{err: apierrors.NewInvalid(schema.GroupKind{}, "x", field.ErrorList{field.Invalid(field.NewPath("spec"), 1, "field is immutable")})}
)

func TestApplyDecision(t *testing.T) {
	config := manifestOf("v1", "ConfigMap", "")
	decide := func(run *situation, t *task) decision { return applyTask{run, t}.decide }
	recreates := func(run *situation) { run.recreateImmutable = true }
	old, written := storedBy(1, config), storedBy(2, config)
	checkRows(t, config, Upgrade, decide, []row{
		{name: "absent", answers: []answer{absent, nothing, written}, want: "get, prepare, apply, Created => finished"},
		{name: "unchanged", answers: []answer{old, {write: Write{Unchanged: true}}}, want: "get, prepare, Unchanged => finished"},
		{name: "written in a step that was not saved", answers: []answer{written}, want: "get, Updated => finished"},
		{name: "a later run's", answers: []answer{storedBy(3, config)}, want: "get, => failed Superseded"},
		{name: "another release's", answers: []answer{storedBy(1, config, ownerPath, "a/b")}, want: "get, => failed NotOwned"},
		{name: "credential expired", answers: []answer{unauthorized}, want: "get, => retrying RequestFailed"},
		{name: "forbidden", answers: []answer{forbidden}, want: "get, => failed Forbidden"},
		{name: "changed since the read", answers: []answer{old, nothing, conflict}, want: "get, prepare, apply, => raced RequestFailed"},
		{name: "immutable", answers: []answer{old, nothing, immutable}, want: "get, prepare, apply, => failed Immutable"},
		{
			name: "immutable and may be re-created", adjust: recreates, answers: []answer{old, nothing, immutable, deleted, nothing, written},
			want: "get, prepare, apply, remove, prepare, apply, Deleted Created => finished",
		},
		{
			name:    "a patch goes first",
			answers: []answer{old, {write: Write{Patch: &unstructured.Unstructured{}}}, storedBy(1, config, "metadata.resourceVersion", `"8"`), nothing, written},
			want:    "get, prepare, patch, prepare, apply, Updated => finished",
		},
	})
	claim := manifestOf("v1", "PersistentVolumeClaim", "")
	checkRows(t, claim, Upgrade, decide, []row{{
		name: "holds data", adjust: recreates, answers: []answer{storedBy(1, claim), nothing, immutable}, want: "get, prepare, apply, => failed Protected",
	}})
}

func TestAwaitDecision(t *testing.T) {
	job := object.With(manifestOf("batch/v1", "Job", ""), int64(0), "spec", "ttlSecondsAfterFinished")
	awaiting := func(uid types.UID) func(*situation, *task) decision {
		return func(run *situation, t *task) decision {
			return waitsOnly(awaitTask{run: run, task: t, applied: written{UID: uid}}.decide)
		}
	}
	complete := storedBy(2, job, "status.conditions", "[{type: Complete, status: 'True'}]")
	checkRows(t, job, Upgrade, awaiting("u"), []row{
		{name: "running", answers: []answer{storedBy(2, job)}, want: "peek, => waiting NotHealthy"},
		{name: "complete", answers: []answer{complete}, want: "peek, Healthy => finished"},
		{name: "failed", answers: []answer{storedBy(2, job, "status.conditions", "[{type: Failed, status: 'True'}]")}, want: "peek, => failed NotHealthy"},
		{name: "only seems gone", answers: []answer{absent, complete}, want: "peek, confirm, Healthy => finished"},
		{name: "gone", answers: []answer{absent, absent}, want: "peek, confirm, => failed Vanished"},
		{name: "a gateway replies", answers: []answer{webPage}, want: "peek, => retrying RequestFailed"},
	})
	checkRows(t, job, Upgrade, awaiting(""), []row{{name: "expired while only awaited", answers: []answer{absent}, want: "peek, Warning => finished"}})
}

func TestSupportDecision(t *testing.T) {
	account := manifestOf("v1", "ServiceAccount", "helm.sh/hook: pre-upgrade")
	decide := func(run *situation, t *task) decision { return supportTask{run, t}.decide }
	held := storedBy(1, account, deletionPath, someTime, "metadata.finalizers", "[example.com/hold]")
	checkRows(t, account, Upgrade, decide, []row{
		{name: "absent", answers: []answer{absent, storedBy(2, account)}, want: "get, apply, Created => finished"},
		{name: "left over", answers: []answer{storedBy(1, account), deleted, storedBy(2, account)}, want: "get, remove, apply, Deleted Created => finished"},
		{name: "held", answers: []answer{held, {removal: cluster.Removal{Remaining: held.object}}}, want: "get, remove, => waiting Finalizer"},
		{
			name: "owns a claim", answers: []answer{storedBy(1, account), {removal: cluster.Removal{Endangered: []*unstructured.Unstructured{account}}}},
			want: "get, remove, => failed Protected",
		},
	})
	claim := manifestOf("v1", "PersistentVolumeClaim", "helm.sh/hook: pre-upgrade")
	checkRows(t, claim, Upgrade, decide, []row{{name: "a claim is updated in place", answers: []answer{storedBy(1, claim)}, want: "get, apply, ..."}})
}

func TestWorkloadDecisions(t *testing.T) {
	job := manifestOf("batch/v1", "Job", "helm.sh/hook: pre-upgrade")
	complete := []string{"status.conditions", "[{type: Complete, status: 'True'}]"}
	unstartedJob, runningJob := storedBy(2, unstarted(job)), storedBy(2, job)
	pod := answer{objects: []*unstructured.Unstructured{manifestOf("v1", "Pod", "")}}
	checkRows(t, job, Upgrade, func(run *situation, t *task) decision { return workloadTask{run, t}.decide }, []row{
		{name: "is created, and not started", answers: []answer{absent, nothing, unstartedJob}, want: "get, list, create, Created => waiting HookRunning"},
		{name: "was created before a crash", answers: []answer{unstartedJob}, want: "get, => waiting HookRunning"},
		{name: "an old success does not count", answers: []answer{storedBy(1, job, complete...), deleted, nothing}, want: "get, remove, list, create, ..."},
		{name: "an old pod still runs", answers: []answer{absent, pod}, want: "get, list, => waiting OldPodsRunning"},
		{name: "the list of pods is not answered", answers: []answer{absent, webPage}, want: "get, list, => retrying RequestFailed"},
		{name: "the list of pods is forbidden", answers: []answer{absent, forbidden}, want: "get, list, create, ..."},
		{name: "is started", status: HookRunning, uid: "u", answers: []answer{unstartedJob, runningJob}, want: "peek, patch, HookStarted => waiting HookRunning"},
		{name: "credential expired", status: HookRunning, uid: "u", answers: []answer{unauthorized}, want: "peek, => retrying RequestFailed"},
		{name: "complete", status: HookRunning, uid: "u", answers: []answer{storedBy(2, job, complete...)}, want: "peek, => finished"},
		{name: "replaced", status: HookRunning, uid: "v", answers: []answer{storedBy(2, job, complete...), absent}, want: "peek, confirm, => failed Vanished"},
	})
	canceled := func(run *situation) { run.state.Cursor.Abort = ReasonCanceled }
	checkRows(t, job, Upgrade, func(run *situation, _ *task) decision { return drainTask{run}.decide }, []row{
		{name: "drain: never created", answers: []answer{absent}, want: "get, => finished"},
		{name: "drain: never started", uid: "u", answers: []answer{unstartedJob, deleted}, want: "get, remove, Deleted => finished"},
		{name: "drain: running", uid: "u", answers: []answer{runningJob}, want: "get, => waiting HookRunning"},
		{name: "drain: running after a cancel", uid: "u", adjust: canceled, answers: []answer{runningJob}, want: "get, => failed Canceled"},
	})
	another := func(run *situation) { run.state.Hooks[0].Cursor.Alive = true }
	checkRows(t, job, Upgrade, func(run *situation, _ *task) decision { return cleanupTask{run, deleteChore}.decide }, []row{
		{name: "cleanup: ours", uid: "u", answers: []answer{runningJob, deleted}, want: "get, remove, Deleted => finished"},
		{name: "cleanup: a later run's", uid: "u", answers: []answer{storedBy(3, job)}, want: "get, => finished"},
		{name: "cleanup: an earlier run's that still runs", answers: []answer{storedBy(1, job)}, want: "get, => finished"},
		{name: "cleanup: a Job may be running", uid: "u", adjust: another, want: "=> failed"},
	})
}

func TestFailedHooksLogsAreKeptOnlyIfTheyCanBeMasked(t *testing.T) {
	job := manifestOf("batch/v1", "Job", "helm.sh/hook: pre-upgrade")
	pod := object.With(manifestOf("v1", "Pod", ""), decoded("[{name: c, envFrom: [{secretRef: {name: db}}]}]"), "spec", "containers")
	pod.SetOwnerReferences([]metav1.OwnerReference{{UID: "u"}})
	listed := answer{objects: []*unstructured.Unstructured{pod}}
	conclude := func(run *situation, _ *task) decision {
		return waitsOnly(concludeTask{run, failure(Diagnosis{Reason: ReasonHookFailed})}.decide)
	}
	checkRows(t, job, Upgrade, conclude, []row{
		{name: "forbidden", uid: "u", answers: []answer{listed, forbidden, nothing}, want: "list, get, logs, HookFailed => failed HookFailed"},
		{name: "not answered", uid: "u", answers: []answer{listed, webPage}, want: "list, get, HookFailed => failed HookFailed"},
	})
}

func TestPruneDecision(t *testing.T) {
	config := manifestOf("v1", "ConfigMap", "")
	decide := func(run *situation, t *task) decision { return pruneTask{run, t}.decide }
	checkRows(t, config, Delete, decide, []row{
		{name: "ours", answers: []answer{storedBy(1, config), deleted}, want: "get, remove, Deleted Pruned => finished"},
		{name: "absent", answers: []answer{absent}, want: "get, Pruned => finished"},
		{name: "a gateway's 404", answers: []answer{webPage}, want: "get, => retrying RequestFailed"},
		{name: "another release's", answers: []answer{storedBy(1, config, ownerPath, "a/b")}, want: "get, Spared => finished"},
		{name: "a later run's", answers: []answer{storedBy(3, config)}, want: "get, => failed Superseded"},
	})
	namespace := object.With(manifestOf("v1", "Namespace", "keelson.dev/allow-delete: 'true'"), nil, "metadata", "namespace")
	kept := answer{objects: []*unstructured.Unstructured{manifestOf("v1", "PersistentVolumeClaim", "helm.sh/resource-policy: keep")}}
	checkRows(t, namespace, Delete, decide, []row{
		{name: "holds something kept", answers: []answer{storedBy(1, namespace), kept}, want: "get, list once, Spared => finished"},
		{name: "may not be searched", answers: []answer{storedBy(1, namespace), forbidden}, want: "get, list once, Spared => finished"},
		{name: "the search is not answered", answers: []answer{storedBy(1, namespace), webPage}, want: "get, list once, => retrying RequestFailed"},
	})
}

func TestChoreFor(t *testing.T) {
	hook := func(dialect Dialect, status HookStatus, unfinished bool) *HookState {
		return &HookState{Status: status, UID: "u", Cursor: hookCursor{Hook: Hook{Dialect: dialect, DeleteOnSuccess: true}, Unfinished: unfinished}}
	}
	for name, c := range map[string]struct {
		hook    *HookState
		outcome Outcome
		abort   Reason
		want    chore
	}{
		"Helm goes by the hook's result":      {hook(Helm, HookSucceeded, false), Failed, "", deleteChore},
		"Argo CD goes by the run's":           {hook(ArgoCD, HookSucceeded, false), Failed, "", noChore},
		"Helm leaves a canceled hook running": {hook(Helm, HookFailed, true), Canceled, ReasonCanceled, checkChore},
		"Argo CD stops it":                    {hook(ArgoCD, HookFailed, true), Canceled, ReasonCanceled, deleteChore},
	} {
		if got := choreFor(c.hook, c.outcome, c.abort); got != c.want {
			t.Errorf("%s: got chore %d, want %d", name, got, c.want)
		}
	}
}
