// Package merge computes what the API server stores for a write, and who then
// owns which field. It is built on structured-merge-diff, and keeps that
// library's types to itself.
//
// Content passed in is never modified. It must be plain (see tree.Plain), except
// for [Apply] and [Update], whose results also share nothing with it.
package merge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	smd "sigs.k8s.io/structured-merge-diff/v4/merge"
	"sigs.k8s.io/structured-merge-diff/v4/typed"
	"sigs.k8s.io/structured-merge-diff/v4/value"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// Write says who writes, and how.
type Write struct {
	Manager string
	// Force takes over conflicting fields in an apply.
	Force bool
	// Subresource is empty, "status" or "scale".
	Subresource string
	// Time goes into the manager's entry, unless it is zero.
	Time time.Time
}

// Conflict is a field that an apply would change and another manager owns.
type Conflict struct {
	Manager, Operation, APIVersion, Subresource string
	// Field is in the server's spelling: .spec.containers[name="web"].image.
	Field string
}

// Conflicts is the error of an apply that is not forced.
type Conflicts []Conflict

func (c Conflicts) Error() string {
	parts := make([]string, len(c))
	for i, conflict := range c {
		parts[i] = fmt.Sprintf("conflict with %q: %s", conflict.Manager, conflict.Field)
	}
	return strings.Join(parts, "; ")
}

// Apply returns the object that a server-side apply of manifest stores, with its
// managedFields. live is nil if there is none. The rest of the server's metadata
// is that of live. The error is schema.Problems or [Conflicts] for a refusal.
func Apply(kind *schema.Kind, live, manifest map[string]any, write Write) (map[string]any, error) {
	live, manifest, err := plainBoth(live, manifest)
	if err != nil {
		return nil, err
	}
	if problems := kind.Type.Validate(manifest); len(problems) > 0 {
		return nil, problems
	}
	entries := Entries(live)
	if live != nil && len(entries) == 0 {
		// The server gives an untracked object's fields to a made-up manager.
		if entries, err = trackUpdate(kind, nil, live, nil, Write{Manager: "before-first-apply", Time: write.Time}); err != nil {
			return nil, err
		}
	}
	r := newRun(kind, entries, write, OperationApply)
	merged, owners, err := r.apply(live, manifest)
	if err != nil {
		return nil, err
	}
	if problems := kind.Type.Nulls(merged); len(problems) > 0 {
		return nil, problems
	}
	stored := Store(kind, live, merged, write.Subresource)
	changed := !tree.Equal(Content(live), Content(stored))
	return withEntries(stored, r.entriesOf(owners, changed)), nil
}

// Update is [Apply] for a create, a replace or a patch, whose outcome before
// defaults is updated. As on a server, managedFields in updated replace those
// of live, and a manager with no name is recorded as "unknown".
func Update(kind *schema.Kind, live, updated map[string]any, write Write) (map[string]any, error) {
	write.Manager = cmp.Or(write.Manager, "unknown")
	live, updated, err := plainBoth(live, updated)
	if err != nil {
		return nil, err
	}
	// Only an apply is refused for unknown fields and repeated keys.
	if problems := slices.DeleteFunc(kind.Type.Validate(updated), func(p schema.Problem) bool {
		return p.Fault != schema.WrongType
	}); len(problems) > 0 {
		return nil, problems
	}
	entries := Entries(updated)
	if tree.Empty(object.Field(updated, "metadata", "managedFields")) || write.Subresource != "" {
		entries = Entries(live)
	}
	stored := Store(kind, live, updated, write.Subresource)
	if live == nil || len(entries) > 0 {
		if entries, err = trackUpdate(kind, live, stored, entries, write); err != nil {
			return nil, err
		}
	}
	return withEntries(stored, entries), nil
}

func trackUpdate(kind *schema.Kind, live, stored map[string]any, entries []Entry, write Write) ([]Entry, error) {
	r := newRun(kind, entries, write, OperationUpdate)
	_, owners, err := r.updater.Update(r.typed(live), r.typed(stored), anyVersion, r.owners(), r.self)
	if err != nil {
		return nil, errUnmergeable
	}
	return r.entriesOf(owners, !tree.Equal(Content(live), Content(stored))), nil
}

func plainBoth(live, written map[string]any) (_, _ map[string]any, err error) {
	if live, _, err = tree.Plain(live); err != nil {
		return nil, nil, err
	}
	written, _, err = tree.Plain(written)
	return live, written, err
}

func withEntries(content map[string]any, entries []Entry) map[string]any {
	return tree.CopyMap(tree.With(content, Encode(entries), "metadata", "managedFields"))
}

// Content returns an object without its managedFields.
func Content(content map[string]any) map[string]any {
	return tree.With(content, nil, "metadata", "managedFields")
}

// errUnmergeable replaces the library's errors, which quote values.
var errUnmergeable = errors.New("the live object does not fit the schema of its kind")

// anyVersion is the one version that the library sees. Entries of other
// versions are translated beforehand, as far as that is possible without a server.
const anyVersion = "any"

type sameVersion struct{}

func (sameVersion) Convert(value *typed.TypedValue, _ fieldpath.APIVersion) (*typed.TypedValue, error) {
	return value, nil
}

func (sameVersion) IsMissingVersionError(error) bool { return false }

// run is one use of the merge library.
type run struct {
	kind    *schema.Kind
	write   Write
	updater *smd.Updater
	// entries are by the names that the library knows them by, and self is the writer's.
	entries map[string]Entry
	self    string
}

func newRun(kind *schema.Kind, entries []Entry, write Write, operation string) *run {
	writer := Entry{Manager: write.Manager, Operation: operation, APIVersion: kind.GroupVersion().String(), Subresource: write.Subresource}
	r := &run{
		kind: kind, write: write, self: writer.identity(), entries: map[string]Entry{writer.identity(): writer},
		updater: (&smd.UpdaterBuilder{Converter: sameVersion{}, ReturnInputOnNoop: true}).BuildUpdater(),
	}
	for _, entry := range entries {
		r.entries[entry.identity()] = entry
	}
	return r
}

// identity tells entries apart: a manager has one for its applies, and one for
// its updates through each version.
func (e Entry) identity() string {
	if e.Operation == OperationApply {
		e.APIVersion = ""
	}
	return strings.Join([]string{e.Operation, e.Manager, e.APIVersion, e.Subresource}, "\x00")
}

func (r *run) typed(content map[string]any) *typed.TypedValue {
	if content == nil {
		content = map[string]any{}
	}
	types, root := r.kind.MergeSchema()
	//nolint:staticcheck // Manifests are validated beforehand, and a live object must merge even if it is invalid.
	return typed.AsTypedUnvalidated(value.NewValueInterface(Content(content)), types, root)
}

func (r *run) owners() fieldpath.ManagedFields {
	owners := fieldpath.ManagedFields{}
	for identity, entry := range r.entries {
		fields := Translate(entry.Fields, entry.APIVersion, r.kind.GroupVersion().String())
		owners[identity] = fieldpath.NewVersionedSet(toSet(r.kind.Type, fields), anyVersion, entry.Operation == OperationApply)
	}
	return owners
}

func (r *run) apply(live, manifest map[string]any) (map[string]any, fieldpath.ManagedFields, error) {
	result, owners, err := r.updater.Apply(r.typed(live), r.typed(manifest), anyVersion, r.owners(), r.self, true)
	if err != nil {
		return nil, nil, errUnmergeable
	}
	merged, _ := result.AsValue().Unstructured().(map[string]any)
	if !r.write.Force {
		if conflicts := r.conflicts(live, manifest); len(conflicts) > 0 {
			return nil, nil, conflicts
		}
	}
	return merged, owners, nil
}

func (r *run) conflicts(live, manifest map[string]any) Conflicts {
	_, _, err := r.updater.Apply(r.typed(live), r.typed(manifest), anyVersion, r.owners(), r.self, false)
	var found smd.Conflicts
	errors.As(err, &found)
	var conflicts Conflicts
	for _, conflict := range found {
		if r.kind.HasStatus && strings.HasPrefix(conflict.Path.String()+".", ".status.") != (r.write.Subresource == "status") {
			continue
		}
		owner := r.entries[conflict.Manager]
		conflicts = append(conflicts, Conflict{owner.Manager, owner.Operation, owner.APIVersion, owner.Subresource, conflict.Path.String()})
	}
	slices.SortFunc(conflicts, func(a, b Conflict) int {
		return cmp.Or(cmp.Compare(a.Manager, b.Manager), cmp.Compare(a.Field, b.Field))
	})
	return conflicts
}

// entriesOf returns managedFields after the write, in the server's order.
func (r *run) entriesOf(owners fieldpath.ManagedFields, changed bool) []Entry {
	var entries []Entry
	version := r.kind.GroupVersion().String()
	for identity, owned := range owners {
		entry := r.entries[identity]
		fields := fromSet(owned.Set())
		if identity == r.self {
			fields, entry.APIVersion = ownable(r.kind, fields, entry.Subresource), version
			if (changed || !tree.Equal(fields, entry.Fields)) && !r.write.Time.IsZero() {
				entry.Time = r.write.Time.UTC().Format(time.RFC3339)
			}
		}
		if entry.Fields = Translate(fields, version, entry.APIVersion); len(fields) > 0 {
			entries = append(entries, entry)
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Operation, b.Operation), cmp.Compare(a.Time, b.Time), cmp.Compare(a.identity(), b.identity()))
	})
	return entries
}
