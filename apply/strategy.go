package apply

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
)

// leavesRollingUpdate returns the field of a workload's strategy, if desired
// turns it away from rolling updates. No apply can do that: the defaulted
// rollingUpdate has no owner and so stays, and the server refuses the mix.
func leavesRollingUpdate(desired, live *unstructured.Unstructured) (field string, leaves bool) {
	if live == nil || object.Group(desired.GetAPIVersion()) != "apps" {
		return "", false
	}
	field = "updateStrategy"
	if desired.GetKind() == "Deployment" {
		field = "strategy"
	}
	wanted := object.Map(desired.Object, "spec", field)
	kind := object.String(wanted, "type")
	return field, desired.GetKind() != "DaemonSet" && (kind == "Recreate" || kind == "OnDelete") &&
		wanted["rollingUpdate"] == nil && object.Field(live.Object, "spec", field, "rollingUpdate") != nil
}
