package apply

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/refs"
)

// A workload's pods are rolled by raising a counter in its template. The counter
// is not derived from any value, so it reveals nothing of a Secret, and a
// workload has none until its first restart. The restart is decided before the
// run's first write and kept in the record, so that no crash or failure loses it.

var restartPath = []string{"spec", "template", "metadata", "annotations", object.RestartAnnotation}

// restart is one that is due.
type restart struct {
	// Count is the counter's new value.
	Count string `json:"count"`
	// Before maps each ConfigMap or Secret that changes to a keyed digest of the data that the pods were started with.
	Before map[string]string `json:"before"`
}

func restartCountOf(workload *unstructured.Unstructured) string {
	if workload == nil {
		return ""
	}
	return object.String(workload.Object, restartPath...)
}

// keepRestartCount gives a manifest the live counter. Dropping it would roll the pods too.
func (f *finding) keepRestartCount() {
	if count := restartCountOf(f.live); count != "" && object.RollsPods(f.obj) {
		f.manifest = f.with(count, restartPath...)
	}
}

// restartWith makes the finding's write roll the pods, unless r is nil or has been carried out.
// The successor of a re-created workload gets the counter too, or the restart would stay owed.
func (f *finding) restartWith(r *restart) {
	if r == nil || restartCountOf(f.live) == r.Count {
		return
	}
	f.manifest = f.with(r.Count, restartPath...)
	if f.live != nil {
		// No ignore rule may hide that the write is due.
		f.restart, f.edited = r, true
	}
}

// restartToRecord returns the finding's restart. For a workload that is re-created without one,
// it returns the present counter, since a StatefulSet that lost it would roll the pods that it adopts.
func (in *intent) restartToRecord(f *finding) *restart {
	if count := restartCountOf(f.live); f.restart == nil && count != "" && object.RollsPods(f.obj) && in.recreates(f) {
		return &restart{Count: count}
	}
	return f.restart
}

// withoutRestart returns m with the template's metadata as the host gave it.
func withoutRestart(m, given *manifest) *manifest {
	path := restartPath[:3]
	return m.with(object.Field(given.obj.Object, path...), path...)
}

func (r *restart) note() diff.Note {
	return diff.Note{Reason: diff.NoteRestart, Message: "restarts because " + strings.Join(slices.Sorted(maps.Keys(r.Before)), " and ") + " changed"}
}

// addRestarts gives a restart to each workload that reads data which the sync changes, and returns those workloads.
func addRestarts(in *intent, findings []*finding) (restarted []*finding) {
	var sources map[object.Key]*finding
	var listed map[object.Key]*entry
	for _, f := range findings {
		if f.live == nil || f.missing() || f.leftAlone || f.readErr != nil || !restartsOnChange(in.release, f.obj) {
			continue
		}
		if sources == nil {
			sources, listed = findingsByKey(findings), in.record.index()
		}
		count, _ := strconv.Atoi(restartCountOf(f.live))
		next := &restart{Count: strconv.Itoa(count + 1), Before: map[string]string{}}
		var owed map[string]string
		if e := listed[keyOf(f.ref)]; e != nil && e.Restart != nil && e.Restart.Count != restartCountOf(f.live) {
			owed = e.Restart.Before
		}
		running := refs.Configuration(f.live)
		for _, key := range refs.Configuration(f.obj) {
			source := sources[key]
			if source == nil || !slices.Contains(running, key) {
				continue
			}
			switch before, now := owed[key.String()], dataDigest(in.record, source.live); {
			case before != "" && before != now:
				// An earlier run wrote it, and did not get as far as the workload.
				next.Before[key.String()] = before
			case changesData(source):
				next.Before[key.String()] = now
			}
		}
		if len(next.Before) > 0 {
			f.restartWith(next)
			restarted = append(restarted, f)
		}
	}
	return restarted
}

// restartsOnChange leaves a custom resource out unless it asks, since its schema may have no room for the counter.
func restartsOnChange(release *Release, obj *unstructured.Unstructured) bool {
	byDefault := release.RestartOnChange && !object.IsCustomGroup(object.Group(obj.GetAPIVersion()))
	asks := object.Lists(obj, object.RestartOnChangeAnnotation, "true")
	return (asks || byDefault && !object.Lists(obj, object.RestartOnChangeAnnotation, "false")) && object.RollsPods(obj)
}

// changesData goes by the write itself, so a value that a rule keeps does not count.
func changesData(source *finding) bool {
	if source.inPlace() || source.leftAlone {
		return false
	}
	isData := func(change diff.Change) bool {
		field, _, _ := strings.Cut(strings.TrimPrefix(change.Path, "/"), "/")
		return field == "data" || field == "binaryData" || field == "stringData"
	}
	return source.missing() || source.effect.Err != nil || slices.ContainsFunc(source.effect.Changes, isData)
}

func dataDigest(r *record, live *unstructured.Unstructured) string {
	data := &unstructured.Unstructured{Object: map[string]any{}}
	if live != nil {
		data.Object = map[string]any{"data": live.Object["data"], "binaryData": live.Object["binaryData"]}
	}
	return object.Sum(16, r.Salt, object.Digest(data))
}
