package applytest

import (
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	pathvalidation "k8s.io/apimachinery/pkg/api/validation/path"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// validate finds what the server would refuse. old is nil for a new object.
func validate(k *kind, old, next fields) field.ErrorList {
	problems := validateMetadata(old, next)
	if old == nil {
		problems = append(problems, validateName(k, metaString(next, "name"))...)
	} else if k.definition == nil {
		problems = append(problems, validateImmutable(k.Kind, old, next)...)
	}
	switch k.GroupKind {
	case jobKind:
		policy := object.String(next, "spec", "template", "spec", "restartPolicy")
		if policy != "Never" && policy != "OnFailure" {
			problems = append(problems, field.Required(field.NewPath("spec", "template", "spec", "restartPolicy"), `valid values: "OnFailure", "Never"`))
		}
	case crdKind:
		if name := metaString(next, "name"); name != object.String(next, "spec", "names", "plural")+"."+object.String(next, "spec", "group") {
			problems = append(problems, field.Invalid(field.NewPath("metadata", "name"), name, `must be spec.names.plural+"."+spec.group`))
		}
	case secretKind, configMapKind:
		if dataSize(k, next) > maxDataSize {
			problems = append(problems, field.TooLong(field.NewPath("data"), "", maxDataSize))
		}
	}
	return problems
}

const maxDataSize = 1 << 20

func dataSize(k *kind, content fields) int {
	size := 0
	for _, value := range object.Map(content, "data") {
		text, _ := value.(string)
		if k.GroupKind == secretKind {
			size += len(strings.TrimRight(text, "=")) * 3 / 4
		} else {
			size += len(text)
		}
	}
	return size
}

func validateName(k *kind, name string) (problems field.ErrorList) {
	path := field.NewPath("metadata", "name")
	if name == "" {
		return field.ErrorList{field.Required(path, "name or generateName is required")}
	}
	var complaints []string
	switch {
	case k.GroupKind == namespaceKind || k.GroupKind == serviceKind:
		complaints = validation.IsDNS1123Label(name)
	case k.GroupKind == jobKind && len(name) > validation.LabelValueMaxLength:
		complaints = []string{validation.MaxLenError(validation.LabelValueMaxLength)}
	case k.definition != nil || k.Group == "" || k.Group == "apps" || k.Group == "batch":
		complaints = validation.IsDNS1123Subdomain(name)
	default:
		complaints = pathvalidation.IsValidPathSegmentName(name)
	}
	for _, complaint := range complaints {
		problems = append(problems, field.Invalid(path, name, complaint))
	}
	return problems
}

func validateMetadata(old, next fields) (problems field.ErrorList) {
	path := field.NewPath("metadata")
	if differs(old, next, "metadata", "labels") {
		problems = metavalidation.ValidateLabels(view(next).GetLabels(), path.Child("labels"))
	}
	if apivalidation.ValidateAnnotationsSize(view(next).GetAnnotations()) != nil {
		problems = append(problems, field.TooLong(path.Child("annotations"), "", apivalidation.TotalAnnotationSizeLimitB))
	}
	if old == nil {
		return problems
	}
	if uid := metaString(next, "uid"); uid != metaString(old, "uid") {
		problems = append(problems, field.Invalid(path.Child("uid"), uid, apivalidation.FieldImmutableErrorMsg))
	}
	if isTerminating(old) {
		problems = append(problems, apivalidation.ValidateNoNewFinalizers(finalizersOf(next), finalizersOf(old), path.Child("finalizers"))...)
	}
	return problems
}

// validateImmutable covers the fields of built-in kinds that deployments most often trip over.
func validateImmutable(kind string, old, next fields) (problems field.ErrorList) {
	frozen := func(paths ...string) {
		for _, dotted := range paths {
			if path := strings.Split(dotted, "."); differs(old, next, path...) {
				problems = append(problems, field.Invalid(field.NewPath(path[0], path[1:]...), field.OmitValueType{}, apivalidation.FieldImmutableErrorMsg))
			}
		}
	}
	forbid := func(changed bool, message string) {
		if changed {
			problems = append(problems, field.Forbidden(field.NewPath("spec"), message))
		}
	}
	specChangedExcept := func(mutable ...string) bool {
		return !tree.Equal(without(object.Map(old, "spec"), mutable...), without(object.Map(next, "spec"), mutable...))
	}

	switch kind {
	case "Deployment", "DaemonSet", "ReplicaSet":
		frozen("spec.selector")
	case "StatefulSet":
		forbid(specChangedExcept("replicas", "ordinals", "template", "updateStrategy", "revisionHistoryLimit", "persistentVolumeClaimRetentionPolicy", "minReadySeconds"),
			"updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', 'updateStrategy', 'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden")
	case "Job":
		frozen("spec.selector", "spec.completions", "spec.completionMode")
		if object.Bool(old, "spec", "suspend") && object.Field(old, "status", "startTime") == nil {
			old, next = withoutScheduling(old), withoutScheduling(next)
		}
		frozen("spec.template")
	case "Pod":
		forbid(!tree.Equal(fixedPodSpec(old), fixedPodSpec(next)) || gainsGate(old, next),
			"pod updates may not change fields other than `spec.containers[*].image`,`spec.initContainers[*].image`,`spec.activeDeadlineSeconds`,`spec.tolerations`,`spec.terminationGracePeriodSeconds`")
	case "PersistentVolumeClaim":
		forbid(specChangedExcept("resources", "volumeAttributesClassName", "volumeName"),
			"spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims")
	case "Service":
		if object.Field(old, "spec", "clusterIP") != nil && object.String(next, "spec", "type") != "ExternalName" {
			frozen("spec.clusterIP")
		}
	case "Secret", "ConfigMap":
		frozen("type")
		if object.Bool(old, "immutable") {
			frozen("immutable", "data", "binaryData")
		}
	case "RoleBinding", "ClusterRoleBinding":
		frozen("roleRef")
	case "StorageClass":
		frozen("provisioner", "parameters", "reclaimPolicy", "volumeBindingMode")
	case "PriorityClass":
		frozen("value")
	case "CustomResourceDefinition":
		frozen("spec.scope", "spec.names.kind")
	}
	return problems
}

// withoutScheduling drops what may still change in a Job that has never started.
func withoutScheduling(job fields) fields {
	spec := without(object.Map(job, "spec", "template", "spec"), "affinity", "nodeSelector", "tolerations", "schedulingGates")
	return tree.With(job, fields{"spec": spec}, "spec", "template")
}

func fixedPodSpec(pod fields) fields {
	spec := without(object.Map(pod, "spec"), "activeDeadlineSeconds", "tolerations", "terminationGracePeriodSeconds", "schedulingGates", "nodeName")
	for _, list := range []string{"containers", "initContainers"} {
		containers := object.Maps(spec, list)
		for i, container := range containers {
			containers[i] = without(container, "image")
		}
		spec = tree.With(spec, listOf(containers), list)
	}
	return spec
}

func gainsGate(old, next fields) bool {
	return slices.ContainsFunc(gatesOf(next), func(gate fields) bool {
		return !slices.ContainsFunc(gatesOf(old), func(held fields) bool { return object.String(held, "name") == object.String(gate, "name") })
	})
}
