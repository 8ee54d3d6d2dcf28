package object

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// HasSyncOption reports whether obj carries one of Argo CD's sync options, such as "Prune=false".
func HasSyncOption(obj *unstructured.Unstructured, option string) bool {
	return listHas(Annotation(obj, SyncOptionsAnnotation), option)
}

// ForcesReplace reports whether obj asks to be re-created whenever it has to change.
func ForcesReplace(obj *unstructured.Unstructured) bool {
	return HasSyncOption(obj, "Replace=true") && HasSyncOption(obj, "Force=true")
}

// IsKept reports whether obj carries Helm's keep policy.
func IsKept(obj *unstructured.Unstructured) bool {
	return listHas(Annotation(obj, ResourcePolicyAnnotation), "keep")
}

// AllowsDelete reports whether obj's author has lifted its protection.
func AllowsDelete(obj *unstructured.Unstructured) bool {
	return listHas(Annotation(obj, AllowDeleteAnnotation), "true")
}

// HoldsData reports whether deleting obj can destroy data that no manifest restores.
func HoldsData(obj *unstructured.Unstructured) bool {
	key := KeyOf(obj)
	if key.Group == "apps" && key.Kind == "StatefulSet" {
		return String(obj.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
	}
	return key.IsClaim() || key.IsNamespace() || key.IsCRD() || key.Group == "" && key.Kind == "PersistentVolume"
}

func listHas(list, want string) bool {
	for item := range strings.SplitSeq(list, ",") {
		if strings.EqualFold(strings.TrimSpace(item), want) {
			return true
		}
	}
	return false
}
