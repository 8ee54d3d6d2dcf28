package hooks

import (
	"fmt"
	"slices"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/ownership"
	"github.com/keelson-sdk/keelson/internal/refs"
)

// needWarnings finds the objects that will not be there when they are needed.
func needWarnings(plan *Plan, tasks []*task) []Diagnosis {
	if len(plan.hooks) == 0 {
		return nil
	}
	return slices.Concat(tooLateWarnings(plan, tasks), sharedHookWarnings(plan, tasks), namesakeWarnings(plan, tasks), boundPodWarnings(plan))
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
	for _, ref := range plan.input.opts.Existing {
		delete(absent, ref.key())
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
				for _, need := range refs.Required(t.obj) {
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
		if (t.hook.DeleteBeforeCreation || t.hook.DeleteOnSuccess) && !ownership.HoldsData(t.obj) {
			deleted[t.key] = t.ref
		}
	}
	var warnings []Diagnosis
	for _, t := range tasks {
		if t.hook != nil {
			continue
		}
		for _, need := range refs.Required(t.obj) {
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

// namesakeWarnings finds the hooks that share their name with an ordinary object, and are not followed by its apply.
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

func boundPodWarnings(plan *Plan) []Diagnosis {
	var warnings []Diagnosis
	for _, t := range plan.hooks {
		if t.key.IsPod() && isBoundToNode(t.obj) {
			warnings = append(warnings, Diagnosis{
				Object: t.ref, Reason: ReasonNotChecked,
				Message: "a Pod with spec.nodeName starts as soon as it is created, so two drivers could each run it",
				Remedy:  "Use a Job, or a nodeSelector.",
			})
		}
	}
	return warnings
}
