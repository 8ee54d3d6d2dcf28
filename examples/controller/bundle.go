package main

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Bundle is a set of manifests to keep deployed, as the release of the same
// name. deploy/crd.yaml describes its fields and holds their defaults.
type Bundle struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   BundleSpec   `json:"spec"`
	Status BundleStatus `json:"status,omitzero"`
}

// BundleSpec is what a tenant asks for.
type BundleSpec struct {
	ServiceAccountName string   `json:"serviceAccountName"`
	Sources            []Source `json:"sources"`
	// IgnoreDifferences stays JSON, so that a misspelt field reaches the linter.
	IgnoreDifferences *runtime.RawExtension `json:"ignoreDifferences,omitempty"`

	Prune          bool   `json:"prune,omitempty"`
	Adopt          bool   `json:"adopt,omitempty"`
	SkipHooks      bool   `json:"skipHooks,omitempty"`
	Suspend        bool   `json:"suspend,omitempty"`
	KeepOnDeletion bool   `json:"keepOnDeletion,omitempty"`
	RequestID      string `json:"requestID,omitempty"`

	// These are whole seconds, since one duration that did not parse would stop
	// the informer from listing anyone's Bundles.
	IntervalSeconds int32 `json:"intervalSeconds,omitempty"`
	TimeoutSeconds  int32 `json:"timeoutSeconds,omitempty"`
}

// Source is a ConfigMap or Secret in the Bundle's namespace that holds manifests.
type Source struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Key is empty for every key.
	Key string `json:"key,omitempty"`
}

func (s Source) String() string { return s.Kind + "/" + s.Name }

// BundleStatus is for people and their tools. The controller resumes from the
// release's record, not from this.
type BundleStatus struct {
	ObservedGeneration int64              `json:"observedGeneration,omitempty"`
	ObservedSources    []string           `json:"observedSources,omitempty"`
	Run                int                `json:"run,omitempty"`
	Operation          string             `json:"operation,omitempty"`
	Warnings           []string           `json:"warnings,omitempty"`
	Conditions         []metav1.Condition `json:"conditions,omitempty"`
}

// BundleList is a list of Bundles.
type BundleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Bundle `json:"items"`
}

func addBundles(scheme *runtime.Scheme) {
	version := schema.GroupVersion{Group: "example.keelson.dev", Version: "v1alpha1"}
	scheme.AddKnownTypes(version, &Bundle{}, &BundleList{})
	metav1.AddToGroupVersion(scheme, version)
}

// DeepCopy returns a copy that shares no memory with b.
func (b *Bundle) DeepCopy() *Bundle {
	out := *b
	out.ObjectMeta = *b.ObjectMeta.DeepCopy()
	out.Spec.Sources = slices.Clone(b.Spec.Sources)
	out.Spec.IgnoreDifferences = b.Spec.IgnoreDifferences.DeepCopy()
	out.Status.ObservedSources = slices.Clone(b.Status.ObservedSources)
	out.Status.Warnings = slices.Clone(b.Status.Warnings)
	out.Status.Conditions = slices.Clone(b.Status.Conditions)
	return &out
}

// DeepCopyObject implements [runtime.Object].
func (b *Bundle) DeepCopyObject() runtime.Object { return b.DeepCopy() }

// DeepCopyObject implements [runtime.Object].
func (l *BundleList) DeepCopyObject() runtime.Object {
	out := &BundleList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy(), Items: make([]Bundle, len(l.Items))}
	for i := range l.Items {
		out.Items[i] = *l.Items[i].DeepCopy()
	}
	return out
}
