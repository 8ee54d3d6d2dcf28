package hooks_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/hooks"
)

func outline(plan *hooks.Plan) (lines []string) {
	for _, stage := range plan.Stages() {
		var names []string
		for _, task := range stage.Tasks {
			names = append(names, task.Object.Name)
		}
		lines = append(lines, fmt.Sprintf("%s %s: %s", stage.Phase, stage.Action, strings.Join(names, " ")))
	}
	return lines
}

func TestOrder(t *testing.T) {
	pre, post, onSuccess := helm("pre-install"), helm("post-install"), helmPolicy("hook-succeeded")
	noWait := hooks.PlanOptions{NoWait: true}
	for _, test := range []struct {
		name    string
		op      hooks.Operation
		opts    hooks.PlanOptions
		objects objects
		want    []string
	}{
		{
			"Helm: weights by number, supporting hooks by kind, then Jobs and Pods by name", hooks.Install, noWait,
			objects{
				object("Job ten", pre, weight(10)), object("Job nine", pre, weight(9)), object("Job first", pre, weight(-30)),
				object("Job a", pre), object("Pod b", pre), object("Job c", pre), object("Role y", pre), object("ServiceAccount z", pre),
			},
			[]string{"pre run-hooks: first", "pre write-hooks: z y", "pre run-hooks: a", "pre run-hooks: b", "pre run-hooks: c", "pre run-hooks: nine", "pre run-hooks: ten"},
		}, {
			"Argo CD: a wave starts together, and gates the next", hooks.Upgrade, noWait,
			objects{
				object("Job b", argo("Sync")), object("Job a", argo("Sync")), object("Secret token", argo("Sync")), object("Widget custom", argo("Sync")),
				object("Deployment web"), object("StatefulSet db", wave(-1)), object("Service last", wave(1)),
			},
			[]string{"main apply: db", "main await: db", "main write-hooks: token", "main apply: web", "main write-hooks: custom", "main run-hooks: a b", "main await: web", "main apply: last"},
		}, {
			"kinds: custom resources follow built-in kinds of the same name, and precede webhooks", hooks.Install, noWait,
			objects{
				object("ValidatingWebhookConfiguration webhook"), object("Service knative", field("apiVersion", "serving.knative.dev/v1")),
				object("Deployment web"), object("Service service"), object("ConfigMap settings"), object("ServiceAccount account"),
			},
			[]string{"main apply: account settings service web knative webhook"},
		}, {
			"Helm cleans up after each event, in reverse, and its post hooks do not wait for health", hooks.Install, hooks.PlanOptions{},
			objects{object("Job job", helm("pre-install,post-install"), onSuccess), object("Role role", pre, onSuccess), object("Deployment web")},
			[]string{"pre write-hooks: role", "pre run-hooks: job", "pre clean-up: job role", "main apply: web", "post run-hooks: job", "post clean-up: job", "post await: web"},
		}, {
			"Helm's post hooks wait for health when asked", hooks.Install, hooks.PlanOptions{HealthBeforePostHooks: true},
			objects{object("Job job", post), object("Deployment web")},
			[]string{"main apply: web", "main await: web", "post run-hooks: job"},
		}, {
			"Argo CD cleans up at the end, and its post hooks always wait for health", hooks.Install, noWait,
			objects{object("Role role", argo("PreSync"), onSuccess), object("Job job", argo("PostSync"), onSuccess), object("Deployment web")},
			[]string{"pre write-hooks: role", "main apply: web", "main await: web", "post run-hooks: job", "post clean-up: job role"},
		}, {
			"failure hooks start in one batch", hooks.Install, noWait,
			objects{object("Job a", argo("SyncFail"), wave(2)), object("Job b", argo("SyncFail"), wave(1)), object("Secret token", argo("SyncFail"), wave(3))},
			[]string{"failure write-hooks: token", "failure run-hooks: b a"},
		}, {
			"a Namespace and a CRD move ahead of their first user", hooks.Install, noWait,
			objects{object("Widget early", pre), crd("Widget", wave(5)), object("Namespace shop"), object("Namespace unused", wave(5))},
			[]string{"pre apply: shop widgets.example.com", "pre await: widgets.example.com", "pre write-hooks: early", "main apply: unused"},
		}, {
			"of two Namespaces of one name the earlier moves", hooks.Install, noWait,
			objects{object("Job job", pre), object("Namespace shop"), object("Namespace shop", pre, weight(5))},
			[]string{"pre write-hooks: shop", "pre run-hooks: job", "main apply: shop"},
		}, {
			"a name may also be another hook's prefix", hooks.Install, noWait,
			objects{object("Job job", pre), object("Job job", pre, generated()), object("Job job", pre, generated())},
			[]string{"pre run-hooks: job", "pre run-hooks: job", "pre run-hooks: job"},
		}, {
			"forcing Helm ignores waves", hooks.Install, hooks.PlanOptions{NoWait: true, Dialect: hooks.Helm},
			objects{object("Secret a", wave(1)), object("Secret b")},
			[]string{"main apply: a b"},
		}, {
			"forcing Argo CD makes any weight a wave", hooks.Install, hooks.PlanOptions{NoWait: true, Dialect: hooks.ArgoCD},
			objects{object("Secret a", weight(1)), object("Secret b")},
			[]string{"main apply: b", "main await: b", "main apply: a"},
		}, {
			"prunes follow the last gate, in reverse", hooks.Upgrade,
			hooks.PlanOptions{Prune: objects{
				object("Secret secret"), object("Deployment operator"), object("Widget widget"), object("Service late", wave(1)), object("Namespace old"),
				crd("Widget"), object("ConfigMap last", syncOptions("PruneLast=true")), object("Deployment web", field("apiVersion", "apps/v1beta1")),
			}},
			objects{object("Deployment web")},
			[]string{
				"main apply: web", "post await: web", "post prune: late", "post prune: widget", "post prune: operator secret",
				"post prune: last", "post prune: widgets.example.com", "post prune: old",
			},
		}, {
			"a delete removes hooks and Namespaces last", hooks.Delete, noWait,
			objects{
				object("Job before", helm("pre-delete")), object("Job after", argo("PostDelete")), object("Secret leftover", pre),
				object("Deployment web"), object("Namespace shop"), object("Secret foreign", argo("Skip")),
			},
			[]string{"pre run-hooks: before", "main prune: web", "post run-hooks: after", "post prune: before after leftover", "post prune: shop"},
		}, {
			"a test applies nothing else", hooks.Test, hooks.PlanOptions{Prune: objects{object("Secret old")}},
			objects{object("Pod probe", helm("test")), object("Deployment web")},
			[]string{"main run-hooks: probe"},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			wantEqual(t, "stages", outline(planWith(t, test.op, test.opts, test.objects...)), test.want)
		})
	}
}

func TestSkipHooks(t *testing.T) {
	manifests := objects{object("Job a", helm("pre-upgrade,post-upgrade")), object("Secret a", argo("PreSync"))}
	for _, test := range []struct {
		skip hooks.SkipHooks
		want []string
	}{
		{hooks.SkipHooks{All: true}, nil},
		{hooks.SkipHooks{Names: []string{"a"}}, nil},
		{hooks.SkipHooks{Names: []string{"job/a"}}, []string{"pre write-hooks: a"}},
		{hooks.SkipHooks{Events: []string{"PreSync"}}, []string{"post run-hooks: a"}},
		{hooks.SkipHooks{Events: []string{"pre-install", "post-upgrade"}}, []string{"pre write-hooks: a", "pre run-hooks: a"}},
	} {
		wantEqual(t, fmt.Sprintf("%+v", test.skip), outline(planWith(t, hooks.Upgrade, hooks.PlanOptions{SkipHooks: test.skip}, manifests...)), test.want)
	}
	plan := planWith(t, hooks.Upgrade, hooks.PlanOptions{SkipHooks: hooks.SkipHooks{Names: []string{"Job/a", "typo"}}}, manifests...)
	wantDiagnosis(t, plan.Skipped(), hooks.ReasonSkipped, "Job shop/a", "was skipped")
	wantDiagnosis(t, plan.Warnings(), hooks.ReasonNoEffect, `no hook "typo"`)
}

func TestBadInputIsReportedInFull(t *testing.T) {
	unencodable := object("Secret odd")
	unencodable.Object["data"] = make(chan int)
	_, err := hooks.NewPlan(objects{
		nil, {}, object("Secret twice"), object("Secret twice"), unencodable, object("Secret "),
		object("Job again", helm("pre-install")), object("Job again", argo("PreSync")),
		object("Job bad", helm("soon"), helmPolicy("never")),
	}, hooks.Install, hooks.PlanOptions{Prune: objects{nil}, SkipHooks: hooks.SkipHooks{Events: []string{"later"}}})
	for _, says := range []string{
		"object 1 is nil", "object 2 has no apiVersion", "shop/twice: it is in the manifests more than once", "Secret shop/odd",
		"object 6 has no metadata.name", "shop/again: it is in", `"soon"`, `"never"`, "objects to prune", `"later"`,
	} {
		if !strings.Contains(fmt.Sprint(err), says) {
			t.Errorf("the error lacks %q:\n%v", says, err)
		}
	}
	if _, err := hooks.NewPlan(nil, "sync", hooks.PlanOptions{}); err == nil {
		t.Error("an unknown operation was accepted")
	}
	if _, err := hooks.NewPlan(nil, hooks.Install, hooks.PlanOptions{Dialect: "flux"}); err == nil {
		t.Error("an unknown dialect was accepted")
	}
}

func TestBadAnnotationsDoNotPreventAPrune(t *testing.T) {
	old := object("Secret old", annotated("argocd.argoproj.io/sync-wave", "x"))
	wantEqual(t, "stages", outline(planWith(t, hooks.Upgrade, hooks.PlanOptions{Prune: objects{old, old}})), []string{"post prune: old"})
}

func TestWarningsAboutWhatPodsNeed(t *testing.T) {
	pre, onSuccess := helm("pre-install"), helmPolicy("hook-succeeded")
	container := func(fields string) trait { return podField("containers", "[{name: main, "+fields+"}]") }
	for need, uses := range map[string][]trait{
		"ServiceAccount x": {runsAs("x"), podField("serviceAccount", "x")},
		"Secret x": {
			podField("imagePullSecrets", "[{name: x}]"), podField("volumes", "[{secret: {secretName: x}}]"),
			podField("volumes", "[{projected: {sources: [{secret: {name: x}}]}}]"),
			container("envFrom: [{secretRef: {name: x}}]"), container("env: [{valueFrom: {secretKeyRef: {name: x}}}]"),
		},
		"ConfigMap x": {
			podField("volumes", "[{configMap: {name: x}}]"), podField("volumes", "[{projected: {sources: [{configMap: {name: x}}]}}]"),
			podField("initContainers", "[{envFrom: [{configMapRef: {name: x}}]}]"), container("env: [{valueFrom: {configMapKeyRef: {name: x}}}]"),
		},
	} {
		for _, use := range uses {
			wantDiagnosis(t, planOf(t, hooks.Install, object("Job job", pre, use), object(need)).Warnings(), hooks.ReasonNeededTooEarly, "Job shop/job", "shop/x", "only later")
			wantDiagnosis(t, planOf(t, hooks.Install, object("CronJob cron", use), object(need, pre)).Warnings(), hooks.ReasonHookInUse, "shop/x:", "CronJob shop/cron")
		}
	}

	job := func(event string) *unstructured.Unstructured { return object("Job job", helm(event), runsAs("x")) }
	for _, test := range []struct {
		op      hooks.Operation
		objects objects
		says    string
	}{
		{hooks.Install, objects{job("pre-install"), object("ServiceAccount x", pre, weight(1))}, "only later"},
		{hooks.Install, objects{job("post-install"), object("ServiceAccount x", pre, onSuccess)}, "has deleted by then"},
		{hooks.Delete, objects{job("post-delete"), object("ServiceAccount x")}, "has deleted by then"},
		{hooks.Upgrade, objects{job("pre-upgrade"), object("ServiceAccount x", pre, onSuccess)}, "does not create"},
		{hooks.Upgrade, objects{job("pre-upgrade"), object("ServiceAccount x", pre)}, ""},
		{hooks.Install, objects{job("pre-install"), object("ServiceAccount x", pre, onSuccess)}, ""},
		{hooks.Install, objects{job("pre-install"), object("ServiceAccount x", inNamespace("other"))}, ""},
		{hooks.Install, objects{job("post-install"), object("ServiceAccount x")}, ""},
		{hooks.Delete, objects{job("pre-delete"), object("ServiceAccount x")}, ""},
		{hooks.Install, objects{object("Job job", pre, container("envFrom: [{secretRef: {name: x, optional: true}}]")), object("Secret x")}, ""},
		{hooks.Install, objects{object("Deployment web", runsAs("x")), object("ServiceAccount x", pre, helmPolicy("hook-failed"))}, ""},
	} {
		if warnings := planOf(t, test.op, test.objects...).Warnings(); test.says == "" {
			wantEqual(t, "warnings", warnings, nil)
		} else {
			wantDiagnosis(t, warnings, hooks.ReasonNeededTooEarly, test.says)
		}
	}
	wantDiagnosis(t, planOf(t, hooks.Install, object("Pod pinned", pre, podField("nodeName", "a"))).Warnings(), hooks.ReasonNotChecked, "spec.nodeName")
}

func TestOnlyAPodWithANodeNameIsWarnedOfHavingOne(t *testing.T) {
	pre, atOnce := helm("pre-install"), annotated("keelson.dev/start-at-once", "true")
	wantEqual(t, "warnings", planOf(t, hooks.Install, object("Pod eager", pre, atOnce)).Warnings(), nil)
	pinned := object("Pod pinned", pre, atOnce, podField("nodeName", "a"))
	wantDiagnosis(t, planOf(t, hooks.Install, pinned).Warnings(), hooks.ReasonNotChecked, "spec.nodeName")
}

func everyKindOfStage() (objects, hooks.PlanOptions) {
	return append(withRBAC("pre-upgrade", 1, hookTimeout("20m")),
		object("Namespace shop"), object("PersistentVolumeClaim scratch", helm("pre-upgrade")), object("StatefulSet db", wave(-1)),
		object("Deployment web", runsAs("migrator")), object("Job smoke-", argo("PostSync"), argoPolicy("HookSucceeded,HookFailed"), generated()),
		object("Job alert", argo("SyncFail")), object("Pod probe", helm("test")),
	), hooks.PlanOptions{Revision: "v2", Prune: objects{object("ConfigMap old"), object("PersistentVolumeClaim data")}}
}

func TestPrintedForms(t *testing.T) {
	manifests, opts := everyKindOfStage()
	plan := planWith(t, hooks.Upgrade, opts, manifests...)
	encoded, err := json.MarshalIndent(plan, "", "  ")
	must(t, err)
	wantGolden(t, "plan.txt", plan.String())
	wantGolden(t, "plan.json", string(encoded)+"\n")
	wantGolden(t, "plan.mmd", plan.Mermaid())
	wantEqual(t, "an empty plan", planOf(t, hooks.Test).String(), "Plan for test\n  nothing to do\n")
}

func TestALargeStageIsAbridgedOnlyInTheDiagram(t *testing.T) {
	var manifests objects
	for i := range 100 {
		manifests = append(manifests, object(fmt.Sprint("Secret s", i)))
	}
	plan := planOf(t, hooks.Install, manifests...)
	wantEqual(t, "objects in the text", strings.Count(plan.String(), "Secret shop/"), 100)
	wantEqual(t, "objects in the diagram", strings.Count(plan.Mermaid(), "Secret shop/"), 11)
	wantEqual(t, "the rest is counted", strings.Contains(plan.Mermaid(), "and 89 more"), true)
}

func TestAHookThatTakesAnOrdinaryObjectsPlaceIsWarnedOf(t *testing.T) {
	for _, test := range []struct {
		op    hooks.Operation
		hook  []trait
		warns bool
	}{
		{hooks.Install, []trait{helm("post-install")}, true},
		{hooks.Install, []trait{argo("Sync"), wave(1)}, true},
		{hooks.Install, []trait{argo("SyncFail")}, true},
		{hooks.Test, []trait{helm("test")}, true},
		{hooks.Install, []trait{helm("pre-install")}, false},
		{hooks.Install, []trait{helm("post-upgrade")}, false},
		{hooks.Install, []trait{helm("post-install"), generated()}, false},
		{hooks.Delete, []trait{helm("post-delete")}, false},
	} {
		if warnings := planOf(t, test.op, object("ConfigMap x"), object("ConfigMap x", test.hook...)).Warnings(); test.warns {
			wantDiagnosis(t, warnings, hooks.ReasonHookInUse, "ConfigMap shop/x", "overwrites or deletes")
		} else {
			wantEqual(t, "warnings", warnings, nil)
		}
	}
}

func TestThePlanDependsOnNoOrderAndSharesNothing(t *testing.T) {
	manifests, opts := everyKindOfStage()
	manifests = append(manifests,
		object("Namespace shop", helm("pre-upgrade"), weight(9)), object("Namespace shop", helm("pre-install"), wave(1)),
		object("Job smoke-", argo("PostSync"), generated()), object("Secret once-", generated()),
		object("Job twin", helm("pre-delete")), object("Job twin", helm("post-delete"), helmPolicy("hook-failed")), object("Job twin", argo("Skip")),
	)
	opts.Revision, opts.Prune = "", append(opts.Prune, object("ConfigMap old", wave(3)))
	original := fmt.Sprint(manifests[0], manifests[len(manifests)-4])
	random := rand.New(rand.NewPCG(1, 2))
	shuffled := func(list objects) objects {
		list = slices.Clone(list)
		random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
		return list
	}
	for _, op := range allOperations {
		plan := planWith(t, op, opts, manifests...)
		want, err := json.Marshal(plan)
		must(t, err)
		for range 20 {
			plan = planWith(t, op, hooks.PlanOptions{Prune: shuffled(opts.Prune)}, shuffled(manifests)...)
			for _, stage := range plan.Stages() {
				if hook := stage.Tasks[0].Hook; hook != nil {
					*hook = hooks.Hook{}
				}
			}
			got, err := json.Marshal(plan)
			must(t, err)
			if string(got) != string(want) {
				t.Fatalf("%s:\n got %s\nwant %s", op, got, want)
			}
		}
	}
	wantEqual(t, "the input", fmt.Sprint(manifests[0], manifests[len(manifests)-4]), original)
}

// A release that computed another digest would run every hook of every host again.
func TestTheDefaultRevisionNeverChanges(t *testing.T) {
	manifests := objects{{Object: fromYAML(`{apiVersion: example.com/v1, kind: Widget, metadata: {name: a, namespace: shop},
		spec: {count: 3, ratio: 0.5, ready: true, done: false, nothing: null, list: [é, {}]}}`).(map[string]any)}}
	manifests = append(manifests, changed(manifests[0], helm("test"), generated()))
	revision := planOf(t, hooks.Install, manifests...).Revision()
	wantEqual(t, "revision", revision, "b67f8c6ed20523fb13597f355ddc4460")

	manifests[0].Object["spec"].(map[string]any)["count"] = 3
	wantEqual(t, "with a Go int, on another operation", planOf(t, hooks.Upgrade, manifests...).Revision(), revision)
	if planOf(t, hooks.Install, manifests[0], changed(manifests[1], weight(1))).Revision() == revision {
		t.Error("a changed hook left the revision as it was")
	}
}

// FuzzPlan checks that no object is dropped, and that names and values stay text.
func FuzzPlan(f *testing.F) {
	f.Add("migrate", "pre-install,post-delete", "", "-5", "hook-succeeded", "Prune=false")
	f.Add("a\"] --> x[\"<script>`b`", "", "SyncFail,PreSync", "3", "HookFailed", "\x1b[2J")
	f.Add("a\n 2. apply\x1b[31m\u202e%%{init}", "test-failure", "Skip", "", "", "\nclick s0")
	f.Add("\x1b]0;title\a", "\x1b[2J", "", "x", "\r", "")
	diagramLine := regexp.MustCompile(`^  s\d+ (-->|-\. on failure \.->) s\d+\["<b>([\pL\p{Nd} ./,-]|#\d+;|</b>|<br/>)*"\]$`)
	f.Fuzz(func(t *testing.T, name, helmEvents, argoEvents, order, policy, options string) {
		fuzzed := object("Job x", setting(name, "metadata", "name"))
		for key, value := range map[string]string{
			"helm.sh/hook": helmEvents, "argocd.argoproj.io/hook": argoEvents, "helm.sh/hook-weight": order,
			"helm.sh/hook-delete-policy": policy, "argocd.argoproj.io/sync-options": options,
		} {
			if value != "" {
				annotated(key, value)(fuzzed)
			}
		}
		for _, op := range allOperations {
			plan, err := hooks.NewPlan(objects{fuzzed, object("Namespace shop")}, op, hooks.PlanOptions{})
			if err != nil {
				wantPlainText(t, err.Error(), 1)
				continue
			}
			accounted := slices.ContainsFunc(plan.Skipped(), func(why hooks.Diagnosis) bool { return why.Object == hooks.RefOf(fuzzed) })
			lines := 1 + len(plan.Skipped()) + len(plan.Warnings())
			for _, stage := range plan.Stages() {
				lines += 1 + len(stage.Tasks)
				accounted = accounted || slices.ContainsFunc(stage.Tasks, func(task hooks.Task) bool { return task.Object == hooks.RefOf(fuzzed) })
			}
			if !accounted {
				t.Errorf("the object is neither planned nor skipped:\n%s", plan)
			}
			wantPlainText(t, strings.TrimSuffix(strings.Replace(plan.String(), "  nothing to do\n", "", 1), "\n"), lines)
			for _, line := range strings.Split(strings.TrimSpace(plan.Mermaid()), "\n")[2:] {
				if !diagramLine.MatchString(line) {
					t.Errorf("markup in the diagram: %q", line)
				}
			}
		}
	})
}

func wantPlainText(t *testing.T, text string, lines int) {
	t.Helper()
	if strings.Count(text, "\n")+1 != lines || strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && r != '\t' && unicode.IsControl(r) || r == '\u202e' }) {
		t.Errorf("want %d lines of plain text, got %q", lines, text)
	}
}
