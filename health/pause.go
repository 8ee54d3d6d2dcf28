package health

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
)

// AsksForPause reports whether a manifest itself asks for its object to be
// paused, suspended or stopped. No wait will end such a pause, unlike one that
// a controller or another person has set. Any status in manifest is passed over.
//
// It knows the fields that convention reads, such as spec.suspend, and any
// annotation that is named for a pause. It also asks the rules: a manifest
// asks for a pause if, with no status, its rule finds it Suspended or gives
// [ReasonSuspending].
func (c *Checker) AsksForPause(manifest *unstructured.Unstructured) bool {
	if manifest == nil {
		return false
	}
	bare, err := object.Plain(object.With(manifest, nil, "status"))
	if err != nil {
		return false
	}
	if pausingField(bare.Object) != "" || hasPausingAnnotation(bare.Object) {
		return true
	}
	if c == nil {
		return false
	}
	verdict := c.byRule(bare.GroupVersionKind().GroupKind(), bare)
	return verdict.Status == Suspended || verdict.Reason == ReasonSuspending
}

// pausingField returns the path of a field that pauses obj by convention, if one is set.
func pausingField(obj content) string {
	for _, path := range [...]string{
		"spec.suspend", "spec.suspended", "spec.paused", "spec.pause",
		"spec.updateStrategy.paused", "spec.updateStrategy.rollingUpdate.paused",
	} {
		if object.Bool(obj, strings.Split(path, ".")...) {
			return path
		}
	}
	return ""
}

// hasPausingAnnotation goes by the name, since each operator has an annotation of its own.
func hasPausingAnnotation(obj content) bool {
	annotations := object.Map(obj, "metadata", "annotations")
	for key, annotation := range annotations {
		name := strings.ToLower(key[strings.LastIndex(key, "/")+1:])
		pauses := slices.ContainsFunc([]string{"pause", "suspend", "hibernat"}, func(stem string) bool { return strings.Contains(name, stem) })
		value, isText := annotation.(string)
		if pauses && isText && !strings.EqualFold(value, "false") && !strings.EqualFold(value, "off") {
			return true
		}
	}
	return false
}
