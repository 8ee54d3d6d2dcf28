package merge

import (
	"slices"

	"github.com/keelson-sdk/keelson/internal/jsonpointer"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// Immutable returns the JSON pointers of the fields that differ between two
// stored forms of a built-in object although no update may change them. It
// knows the common ones, and lists a field only where it is sure.
func Immutable(kind *schema.Kind, live, updated map[string]any) []string {
	if !kind.Type.Native {
		return nil
	}
	return slices.DeleteFunc(immutableFields(kind.Kind, live, updated), func(pointer string) bool {
		path := jsonpointer.Split(pointer)
		return tree.Equal(object.Field(live, path...), object.Field(updated, path...))
	})
}

func immutableFields(kind string, live, updated map[string]any) []string {
	var fields []string
	if object.Bool(live, "immutable") {
		fields = []string{"/data", "/binaryData", "/immutable"}
	}
	switch kind {
	case "Secret":
		return append(fields, "/type")
	case "Deployment", "DaemonSet", "ReplicaSet":
		return []string{"/spec/selector"}
	case "StatefulSet":
		return []string{"/spec/selector", "/spec/serviceName", "/spec/podManagementPolicy", "/spec/volumeClaimTemplates"}
	case "Job":
		fields = []string{"/spec/selector", "/spec/completionMode", "/spec/podFailurePolicy", "/spec/successPolicy", "/spec/backoffLimitPerIndex", "/spec/managedBy"}
		if object.String(live, "spec", "completionMode") != "Indexed" {
			fields = append(fields, "/spec/completions")
		}
		if !object.Bool(live, "spec", "suspend") {
			return append(fields, "/spec/template")
		}
		// Where a suspended Job will run can still be changed.
		return append(fields, "/spec/template/spec/containers", "/spec/template/spec/initContainers", "/spec/template/spec/volumes")
	case "Service":
		if object.String(live, "spec", "clusterIP") != "" && object.String(updated, "spec", "clusterIP") != "" {
			return []string{"/spec/clusterIP"}
		}
	case "PersistentVolumeClaim":
		fields = []string{"/spec/accessModes", "/spec/selector", "/spec/volumeMode"}
		if object.Field(live, "spec", "storageClassName") != nil {
			fields = append(fields, "/spec/storageClassName")
		}
	case "RoleBinding", "ClusterRoleBinding":
		return []string{"/roleRef"}
	case "StorageClass":
		return []string{"/provisioner", "/parameters", "/reclaimPolicy", "/volumeBindingMode"}
	case "PriorityClass":
		return []string{"/value", "/preemptionPolicy"}
	case "RuntimeClass":
		return []string{"/handler"}
	case "IngressClass":
		return []string{"/spec/controller"}
	case "EndpointSlice":
		return []string{"/addressType"}
	case "ResourceQuota":
		return []string{"/spec/scopes"}
	case "CSIDriver":
		return []string{"/spec/attachRequired", "/spec/volumeLifecycleModes"}
	case "CustomResourceDefinition":
		return []string{"/spec/scope", "/spec/names/kind"}
	}
	return fields
}
