package applytest

import (
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
)

const claimProtection = "kubernetes.io/pvc-protection"

// admit does what the default admission plugins do for a new object.
func admit(s *store, k *kind, key object.Key, content fields) error {
	if k.definition != nil && isTerminating(k.definition.content) {
		err := apierrors.NewMethodNotSupported(k.resource(), "create")
		err.ErrStatus.Message = "create not allowed while custom resource definition is terminating"
		return err
	}
	if k.clusterScoped {
		return nil
	}
	namespace := s.objects[namespaceKey(key.Namespace)]
	if namespace == nil {
		return apierrors.NewNotFound(builtinKinds()[namespaceKind].resource(), key.Namespace)
	}
	if isTerminating(namespace.content) {
		err := apierrors.NewForbidden(k.resource(), key.Name,
			fmt.Errorf("unable to create new content in namespace %s because it is being terminated", key.Namespace))
		err.ErrStatus.Details.Causes = []metav1.StatusCause{{
			Type: "NamespaceTerminating", Field: "metadata.namespace", Message: "namespace " + key.Namespace + " is being terminated",
		}}
		return err
	}
	if account, named := accountOf(content); k.GroupKind == podKind && named && s.objects[account] == nil {
		return apierrors.NewForbidden(k.resource(), key.Name,
			fmt.Errorf("error looking up service account %s/%s: serviceaccount %q not found", key.Namespace, account.Name, account.Name))
	}
	return nil
}

// prepareNew adds what the server gives every new object of a kind.
func prepareNew(k *kind, content fields, uid types.UID, timestamp string) fields {
	name := metaString(content, "name")
	metadata := without(object.Map(content, "metadata"), "resourceVersion")
	metadata["uid"], metadata["creationTimestamp"] = string(uid), timestamp
	if k.hasGeneration {
		metadata["generation"] = int64(1)
	}
	content = tree.With(content, dropEmpty(metadata), "metadata")

	switch k.GroupKind {
	case namespaceKind:
		content = tree.With(content, name, "metadata", "labels", "kubernetes.io/metadata.name")
		content = tree.With(content, []any{"kubernetes"}, "spec", "finalizers")
		return tree.With(content, "Active", "status", "phase")
	case podKind:
		return tree.With(content, "Pending", "status", "phase")
	case claimKind:
		return tree.With(withFinalizer(content, claimProtection, true), "Pending", "status", "phase")
	case serviceKind:
		return withClusterIP(content, uid)
	case jobKind:
		return withJobSelector(content, name, string(uid))
	}
	return content
}

// prepareChanged puts back what a write cannot change, and counts the generation.
func prepareChanged(e *entry, next fields) fields {
	old := e.content
	metadata := maps.Clone(object.Map(next, "metadata"))
	metadata["resourceVersion"] = metaString(old, "resourceVersion")
	if metaString(next, "uid") == "" {
		metadata["uid"] = string(e.uid)
	}
	next = tree.With(tree.With(next, dropEmpty(metadata), "metadata"), old["apiVersion"], "apiVersion")

	if e.kind.GroupKind == serviceKind {
		next = withClusterIP(next, e.uid)
	}
	if e.kind.hasGeneration && isNewGeneration(e.kind, old, next) {
		next = nextGeneration(next)
	}
	return next
}

func isNewGeneration(k *kind, old, next fields) bool {
	if k.Group == "apps" && k.Kind == "Deployment" && differs(old, next, "metadata", "annotations") {
		return true
	}
	return !tree.Equal(without(old, "metadata", "status"), without(next, "metadata", "status")) ||
		!k.schemas[0].HasStatus && differs(old, next, "status")
}

func nextGeneration(content fields) fields {
	generation, counted := object.Int(content, "metadata", "generation")
	if !counted {
		return content
	}
	return tree.With(content, generation+1, "metadata", "generation")
}

// withClusterIP gives a Service an address, which follows from its UID.
func withClusterIP(service fields, uid types.UID) fields {
	if object.String(service, "spec", "type") == "ExternalName" {
		return service
	}
	address := object.String(service, "spec", "clusterIP")
	if address == "" {
		address = fmt.Sprintf("10.%d.%d.%d", uid[0], uid[1], uid[2])
	}
	return withDefault(tree.With(service, address, "spec", "clusterIP"), []any{address}, "spec", "clusterIPs")
}

func withJobSelector(job fields, name, uid string) fields {
	const prefix = "batch.kubernetes.io/"
	if object.Bool(job, "spec", "manualSelector") {
		return job
	}
	labels := fields{"job-name": name, prefix + "job-name": name, "controller-uid": uid, prefix + "controller-uid": uid}
	maps.Copy(labels, object.Map(job, "spec", "template", "metadata", "labels"))
	job = tree.With(job, labels, "spec", "template", "metadata", "labels")
	job = withDefault(job, labels, "metadata", "labels")
	return tree.With(job, uid, "spec", "selector", "matchLabels", prefix+"controller-uid")
}
