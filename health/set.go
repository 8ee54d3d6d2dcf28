package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
)

// ObjectResult is the health of one named object.
type ObjectResult struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
	Result
}

// String returns "Kind namespace/name: Status (Reason): message".
func (o ObjectResult) String() string {
	return object.Describe(o.Kind, o.Namespace, o.Name) + ": " + o.Result.String()
}

// Summary is the health of a set of objects.
type Summary struct {
	// Status is the worst status in the set. An empty set is Healthy.
	Status Status `json:"status"`
	// Objects has one entry for each object, in the order given.
	Objects []ObjectResult `json:"objects"`
}

// CheckAll judges a set of objects, with the help of any CRDs among them.
// A nil entry counts as Missing.
func (c *Checker) CheckAll(objects []*unstructured.Unstructured) Summary {
	c = c.WithCRDs(objects...)
	summary := Summary{Status: Healthy, Objects: make([]ObjectResult, len(objects))}
	for i, obj := range objects {
		entry := &summary.Objects[i]
		entry.Result = c.Check(obj)
		entry.APIVersion, entry.Kind, entry.Namespace, entry.Name = object.Identity(obj)
		if entry.Status.severity() > summary.Status.severity() {
			summary.Status = entry.Status
		}
	}
	return summary
}

// Unhealthy returns the objects that are not Healthy, worst first.
func (s Summary) Unhealthy() []ObjectResult {
	unhealthy := slices.DeleteFunc(slices.Clone(s.Objects), func(o ObjectResult) bool { return o.Status == Healthy })
	slices.SortStableFunc(unhealthy, func(a, b ObjectResult) int {
		return cmp.Compare(b.Status.severity(), a.Status.severity())
	})
	return unhealthy
}

// String returns the status of the set, then a line for each object that is not Healthy.
func (s Summary) String() string {
	unhealthy := s.Unhealthy()
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %d of %d objects are healthy", s.Status, len(s.Objects)-len(unhealthy), len(s.Objects))
	for _, entry := range unhealthy {
		text.WriteString("\n  " + entry.String())
	}
	return text.String()
}
