package redact_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/keelson-sdk/keelson/internal/redact"
)

func values() redact.Values {
	return redact.From(nil,
		&unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "data": map[string]any{"a": "public"}}},
		&unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "v1", "kind": "Secret",
			"data":       map[string]any{"password": "aHVudGVyMjI="},
			"stringData": map[string]any{"key": "first line\nsecond \"line\"", "pin": int64(4711), "short": "ab", "empty": "", "braces": map[string]any{"swordfish": nil}},
		}})
}

func TestEveryFormOfAValueIsMasked(t *testing.T) {
	for text, want := range map[string]string{
		"login hunter22, or aHVudGVyMjI=":      "login ***, or ***",
		`got "first line\nsecond \"line\""`:    `got "***"`,
		"the log ends: second \"line\"":        "the log ends: ***",
		`braces: {"swordfish":nil}`:            `braces: {"***":nil}`,
		"Value:4711}":                          "Value:***}",
		"ab is about a cab, and 47110 public.": "*** is about a cab, and 47110 public.",
	} {
		if got := values().Text(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestMaskedErrorKeepsItsTypeAndNotTheValue(t *testing.T) {
	refusal := apierrors.NewInvalid(schema.GroupKind{Kind: "Secret"}, "login", field.ErrorList{field.Invalid(field.NewPath("data"), "hunter22", "weak")})
	masked := values().Error(fmt.Errorf("applying: %w", refusal))
	var status *apierrors.StatusError
	if !apierrors.IsInvalid(masked) || !errors.As(masked, &status) || strings.Contains(fmt.Sprint(status.ErrStatus.Message, *status.ErrStatus.Details), "hunter22") {
		t.Errorf("the masked error is %#v", masked)
	}
	if harmless := errors.New("no value here"); !errors.Is(values().Error(harmless), harmless) {
		t.Error("an error with nothing to mask was replaced")
	}
}
