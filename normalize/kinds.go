package normalize

import (
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// builtInKinds lists each group of the API server, then its kinds.
const builtInKinds = `core Binding ComponentStatus ConfigMap Endpoints Event LimitRange Namespace Node PersistentVolume PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount
admissionregistration.k8s.io MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration
apiextensions.k8s.io CustomResourceDefinition
apiregistration.k8s.io APIService
apps ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet
autoscaling HorizontalPodAutoscaler
batch CronJob Job
certificates.k8s.io CertificateSigningRequest ClusterTrustBundle PodCertificateRequest
coordination.k8s.io Lease LeaseCandidate
discovery.k8s.io EndpointSlice
events.k8s.io Event
flowcontrol.apiserver.k8s.io FlowSchema PriorityLevelConfiguration
internal.apiserver.k8s.io StorageVersion
networking.k8s.io IPAddress Ingress IngressClass NetworkPolicy ServiceCIDR
node.k8s.io RuntimeClass
policy PodDisruptionBudget
rbac.authorization.k8s.io ClusterRole ClusterRoleBinding Role RoleBinding
resource.k8s.io DeviceClass DeviceTaintRule ResourceClaim ResourceClaimTemplate ResourceSlice
scheduling.k8s.io PriorityClass
storage.k8s.io CSIDriver CSINode CSIStorageCapacity StorageClass VolumeAttachment VolumeAttributesClass
storagemigration.k8s.io StorageVersionMigration`

// popularKinds only improve the corrections that Lint offers when it has no objects to go by.
const popularKinds = `argoproj.io Application ApplicationSet AppProject Rollout
autoscaling.k8s.io VerticalPodAutoscaler
bitnami.com SealedSecret
cert-manager.io Certificate ClusterIssuer Issuer
external-secrets.io ExternalSecret
gateway.networking.k8s.io HTTPRoute
keda.sh ScaledJob ScaledObject
monitoring.coreos.com PodMonitor PrometheusRule ServiceMonitor
networking.istio.io DestinationRule VirtualService`

var builtIns = sync.OnceValue(func() []schema.GroupKind { return parseKinds(builtInKinds) })

// wellKnown returns the kinds that Lint knows of without any objects.
var wellKnown = sync.OnceValue(func() []schema.GroupKind { return slices.Concat(builtIns(), parseKinds(popularKinds)) })

func parseKinds(table string) []schema.GroupKind {
	var kinds []schema.GroupKind
	for line := range strings.Lines(table) {
		words := strings.Fields(line)
		for _, kind := range words[1:] {
			kinds = append(kinds, schema.GroupKind{Group: strings.TrimPrefix(words[0], CoreGroup), Kind: kind})
		}
	}
	return kinds
}

func isCoreKind(kind string) bool { return slices.Contains(builtIns(), schema.GroupKind{Kind: kind}) }
