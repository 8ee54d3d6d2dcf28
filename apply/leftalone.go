package apply

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/ownership"
)

// leaveAlone is classify for an object that the annotation by keeps from being written.
func (in *intent) leaveAlone(m *manifest, live *unstructured.Unstructured, listed *entry, by string) finding {
	f := leftAsItIs(m, live, "a sync leaves it as it is, because of "+by)
	if live != nil {
		rules := in.release.rules()
		f.foreign, f.unmarked = rules.IsForeign(live, listingOf(listed)), !f.isPaused() && rules.ShouldMark(live)
	}
	return f
}

// leftAsItIs returns the finding of an object that a sync does not write. why is the note that its diff gets.
func leftAsItIs(m *manifest, live *unstructured.Unstructured, why string) finding {
	notes := []diff.Note{{Reason: diff.NoteLeftAlone, Message: why}}
	return finding{manifest: m, live: live, leftAlone: true, drift: diff.Result{Ref: diff.Ref(m.ref), Action: diff.ActionNone, Notes: notes}}
}

func (f *finding) isPaused() bool { return f.leftAlone && object.PausedBy(f.obj, f.live) != "" }

// pauseWarnings are for a sync that has nothing to do. In a run, the machine gives them.
func pauseWarnings(findings []*finding) (warnings []hooks.Diagnosis) {
	for _, f := range findings {
		if f.isPaused() {
			warnings = append(warnings, *objected(f.ref, ownership.ObjectionToReconciling(f.obj, f.live)))
		}
	}
	return warnings
}
