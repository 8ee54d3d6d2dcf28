package apply

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/redact"
)

// Status returns the report of the release's last sync or delete, with the
// present health of each object and the cause of any trouble. It gives [ErrNotFound] if there is no release.
func (e *Engine) Status(ctx context.Context, release Release) (Report, error) {
	s, err := e.openExisting(ctx, release, inspecting)
	if err != nil {
		return blankReport(&release), err
	}
	record := s.keeper.record
	if err := s.kinds.readdress(ctx, record.listedBefore(record.Main.State.Run+1)); err != nil {
		return blankReport(&release), err
	}
	report, index := reportOf(s.intent(), record.Main.State), record.index()
	lives, errs := make([]*unstructured.Unstructured, len(report.Objects)), make([]error, len(report.Objects))
	var refs []hooks.Ref
	var places []int
	for i, obj := range report.Objects {
		if obj.Result != Pruned {
			refs, places = append(refs, obj.Ref), append(places, i)
		}
	}
	found, readErrs := s.reader.readAll(ctx, s.intent(), refs)
	for i, place := range places {
		lives[place], errs[place] = found[i], readErrs[i]
	}
	checker := s.machine.Health.WithCRDs(slices.Concat(record.Main.CRDs, lives)...)
	secrets, maskable := redact.From(lives...), true
	for i := range report.Objects {
		obj := &report.Objects[i]
		listed := index[keyOf(obj.Ref)]
		if errs[i] != nil {
			obj.Health = &health.Result{Status: health.Unknown, Message: errs[i].Error()}
			maskable = maskable && keyOf(obj.Ref).GroupKind() != schema.GroupKind{Kind: "Secret"}
		} else if lives[i] != nil || obj.Result != Pruned && !listed.Removed && !listed.Completed {
			verdict := checker.Check(lives[i])
			obj.Ungated = obj.Result == Spared || lives[i] != nil && isUngated(lives[i])
			if obj.Health = &verdict; verdict.Status != health.Healthy {
				verdict.Message = secrets.Text(verdict.Message)
			}
		}
		if obj.Result == Spared && !redact.IsSecret(lives[i]) {
			// The manifests no longer hold it, so its health is not the release's.
			lives[i] = nil
		}
	}
	// A pod's log may hold the values of a Secret that could not be read.
	if maskable {
		machine := s.machine
		machine.Health = checker
		report.Unhealthy, err = machine.Diagnose(ctx, lives)
		noteCulprits(report.Objects, report.Unhealthy)
	}
	return report, errors.Join(append(errs, err)...)
}

// isUngated goes by the live object, which carries its manifest's annotations. A status has no manifests.
func isUngated(live *unstructured.Unstructured) bool {
	return object.PausedBy(live, nil) != "" || object.Lists(live, object.WaitAnnotation, "false")
}
