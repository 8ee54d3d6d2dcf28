package applytest

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// podControl creates and stops the one pod of a Job or another workload.
type podControl struct {
	store *store
	clock *clock
	// blocked lists, for a ServiceAccount that does not exist, the owners whose pods need it.
	blocked map[object.Key][]*entry
}

func (p *podControl) stop(owner *entry) {
	if pod := owner.work.pod; pod != nil {
		owner.work.pod, owner.work.stoppingPod = nil, pod
		p.store.terminate(pod, metav1.DeletePropagationBackground)
	}
}

func (p *podControl) create(owner *entry) {
	template := object.Map(owner.content, "spec", "template")
	key := object.Key{Kind: podKind.Kind, Namespace: owner.key.Namespace, Name: owner.key.Name + "-"}
	pod := fields{"apiVersion": "v1", "kind": key.Kind, "spec": template["spec"], "metadata": fields{
		"namespace":       key.Namespace,
		"generateName":    key.Name,
		"labels":          object.Field(template, "metadata", "labels"),
		"annotations":     object.Field(template, "metadata", "annotations"),
		"ownerReferences": controlledBy(owner),
	}}
	if err := admit(p.store, builtinKinds()[podKind], key, pod); err != nil {
		if account, named := accountOf(pod); named {
			p.blocked[account] = append(p.blocked[account], owner)
		}
		p.warn(owner, "FailedCreate", "Error creating: "+err.Error())
		return
	}
	owner.work.pod = p.store.spawn(tree.With(pod, p.store.generateName(key, key.Name), "metadata", "name"))
	owner.work.pod.work = progress{behavior: owner.work.behavior, started: true}
}

// unblock has the owners that waited for a new object try again.
func (p *podControl) unblock(created object.Key) {
	for _, owner := range p.blocked[created] {
		p.clock.enqueue(owner)
	}
	delete(p.blocked, created)
}

// warn records one Event about e, unless its namespace is going.
func (p *podControl) warn(e *entry, reason, message string) {
	key := object.Key{Kind: "Event", Namespace: e.key.Namespace, Name: e.key.Name + "." + string(e.uid[:8])}
	if namespace := p.store.objects[namespaceKey(key.Namespace)]; p.store.objects[key] != nil || namespace == nil || isTerminating(namespace.content) {
		return
	}
	p.store.spawn(fields{
		"apiVersion": "v1", "kind": key.Kind, "metadata": fields{"namespace": key.Namespace, "name": key.Name},
		"type": "Warning", "reason": reason, "message": message, "count": int64(1),
		"firstTimestamp": p.clock.timestamp(), "lastTimestamp": p.clock.timestamp(),
		"involvedObject": fields{
			"apiVersion": e.content["apiVersion"], "kind": e.key.Kind,
			"namespace": e.key.Namespace, "name": e.key.Name, "uid": string(e.uid),
		},
	})
}
