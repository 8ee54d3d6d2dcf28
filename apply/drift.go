package apply

import (
	"fmt"
	"strings"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/safetext"
)

// driftEvents tells of each object that someone else has changed or deleted since it
// was given the manifest that it still has. It names fields and managers, and no value. started is the event that begins the run.
func driftEvents(in *intent, findings []*finding, started hooks.Event) (events []hooks.Event) {
	listed := in.record.index()
	for _, f := range findings {
		e := listed[keyOf(f.ref)]
		if f.inPlace() || f.leftAlone || e == nil || e.UID == "" || e.Result == Pending || e.Removed || e.Digest != in.record.sealed(f.manifest) {
			continue
		}
		if message := describeDrift(f); message != "" {
			events = append(events, hooks.Event{
				Type: hooks.EventDrifted, Time: started.Time, Run: started.Run, Operation: started.Operation,
				Object: f.ref, Diagnosis: &hooks.Diagnosis{Object: f.ref, Reason: hooks.ReasonDrifted, Message: safetext.Line(message)},
			})
		}
	}
	return events
}

func describeDrift(f *finding) string {
	if f.missing() {
		return "it was deleted"
	}
	const mostNamed = 10
	var fields []string
	for _, change := range f.drift.Changes {
		switch {
		case f.restart != nil && strings.HasPrefix(change.Path, "/spec/template/metadata/annotations"):
			// That is the restart's own counter.
		case change.Manager != "":
			fields = append(fields, fmt.Sprintf("%s (set by %s)", change.Field, change.Manager))
		default:
			fields = append(fields, change.Field)
		}
	}
	if len(fields) == 0 {
		return ""
	}
	return "it differs from its manifest in " + firstOf(fields, mostNamed)
}
