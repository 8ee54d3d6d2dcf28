package diff

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/internal/jsonpointer"
	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/schema"
)

// mergeLocally is the second step.
func (j *job) mergeLocally(ctx context.Context) error {
	j.result.Step = StepMerge
	kind, err := j.validKind(ctx)
	if err != nil {
		return err
	}
	out, err := j.predict(kind)
	if err != nil {
		return err
	}
	if j.live == nil {
		j.reportWhole()
		return nil
	}
	if problems := j.olderVersionProblems(kind, out.after); len(problems) > 0 {
		return problems
	}
	if out.kind.Inferred {
		j.note(NoteNoSchema, "no usable schema for %s, so its defaults are unknown and may show as changes; give its CRD", j.gvk.GroupKind())
	}
	out.after = merge.WithPendingPorts(kind, out.before, out.after)
	counted, err := j.report(ctx, out)
	if err != nil {
		return err
	}
	if reason := out.needsReplacing(counted); reason != "" {
		j.result.Action = ActionReplace
		j.note(NoteImmutable, "%s", reason)
	}
	return nil
}

// needsReplacing names the immutable fields that edits change, or returns "".
func (out outcome) needsReplacing(edits []edit) string {
	if len(edits) == 0 {
		return ""
	}
	var changed *pathSet
	for _, e := range edits {
		changed = changed.with(e.path.pointer(false), "")
	}
	var fields []string
	for _, pointer := range merge.Immutable(out.kind, out.before, out.after) {
		below := changed
		for _, token := range jsonpointer.Split(pointer) {
			below = below.at(token)
		}
		if below != nil {
			fields = append(fields, strings.ReplaceAll(pointer[1:], "/", "."))
		}
	}
	if len(fields) == 0 {
		return ""
	}
	return strings.Join(fields, ", ") + " cannot be changed in place"
}

// olderVersionProblems finds the fields for which the server refuses any apply:
// it reads the object under each version that a manager is recorded under.
func (j *job) olderVersionProblems(kind *schema.Kind, merged map[string]any) schema.Problems {
	for _, entry := range j.entries {
		if !kind.SameInAllVersions || entry.APIVersion == j.ref.APIVersion {
			continue
		}
		older := j.crds.find(kschema.FromAPIVersionAndKind(entry.APIVersion, j.ref.Kind), j.schemas)
		if older == nil {
			continue
		}
		problems := slices.DeleteFunc(older.Type.Validate(merged), func(p schema.Problem) bool { return !isUnknownField(p) })
		for i := range problems {
			problems[i].Message += fmt.Sprintf(" of %s, under which manager %q is still recorded in managedFields", entry.APIVersion, entry.Manager)
		}
		if len(problems) > 0 {
			return problems
		}
	}
	return nil
}

// predict merges the manifest into live.
func (j *job) predict(kind *schema.Kind) (outcome, error) {
	prediction, err := merge.Predict(kind, j.liveContent, j.manifest, j.entries, j.opts.FieldManager)
	if refused := (schema.Problems{}); err != nil && !errors.As(err, &refused) {
		// Live is older or newer than the schema. Every object fits the blank one.
		kind = schema.Infer(j.gvk)
		prediction, err = merge.Predict(kind, j.liveContent, j.manifest, j.entries, j.opts.FieldManager)
	}
	if err != nil {
		return outcome{}, err
	}
	return outcome{kind: kind, before: j.shown(kind, j.liveContent), after: j.visible(prediction.Object, kind.HasStatus), owned: prediction.Owned}, nil
}

// shown returns what a diff shows of an object from the server. Both sides take
// the same stored form, so that what differs between releases cancels out.
func (q *question) shown(kind *schema.Kind, content map[string]any) map[string]any {
	if content == nil {
		return nil
	}
	return q.visible(kind.Type.StoredObject(merge.Content(content)), kind.HasStatus)
}

// validKind returns the best schema to be had, once the manifest is seen to fit it.
func (j *job) validKind(ctx context.Context) (*schema.Kind, error) {
	kind, problems, err := j.findKind(ctx)
	if err == nil && len(problems) > 0 {
		err = problems
	}
	return kind, err
}

func (j *job) findKind(ctx context.Context) (*schema.Kind, schema.Problems, error) {
	if kind := schema.Builtin(j.gvk); kind != nil {
		problems, err := j.builtinProblems(ctx, kind)
		return kind, problems, err
	}
	if kind := j.crds.find(j.gvk, j.schemas); kind != nil {
		return kind, kind.Type.Validate(j.manifest), nil
	}
	kind, err := j.schemas.fromCluster(ctx, j.gvk, j.outdates)
	if err != nil {
		return nil, nil, err
	}
	if kind != nil {
		return kind, kind.Type.Validate(j.manifest), nil
	}
	// A guessed schema is sure only of the metadata and the keys of lists.
	kind = schema.Infer(j.gvk, j.liveContent)
	return kind, slices.DeleteFunc(kind.Type.Validate(j.manifest), func(p schema.Problem) bool {
		return p.Fault != schema.DuplicateKey && !strings.HasPrefix(p.Pointer, "/metadata")
	}), nil
}

// outdates says whether a schema from the cluster may have changed since.
func (j *job) outdates(kind *schema.Kind) staleness {
	switch {
	case len(kind.Type.Validate(j.manifest)) > 0:
		return checkNow
	case slices.ContainsFunc(kind.Type.Validate(merge.Content(j.liveContent)), isUnknownField):
		return checkSoon
	}
	return current
}

func isUnknownField(p schema.Problem) bool { return p.Fault == schema.UnknownField }

// builtinProblems excuses the fields of a cluster newer than the embedded schema:
// those that its own schema declares, or that live has.
func (j *job) builtinProblems(ctx context.Context, kind *schema.Kind) (schema.Problems, error) {
	problems := slices.DeleteFunc(kind.Type.Validate(j.manifest), func(p schema.Problem) bool {
		_, inLive := jsonpointer.Get(j.liveContent, jsonpointer.Split(p.Pointer)...)
		return isUnknownField(p) && inLive
	})
	if !slices.ContainsFunc(problems, isUnknownField) {
		return problems, nil
	}
	served, err := j.schemas.fromCluster(ctx, j.gvk, func(served *schema.Kind) staleness {
		if slices.ContainsFunc(served.Type.Validate(j.manifest), isUnknownField) {
			return checkSoon
		}
		return current
	})
	if served == nil {
		return problems, err
	}
	return slices.Concat(slices.DeleteFunc(problems, isUnknownField),
		slices.DeleteFunc(served.Type.Validate(j.manifest), func(p schema.Problem) bool { return !isUnknownField(p) })), nil
}
