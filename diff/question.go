package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/internal/merge"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/redact"
	"github.com/keelson-sdk/keelson/internal/reveal"
	"github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// question is a manifest and its live object as the caller gave them, checked to be
// the same object. Nothing has been copied or converted yet.
type question struct {
	*Differ
	desired, live *unstructured.Unstructured
	ref           Ref
	gvk           kschema.GroupVersionKind
}

func refOf(obj *unstructured.Unstructured) (ref Ref) {
	ref.APIVersion, ref.Kind, ref.Namespace, ref.Name = object.Identity(obj)
	return ref
}

func generateNameOf(obj *unstructured.Unstructured) string {
	return object.String(obj.Object, "metadata", "generateName")
}

func (d *Differ) ask(ctx context.Context, pair Pair) (*question, error) {
	q := &question{Differ: d, desired: pair.Desired, live: pair.Live, ref: refOf(cmp.Or(pair.Desired, pair.Live))}
	if err := cmp.Or(pair.Err, d.invalid, ctx.Err()); err != nil {
		return q, err
	}
	gv, err := kschema.ParseGroupVersion(q.ref.APIVersion)
	q.gvk = gv.WithKind(q.ref.Kind)
	switch {
	case q.desired == nil && q.live == nil:
		return q, errors.New("both objects are nil")
	case err != nil || gv.Version == "" || q.ref.Kind == "":
		return q, errors.New("the object needs a valid apiVersion and kind")
	case q.ref.Name == "" && generateNameOf(cmp.Or(q.desired, q.live)) == "":
		return q, errors.New("the object has no name")
	case q.desired == nil || q.live == nil:
		return q, nil
	}
	// A manifest may leave its namespace to the client, or name one that its kind cannot have.
	other := refOf(q.live)
	if object.Group(other.APIVersion) != gv.Group || other.Kind != q.ref.Kind || other.Name != q.ref.Name ||
		other.Namespace != q.ref.Namespace && other.Namespace != "" && q.ref.Namespace != "" {
		return q, fmt.Errorf("cannot be compared with another object, %s of %q", other, other.APIVersion)
	}
	q.ref.Namespace = other.Namespace
	return q, nil
}

func (q *question) failed(err error) Result {
	var refused schema.Problems
	if errors.As(err, &refused) {
		err = q.schemaError(refused)
	} else if q.invalid == nil || !errors.Is(err, q.invalid) {
		err = q.confidential().Error(err)
	}
	if q.ref != (Ref{}) {
		err = fmt.Errorf("%s: %w", q.ref, err)
	}
	return Result{Ref: q.ref, Action: ActionUnknown, Err: err}
}

func (q *question) schemaError(refused schema.Problems) *SchemaError {
	problems := make([]Problem, len(refused))
	var hidden redact.Values
	if len(q.opts.Mask) > 0 {
		hidden = q.confidential()
	}
	for i, problem := range refused {
		problems[i] = Problem{Path: problem.Pointer, Field: hidden.Text(problem.Field), Message: hidden.Text(problem.Message)}
	}
	return &SchemaError{Problems: problems}
}

func (q *question) takeOver() merge.TakeOver {
	return merge.TakeOver{Manager: q.opts.FieldManager, Adopt: q.opts.Adopt}
}

func (q *question) ignoresStatus() bool {
	return q.opts.Ignore == nil || q.opts.Ignore.IgnoresStatus(cmp.Or(q.desired, q.live))
}

// checkSecretKeys refuses a Secret with an invalid key, and does not say which.
func (q *question) checkSecretKeys() error {
	for _, obj := range []*unstructured.Unstructured{q.desired, q.live} {
		if field := redact.FieldWithInvalidKey(obj); field != "" {
			return schema.Problems{{Pointer: "/" + field, Field: field, Message: redact.InvalidKeyMessage}}
		}
	}
	return nil
}

// protectedFields finds the fields that a take-over spares. It is nil if there are no rules.
func (q *question) protectedFields(ctx context.Context) merge.VisitIgnored {
	var rules reveal.Rules = q.opts.Ignore
	if revealing, ok := rules.(reveal.All); ok {
		rules = revealing.Rules
	}
	if rules == nil {
		return nil
	}
	return func(obj, other *unstructured.Unstructured, visit func(pointer, rule string) bool) error {
		return rules.VisitIgnored(ctx, obj, other, visit)
	}
}

// ignoredIn returns the fields of content that the rules cover. other is the other side of the comparison.
func (q *question) ignoredIn(ctx context.Context, content, other map[string]any) (*pathSet, error) {
	if q.opts.Ignore == nil || content == nil {
		return nil, nil
	}
	var ignored *pathSet
	err := q.opts.Ignore.VisitIgnored(ctx, wrap(content), wrap(other), func(pointer, rule string) bool {
		ignored = ignored.with(pointer, rule)
		return true
	})
	return ignored, err
}

// canonical returns content with equivalent values spelled one way, and whether that changed it.
func (q *question) canonical(content map[string]any) (_ map[string]any, respelled bool, err error) {
	given := wrap(content)
	obj, err := q.opts.Ignore.Canonical(given)
	if err != nil || obj == nil || obj == given {
		return content, false, err
	}
	content, _, err = tree.Plain(obj.Object)
	return content, true, err
}
