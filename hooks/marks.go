package hooks

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
)

// runMark says where in the history of one State an object was last written.
type runMark struct {
	series     string
	run, stage int
}

func (m runMark) String() string { return fmt.Sprintf("%s.%d.%d", m.series, m.run, m.stage) }

func markOf(obj *unstructured.Unstructured) runMark {
	series, rest, _ := strings.Cut(object.Annotation(obj, object.RunAnnotation), ".")
	runText, stageText, _ := strings.Cut(rest, ".")
	run, runErr := strconv.Atoi(runText)
	stage, stageErr := strconv.Atoi(stageText)
	if runErr != nil || stageErr != nil {
		return runMark{}
	}
	return runMark{series, run, stage}
}

func (s *step) markFor(stage int) runMark { return runMark{s.state.Cursor.Series, s.state.Run, stage} }

// writtenAt is positive if live was written after the given stage of this run,
// zero if by it, and negative if before it or by someone else.
func (s *step) writtenAt(live *unstructured.Unstructured, stage int) int {
	mark := markOf(live)
	if mark.series != s.state.Cursor.Series {
		return -1
	}
	return cmp.Or(cmp.Compare(mark.run, s.state.Run), cmp.Compare(mark.stage, stage))
}

func (s *step) writtenByLaterRun(live *unstructured.Unstructured) bool {
	mark := markOf(live)
	return mark.series == s.state.Cursor.Series && mark.run > s.state.Run
}

func overtaken(ref Ref, live *unstructured.Unstructured) result {
	r := failure(Diagnosis{
		Object: ref, Reason: ReasonSuperseded,
		Message: "a driver with a newer state has written it",
		Remedy:  "Load the saved state again. If this is the saved state, retry.",
	})
	r.laterRun = markOf(live).run
	return r
}

func (m Machine) owns(live *unstructured.Unstructured) bool {
	return object.Annotation(live, object.OwnerAnnotation) == m.Owner.String()
}

// rival returns the other owner whose mark is on live, unless adoption is allowed.
func (m Machine) rival(live *unstructured.Unstructured) string {
	if m.Policy.Adopt || m.owns(live) {
		return ""
	}
	return object.Annotation(live, object.OwnerAnnotation)
}

func ownedByRival(ref Ref, rival string) result {
	return failure(Diagnosis{Object: ref, Reason: ReasonNotOwned, Message: "it exists and belongs to release " + rival, Remedy: "Rename it, or ask for adoption."})
}

// marked returns obj as it is sent: with its final name and our marks, and
// without what only the server may set.
func (s *step) marked(obj *unstructured.Unstructured, ref Ref, stage int) *unstructured.Unstructured {
	metadata := map[string]any{}
	maps.Copy(metadata, object.Map(obj.Object, "metadata"))
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "managedFields", "selfLink"} {
		delete(metadata, field)
	}
	metadata["name"] = ref.Name
	metadata["labels"] = withMarks(metadata["labels"], map[string]any{object.ReleaseLabel: s.Owner.Name})
	metadata["annotations"] = withMarks(metadata["annotations"], map[string]any{
		object.OwnerAnnotation: s.Owner.String(),
		object.RunAnnotation:   s.markFor(stage).String(),
	})
	return object.With(obj, metadata, "metadata")
}

func withMarks(existing any, marks map[string]any) any {
	fields, isMap := existing.(map[string]any)
	if existing != nil && !isMap {
		return existing // for the server to refuse
	}
	for key, value := range fields {
		if _, ours := marks[key]; !ours {
			marks[key] = value
		}
	}
	return marks
}

// guarded makes an apply of obj fail unless the object is still as it was read.
func guarded(obj, live *unstructured.Unstructured) *unstructured.Unstructured {
	if live == nil {
		// The server ignores the version when it creates, and no stored object has this one.
		return object.With(obj, "1", "metadata", "resourceVersion")
	}
	obj = object.With(obj, string(live.GetUID()), "metadata", "uid")
	obj.SetResourceVersion(live.GetResourceVersion())
	return obj
}
