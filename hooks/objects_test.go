package hooks_test

import (
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/keelson-sdk/keelson/hooks"
)

type objects = []*unstructured.Unstructured

const jobPod = `{restartPolicy: Never, containers: [{name: main, image: example.invalid/app:1}]}`

// kinds holds the least that the API server accepts of each kind. NAME stands for the object's name.
var kinds = map[string]struct {
	apiVersion, body string
	clusterScoped    bool
}{
	"Namespace":             {"v1", `{}`, true},
	"ServiceAccount":        {"v1", `{}`, false},
	"ConfigMap":             {"v1", `{data: {key: value}}`, false},
	"Secret":                {"v1", `{stringData: {password: correct-horse-battery}}`, false},
	"Service":               {"v1", `{spec: {ports: [{port: 80}]}}`, false},
	"PersistentVolumeClaim": {"v1", `{spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`, false},
	"Pod":                   {"v1", `{spec: ` + jobPod + `}`, false},
	"Job":                   {"batch/v1", `{spec: {backoffLimit: 0, template: {spec: ` + jobPod + `}}}`, false},
	"CronJob":               {"batch/v1", `{spec: {schedule: "@daily", jobTemplate: {spec: {template: {spec: ` + jobPod + `}}}}}`, false},
	"Deployment":            {"apps/v1", replicated, false},
	"StatefulSet":           {"apps/v1", replicated, false},
	"Role":                  {"rbac.authorization.k8s.io/v1", `{rules: [{apiGroups: [""], resources: [configmaps], verbs: [list]}]}`, false},
	"RoleBinding": {"rbac.authorization.k8s.io/v1",
		`{roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: NAME}, subjects: [{kind: ServiceAccount, name: NAME}]}`, false},
	"ValidatingWebhookConfiguration": {"admissionregistration.k8s.io/v1", `{}`, true},
	"Widget":                         {"example.com/v1", `{spec: {size: 1}}`, false},
	"SealedSecret":                   {"bitnami.com/v1alpha1", `{spec: {encryptedData: {password: AgB}}}`, false},
}

const replicated = `{spec: {selector: {matchLabels: {app: NAME}}, template: {metadata: {labels: {app: NAME}},
  spec: {containers: [{name: main, image: example.invalid/app:1}]}}}}`

// A trait changes an object that is being built.
type trait func(*unstructured.Unstructured)

// object builds "Kind name" in the namespace shop.
func object(kindAndName string, traits ...trait) *unstructured.Unstructured {
	kind, name, _ := strings.Cut(kindAndName, " ")
	obj := &unstructured.Unstructured{Object: fromYAML(strings.ReplaceAll(kinds[kind].body, "NAME", name)).(map[string]any)}
	obj.SetAPIVersion(kinds[kind].apiVersion)
	obj.SetKind(kind)
	obj.SetName(name)
	if !kinds[kind].clusterScoped {
		obj.SetNamespace("shop")
	}
	return changed(obj, traits...)
}

// crd builds the definition of one of the custom kinds.
func crd(kind string, traits ...trait) *unstructured.Unstructured {
	group, version, _ := strings.Cut(kinds[kind].apiVersion, "/")
	plural := strings.ToLower(kind) + "s"
	return changed(&unstructured.Unstructured{Object: fromYAML(fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.%[2]s}
spec:
  group: %[2]s
  scope: Namespaced
  names: {kind: %[3]s, plural: %[1]s}
  versions:
  - {name: %[4]s, served: true, storage: true, subresources: {status: {}},
     schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, plural, group, kind, version)).(map[string]any)}, traits...)
}

func changed(obj *unstructured.Unstructured, traits ...trait) *unstructured.Unstructured {
	obj = obj.DeepCopy()
	for _, change := range traits {
		change(obj)
	}
	return obj
}

func named(kindAndName string) hooks.Ref { return hooks.RefOf(object(kindAndName)) }

func fromYAML(text string) (value any) {
	encoded, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = json.Unmarshal(encoded, &value)
	}
	if err != nil {
		panic(err)
	}
	return value
}

func setting(value any, path ...string) trait {
	return func(obj *unstructured.Unstructured) {
		if err := unstructured.SetNestedField(obj.Object, value, path...); err != nil {
			panic(err)
		}
	}
}

// field sets a dotted path to a YAML value.
func field(path, value string) trait { return setting(fromYAML(value), strings.Split(path, ".")...) }

// podField is field below the pod spec of any workload.
func podField(path, value string) trait {
	return func(obj *unstructured.Unstructured) {
		prefix := map[string]string{"Pod": "spec.", "CronJob": "spec.jobTemplate.spec.template.spec."}[obj.GetKind()]
		if prefix == "" {
			prefix = "spec.template.spec."
		}
		field(prefix+path, value)(obj)
	}
}

func annotated(key string, value any) trait { return setting(value, "metadata", "annotations", key) }

func helm(events string) trait       { return annotated("helm.sh/hook", events) }
func weight(n int) trait             { return annotated("helm.sh/hook-weight", strconv.Itoa(n)) }
func helmPolicy(list string) trait   { return annotated("helm.sh/hook-delete-policy", list) }
func logPolicy(list string) trait    { return annotated("helm.sh/hook-output-log-policy", list) }
func kept() trait                    { return annotated("helm.sh/resource-policy", "keep") }
func argo(phases string) trait       { return annotated("argocd.argoproj.io/hook", phases) }
func wave(n int) trait               { return annotated("argocd.argoproj.io/sync-wave", strconv.Itoa(n)) }
func argoPolicy(list string) trait   { return annotated("argocd.argoproj.io/hook-delete-policy", list) }
func syncOptions(list string) trait  { return annotated("argocd.argoproj.io/sync-options", list) }
func hookTimeout(limit string) trait { return annotated("keelson.dev/hook-timeout", limit) }
func deletable() trait               { return annotated("keelson.dev/allow-delete", "true") }
func runsAs(account string) trait    { return podField("serviceAccountName", account) }
func expiresAtOnce() trait           { return field("spec.ttlSecondsAfterFinished", "0") }
func inNamespace(name string) trait  { return setting(name, "metadata", "namespace") }

// generated turns the name into a generateName prefix.
func generated() trait {
	return func(obj *unstructured.Unstructured) {
		obj.SetGenerateName(obj.GetName())
		obj.SetName("")
	}
}

func ownedBy(owner *unstructured.Unstructured) trait {
	return field("metadata.ownerReferences", fmt.Sprintf("[{apiVersion: %s, kind: %s, name: %s, uid: %q}]",
		owner.GetAPIVersion(), owner.GetKind(), owner.GetName(), owner.GetUID()))
}

// withRBAC is a Job with a ServiceAccount, Role and RoleBinding, all hooks that go on success.
func withRBAC(event string, jobWeight int, jobTraits ...trait) objects {
	hook := []trait{helm(event), helmPolicy("before-hook-creation,hook-succeeded")}
	return objects{
		changed(object("Job migrate", hook...), append(jobTraits, weight(jobWeight), runsAs("migrator"))...),
		object("ServiceAccount migrator", hook...), object("Role migrator", hook...), object("RoleBinding migrator", hook...),
	}
}
