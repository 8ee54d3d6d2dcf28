package hooks

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/keelson-sdk/keelson/internal/nilcheck"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/refs"
)

// The functions of this file set in Go what a manifest's annotations say. Each
// returns a copy, and [NewPlan] reports a value that makes no sense.

// Object is a typed Kubernetes object, or an unstructured one.
type Object interface {
	metav1.Object
	runtime.Object
}

// HookEvent is a point in an operation at which a hook runs.
type HookEvent string

// The events.
const (
	PreInstall   HookEvent = "pre-install"
	PostInstall  HookEvent = "post-install"
	PreUpgrade   HookEvent = "pre-upgrade"
	PostUpgrade  HookEvent = "post-upgrade"
	PreRollback  HookEvent = "pre-rollback"
	PostRollback HookEvent = "post-rollback"
	PreDelete    HookEvent = "pre-delete"
	PostDelete   HookEvent = "post-delete"
	OnTest       HookEvent = "test"
	// OnFailure follows an install or upgrade that has failed. An object with this event can have no other.
	OnFailure HookEvent = "SyncFail"
)

// HookOptions say when an object runs as a hook, and when it is deleted. The hook follows
// Helm's rules, except that one for [OnFailure] follows Argo CD's, since Helm has no such event.
type HookOptions struct {
	Events []HookEvent
	// Weight orders the hooks of one event, lowest first.
	Weight int
	// What an earlier run left is always deleted first. These two delete the hook once it has ended.
	DeleteOnSuccess, DeleteOnFailure bool
	// OnlyIfChanged runs the hook only if its own manifest differs from the one that last succeeded.
	OnlyIfChanged bool
	// Timeout is by default [Timeouts].Hook.
	Timeout time.Duration
}

// AsHook returns a copy of obj that is a hook.
func AsHook[T Object](obj T, opts HookOptions) T {
	events := make([]string, len(opts.Events))
	for i, event := range opts.Events {
		events[i] = string(event)
	}
	policies := "before-hook-creation"
	if opts.DeleteOnSuccess {
		policies += ",hook-succeeded"
	}
	if opts.DeleteOnFailure {
		policies += ",hook-failed"
	}
	// Only Argo CD knows a hook for failures. It reads Helm's other annotations too.
	key := object.HelmHookAnnotation
	if slices.Contains(opts.Events, OnFailure) {
		key = object.ArgoHookAnnotation
	}
	added := map[string]string{key: strings.Join(events, ","), helmWeight: strconv.Itoa(opts.Weight), helmDeletePolicy: policies}
	if opts.OnlyIfChanged {
		added[object.RunWhenAnnotation] = "hook-changed"
	}
	if opts.Timeout != 0 {
		added[object.HookTimeoutAnnotation] = opts.Timeout.String()
	}
	return annotated(obj, added)
}

// InWave returns a copy of an ordinary object that is written once all of the lower waves are healthy.
func InWave[T Object](obj T, wave int) T {
	return annotated(obj, map[string]string{object.WaveAnnotation: strconv.Itoa(wave)})
}

// Kept returns a copy of obj with the annotation helm.sh/resource-policy: keep, so that it
// is never pruned, nor deleted with its release.
func Kept[T Object](obj T) T {
	return annotated(obj, map[string]string{object.ResourcePolicyAnnotation: "keep"})
}

// Ungated returns a copy of obj with the annotation keelson.dev/wait: "false", so that no
// health gate waits for it to become healthy.
func Ungated[T Object](obj T) T {
	return annotated(obj, map[string]string{object.WaitAnnotation: "false"})
}

// DependsOn returns a copy of obj that is written only once the targets are healthy,
// and is deleted before them. A namespaced target needs its Namespace. It may be outside the plan.
func DependsOn[T Object](obj T, targets ...Ref) T {
	if nilcheck.IsNil(obj) || len(targets) == 0 {
		return obj
	}
	var references []string
	if present := annotated(obj, nil).GetAnnotations()[object.DependsOnAnnotation]; present != "" {
		references = append(references, present)
	}
	for _, target := range targets {
		references = append(references, refs.Reference(target.key()))
	}
	return annotated(obj, map[string]string{object.DependsOnAnnotation: strings.Join(references, ",")})
}

func annotated[T Object](obj T, added map[string]string) T {
	if nilcheck.IsNil(obj) {
		return obj
	}
	var copied runtime.Object = obj
	if manifest, isUnstructured := copied.(*unstructured.Unstructured); isUnstructured {
		// Its DeepCopy panics on a value that is not JSON's, and its getter drops all annotations if one is malformed.
		if plain, err := object.Plain(manifest); err == nil {
			manifest = plain
		}
		for key, value := range added {
			manifest = object.With(manifest, value, "metadata", "annotations", key)
		}
		copied = manifest
		return copied.(T)
	}
	typed, annotations := obj.DeepCopyObject().(T), map[string]string{}
	maps.Copy(annotations, typed.GetAnnotations())
	maps.Copy(annotations, added)
	typed.SetAnnotations(annotations)
	return typed
}
