package hooks

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/keelson-sdk/keelson/internal/safetext"
)

const noPlan = "No plan"

// String returns the plan as numbered steps, for a person to read.
func (p *Plan) String() string {
	if p.Operation() == "" {
		return noPlan + "\n"
	}
	var out strings.Builder
	fmt.Fprintf(&out, "Plan for %s\n", p.operation)
	stages := p.Stages()
	if len(stages) == 0 {
		out.WriteString("  nothing to do\n")
	}
	notes := p.dependencyNotes()
	for i, st := range stages {
		fmt.Fprintf(&out, "%2d. %s\n", i+1, st.title())
		for _, line := range st.lines(notes) {
			fmt.Fprintf(&out, "      %s\n", line)
		}
	}
	for _, skipped := range p.skipped {
		fmt.Fprintf(&out, "Skipped: %s\n", skipped)
	}
	for _, warning := range p.warnings {
		fmt.Fprintf(&out, "Warning: %s\n", warning)
	}
	return out.String()
}

// Mermaid returns the plan as a Mermaid flowchart with one node for each stage,
// and beside them a graph of the dependencies.
func (p *Plan) Mermaid() string {
	// Mermaid refuses a large diagram, and nobody would read one.
	const mostLines = 12
	var out strings.Builder
	fmt.Fprintf(&out, "flowchart TD\n  s0([%s])\n", cmp.Or(p.Operation(), noPlan))
	failing := false
	for i, st := range p.Stages() {
		lines := st.lines(nil)
		if len(lines) > mostLines {
			lines = append(lines[:mostLines-1], fmt.Sprintf("and %d more", len(lines)-mostLines+1))
		}
		label := "<b>" + mermaidText(st.title()) + "</b>"
		for _, line := range lines {
			label += "<br/>" + mermaidText(line)
		}
		link := fmt.Sprintf("s%d -->", i)
		if st.Phase == PhaseFailure && !failing {
			link, failing = "s0 -. on failure .->", true
		}
		fmt.Fprintf(&out, "  %s s%d[\"%s\"]\n", link, i+1, label)
	}
	writeDependencyGraph(&out, p.Dependencies())
	return out.String()
}

// writeDependencyGraph draws an arrow from each object to those that depend on it.
func writeDependencyGraph(out *strings.Builder, dependencies []Dependency) {
	// Mermaid refuses a diagram with more than 500 arrows.
	const mostArrows = 200
	if len(dependencies) == 0 {
		return
	}
	out.WriteString("  subgraph dependencies\n")
	ids := map[Ref]int{}
	node := func(ref Ref, suffix string) string {
		if id, drawn := ids[ref]; drawn {
			return fmt.Sprintf("d%d", id)
		}
		ids[ref] = len(ids)
		return fmt.Sprintf("d%d[\"%s\"]", ids[ref], mermaidText(ref.String()+suffix))
	}
	for _, d := range dependencies[:min(len(dependencies), mostArrows)] {
		arrow, suffix := "-->", ""
		if d.Inferred {
			arrow = "-.->"
		} else if d.Outside {
			suffix = ", outside the plan"
		}
		fmt.Fprintf(out, "    %s %s %s\n", node(d.On, suffix), arrow, node(d.Object, ""))
	}
	if len(dependencies) > mostArrows {
		fmt.Fprintf(out, "    more[\"and %d more\"]\n", len(dependencies)-mostArrows)
	}
	out.WriteString("  end\n")
}

// dependencyNotes names, for each object, what it depends on.
func (p *Plan) dependencyNotes() map[Ref][]string {
	notes, seen := map[Ref][]string{}, map[Dependency]bool{}
	for _, d := range p.dependencies {
		note := d.On.String()
		if d.Outside {
			note += " (outside the plan)"
		} else if d.Inferred {
			note += " (which it uses)"
		}
		// A hook of two phases has its dependencies twice.
		if !seen[d] {
			notes[d.Object], seen[d] = append(notes[d.Object], note), true
		}
	}
	return notes
}

// mermaidText writes everything that could be markup as an entity code.
func mermaidText(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" -./,", r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}

func (s Stage) title() string {
	switch s.Action {
	case ActionWriteHooks:
		return fmt.Sprintf("%s, weight %d: write hooks", s.Phase, s.Wave)
	case ActionRunHooks:
		return fmt.Sprintf("%s, weight %d: run hooks and wait for them", s.Phase, s.Wave)
	case ActionApply:
		return fmt.Sprintf("%s, wave %d: apply", s.Phase, s.Wave)
	case ActionAwait:
		return fmt.Sprintf("%s, wave %d: wait for health", s.Phase, s.Wave)
	case ActionPrune:
		return fmt.Sprintf("%s, wave %d: delete, unless kept or protected", s.Phase, s.Wave)
	}
	return fmt.Sprintf("%s: delete finished hooks", s.Phase)
}

func (s Stage) lines(dependencies map[Ref][]string) []string {
	if s.Action == ActionAwait && len(s.Tasks) > 3 {
		return []string{fmt.Sprintf("all %d objects", len(s.Tasks))}
	}
	lines := make([]string, len(s.Tasks))
	for i, t := range s.Tasks {
		lines[i] = t.Object.String()
		if t.GenerateName {
			lines[i] += "*"
		}
		switch {
		case t.Protected && (s.Action == ActionWriteHooks || s.Action == ActionPrune):
			lines[i] += " (protected from deletion)"
		case s.Action == ActionWriteHooks || s.Action == ActionRunHooks:
			lines[i] += t.Hook.describe()
		}
		if targets := strings.Join(dependencies[t.Object], ", "); targets != "" && s.Action.writes() {
			lines[i] += ", after " + targets
		} else if targets != "" && s.Action == ActionPrune {
			lines[i] += ", before " + targets
		}
		if t.Why != "" {
			lines[i] += ", first because " + safetext.Line(t.Why)
		}
	}
	return lines
}

func (h *Hook) describe() string {
	if h.Timeout.Duration == NoTimeout {
		return " (no deadline)"
	}
	var when []string
	if h.DeleteBeforeCreation {
		when = append(when, "before creation")
	}
	if h.DeleteOnSuccess {
		when = append(when, "on success")
	}
	if h.DeleteOnFailure {
		when = append(when, "on failure")
	}
	if len(when) == 0 {
		return ""
	}
	return " (deleted " + strings.Join(when, ", ") + ")"
}
