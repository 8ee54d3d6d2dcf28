package hooks

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
)

// readFuncs checks every function, and returns their tasks in an order that does not depend on the input's.
func readFuncs(funcs []Func, forced Dialect) ([]*task, error) {
	var faults []error
	var tasks []*task
	for _, f := range slices.SortedFunc(slices.Values(funcs), func(a, b Func) int { return cmp.Compare(a.Name, b.Name) }) {
		if len(tasks) > 0 && tasks[len(tasks)-1].ref == f.Ref() {
			faults = append(faults, invalid(f.Ref(), "two functions have this name"))
		}
		if found := f.faults(); len(found) > 0 {
			faults = append(faults, invalid(f.Ref(), strings.Join(found, "; ")))
		}
		tasks = append(tasks, f.task(forced))
	}
	return tasks, errors.Join(faults...)
}

func (f Func) faults() (faults []string) {
	if len(validation.IsDNS1123Label(f.Name)) > 0 {
		faults = append(faults, "a function's name is 1 to 63 lower-case letters, digits and '-', with a letter or digit at each end")
	}
	if len(f.Events) == 0 {
		faults = append(faults, "it has no event, so it would never run")
	}
	for _, event := range f.Events {
		if _, known := event.trigger(); !known {
			faults = append(faults, fmt.Sprintf("it has the unknown event %q; use a constant such as hooks.PreUpgrade", event))
		}
	}
	if f.Timeout < 0 && f.Timeout != NoTimeout {
		faults = append(faults, fmt.Sprintf("its timeout is %s; use a positive one, or hooks.NoTimeout", f.Timeout))
	}
	return faults
}

// task gives the function a manifest that is never sent. Its digest decides OnlyIfChanged.
func (f Func) task(forced Dialect) *task {
	ref := f.Ref()
	t := &task{ref: ref, key: ref.key(), rank: rankOf(ref.key()), function: &f}
	t.obj = &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": ref.APIVersion, "kind": ref.Kind, "metadata": map[string]any{"name": f.Name}, "version": f.Version,
	}}
	t.hook, t.wave, t.onlyIfChanged = &Hook{Dialect: cmp.Or(forced, Helm)}, f.Weight, f.OnlyIfChanged
	t.hook.Timeout.Duration = f.Timeout
	for _, event := range f.Events {
		trig, _ := event.trigger()
		t.triggers = append(t.triggers, trig)
	}
	return t
}

// CheckFuncs names each [Func] that the plan would call and that has no Run. A
// [Machine] takes no step of such a run. Check the result of [Plan.DueFrom] to learn of it sooner.
func (p *Plan) CheckFuncs() error {
	var faults []error
	named := map[Ref]bool{}
	for _, t := range p.orZero().hooks {
		if t.lacksRun() && !named[t.ref] {
			named[t.ref], faults = true, append(faults, missingFunc(t.ref, p.operation))
		}
	}
	return errors.Join(faults...)
}

// checkFuncsFrom refuses a step toward a function that is missing. Such a step
// could only spoil the run for a driver that has it. A run may still be wound down.
func (p *Plan) checkFuncsFrom(state State) error {
	isCanceled := state.Outcome == "" && (state.Cursor.Request == cancelRequest || state.Cursor.Abort != "")
	goesOn := state.startsAnew(p) || state.CanSucceed()
	if isCanceled || !goesOn || !slices.ContainsFunc(p.hooks, (*task).lacksRun) {
		return nil
	}
	return p.DueFrom(state).CheckFuncs()
}

func (t *task) lacksRun() bool { return t.function != nil && t.function.Run == nil }

func missingFunc(ref Ref, op Operation) *Diagnosis {
	return &Diagnosis{
		Object: ref, Reason: ReasonFuncMissing,
		Message: fmt.Sprintf("the %s needs this Go function, and the caller does not supply it", op),
		Remedy:  "Use the program that has it, or skip the hook by name.",
	}
}
