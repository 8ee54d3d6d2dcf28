package hooks

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
)

// needWarnings finds the objects that will not be there when they are needed.
func needWarnings(plan *Plan, tasks []*task) []Diagnosis {
	if len(plan.hooks) == 0 {
		return nil
	}
	return slices.Concat(tooLateWarnings(plan, tasks), sharedHookWarnings(plan, tasks), namesakeWarnings(plan, tasks), ungatedPodWarnings(plan))
}

func tooLateWarnings(plan *Plan, tasks []*task) []Diagnosis {
	absent := map[object.Key]string{}
	for _, t := range tasks {
		if t.hook != nil && t.hook.DeleteOnSuccess && t.never == "" {
			absent[t.key] = "does not create, and no other run leaves behind"
		}
	}
	for _, t := range tasks {
		if t.hook == nil || !t.hook.DeleteOnSuccess {
			delete(absent, t.key)
		}
	}
	for _, st := range plan.stages[:plan.successEnd] {
		for _, t := range st.tasks {
			if st.action == ActionApply || st.action == ActionWriteHooks {
				absent[t.key] = "creates only later"
			}
		}
	}
	var warnings []Diagnosis
	for _, st := range plan.stages[:plan.successEnd] {
		for _, t := range st.tasks {
			switch st.action {
			case ActionApply, ActionWriteHooks:
				delete(absent, t.key)
			case ActionCleanUp, ActionPrune:
				absent[t.key] = "has deleted by then"
			case ActionRunHooks:
				for _, need := range needsOf(t.obj) {
					if when, found := absent[need]; found {
						warnings = append(warnings, Diagnosis{
							Object: t.ref, Reason: ReasonNeededTooEarly,
							Message: fmt.Sprintf("the hook needs %s, which the plan %s", need, when),
							Remedy:  fmt.Sprintf("Make %s a hook of the same event, with the same weight or a lower one.", need),
						})
					}
				}
			}
		}
	}
	return warnings
}

func sharedHookWarnings(plan *Plan, tasks []*task) []Diagnosis {
	deleted := map[object.Key]Ref{}
	for _, t := range plan.hooks {
		if (t.hook.DeleteBeforeCreation || t.hook.DeleteOnSuccess) && !object.HoldsData(t.obj) {
			deleted[t.key] = t.ref
		}
	}
	var warnings []Diagnosis
	for _, t := range tasks {
		if t.hook != nil {
			continue
		}
		for _, need := range needsOf(t.obj) {
			if hook, found := deleted[need]; found {
				delete(deleted, need)
				warnings = append(warnings, Diagnosis{
					Object: hook, Reason: ReasonHookInUse,
					Message: fmt.Sprintf("the hook is deleted or replaced on every run, but %s uses it", t.ref),
					Remedy:  "Give the workload an ordinary object of its own.",
				})
			}
		}
	}
	return warnings
}

// namesakeWarnings finds the hooks that have the last word on an ordinary object of their name.
func namesakeWarnings(plan *Plan, tasks []*task) []Diagnosis {
	if plan.operation == Delete {
		return nil
	}
	last := map[object.Key]*task{}
	for _, t := range plan.hooks {
		if !t.generatesName() {
			last[t.key] = t
		}
	}
	for i, st := range plan.stages {
		for _, t := range st.tasks {
			if hook := last[t.key]; st.action == ActionApply && hook != nil && hook.stage < i {
				delete(last, t.key)
			}
		}
	}
	var warnings []Diagnosis
	for _, t := range tasks {
		if t.hook == nil && last[t.key] != nil {
			warnings = append(warnings, Diagnosis{
				Object: t.ref, Reason: ReasonHookInUse,
				Message: "the hook runs after the ordinary object of the same name is applied, so it overwrites or deletes that",
				Remedy:  "Give the hook a name of its own.",
			})
		}
	}
	return warnings
}

func ungatedPodWarnings(plan *Plan) []Diagnosis {
	var warnings []Diagnosis
	for _, t := range plan.hooks {
		if t.key.IsPod() && !canGate(t.obj) {
			warnings = append(warnings, Diagnosis{
				Object: t.ref, Reason: ReasonNotChecked,
				Message: "a Pod with spec.nodeName starts as soon as it is created, so two drivers could each run it",
				Remedy:  "Use a Job, or a nodeSelector.",
			})
		}
	}
	return warnings
}

func podSpecOf(obj *unstructured.Unstructured) map[string]any {
	if object.KeyOf(obj).IsPod() {
		return object.Map(obj.Object, "spec")
	}
	if spec := object.Map(obj.Object, "spec", "template", "spec"); spec != nil {
		return spec
	}
	return object.Map(obj.Object, "spec", "jobTemplate", "spec", "template", "spec")
}

// needsOf lists the ServiceAccount, Secrets and ConfigMaps without which obj's pods cannot start.
func needsOf(obj *unstructured.Unstructured) []object.Key { return referencesOf(obj, false) }

func referencesOf(obj *unstructured.Unstructured, withOptional bool) []object.Key {
	spec := podSpecOf(obj)
	if spec == nil {
		return nil
	}
	var needs []object.Key
	need := func(kind string, source map[string]any, nameField string) {
		key := object.Key{Kind: kind, Namespace: obj.GetNamespace(), Name: object.String(source, nameField)}
		if key.Name != "" && (withOptional || !object.Bool(source, "optional")) && !slices.Contains(needs, key) {
			needs = append(needs, key)
		}
	}
	need("ServiceAccount", spec, "serviceAccountName")
	need("ServiceAccount", spec, "serviceAccount")
	for _, secret := range object.Maps(spec, "imagePullSecrets") {
		need("Secret", secret, "name")
	}
	for _, volume := range object.Maps(spec, "volumes") {
		need("Secret", object.Map(volume, "secret"), "secretName")
		need("ConfigMap", object.Map(volume, "configMap"), "name")
		for _, source := range object.Maps(volume, "projected", "sources") {
			need("Secret", object.Map(source, "secret"), "name")
			need("ConfigMap", object.Map(source, "configMap"), "name")
		}
	}
	for _, container := range slices.Concat(object.Maps(spec, "initContainers"), object.Maps(spec, "containers")) {
		for _, variable := range object.Maps(container, "env") {
			need("Secret", object.Map(variable, "valueFrom", "secretKeyRef"), "name")
			need("ConfigMap", object.Map(variable, "valueFrom", "configMapKeyRef"), "name")
		}
		for _, source := range object.Maps(container, "envFrom") {
			need("Secret", object.Map(source, "secretRef"), "name")
			need("ConfigMap", object.Map(source, "configMapRef"), "name")
		}
	}
	return needs
}
