package hooks

import (
	"encoding/json"
	"fmt"
)

type planJSON struct {
	Operation    Operation    `json:"operation"`
	Revision     string       `json:"revision"`
	Stages       []Stage      `json:"stages"`
	Dependencies []Dependency `json:"dependencies,omitempty"`
	Skipped      []Diagnosis  `json:"skipped,omitempty"`
	Warnings     []Diagnosis  `json:"warnings,omitempty"`
}

// MarshalJSON returns the operation, revision, stages, dependencies, skipped objects and warnings.
func (p *Plan) MarshalJSON() ([]byte, error) {
	if p == nil {
		return []byte("null"), nil
	}
	return json.Marshal(planJSON{p.operation, p.revision, p.Stages(), p.dependencies, p.skipped, p.warnings})
}

// UnmarshalJSON reads what MarshalJSON wrote. The plan can then be inspected and
// printed. It holds no manifests, so a [Machine] refuses to run it.
func (p *Plan) UnmarshalJSON(data []byte) error {
	var read planJSON
	if err := json.Unmarshal(data, &read); err != nil {
		return err
	}
	if !read.Operation.valid() {
		return fmt.Errorf("the plan has the unknown operation %q", read.Operation)
	}
	*p = Plan{operation: read.Operation, revision: read.Revision, dependencies: read.Dependencies, skipped: read.Skipped, warnings: read.Warnings}
	for _, shown := range read.Stages {
		st := &stage{phase: shown.Phase, action: shown.Action, wave: shown.Wave}
		for _, t := range shown.Tasks {
			if t.Hook == nil && (st.action == ActionWriteHooks || st.action == ActionRunHooks) {
				return fmt.Errorf("the plan runs %s as a hook, and does not describe it as one", t.Object)
			}
			restored := &task{role: role{hook: t.Hook}, ref: t.Object, protected: t.Protected, why: t.Why}
			if t.GenerateName {
				restored.id = "1"
			}
			st.tasks = append(st.tasks, restored)
		}
		p.stages = append(p.stages, st)
	}
	return nil
}
