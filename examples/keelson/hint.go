package main

import (
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/keelson-sdk/keelson/hooks"
)

// hint names the flags behind the library's remedies, which know of no command.
func (a *app) hint(errs []error) {
	var named []string
	for _, err := range errs {
		name := flagThatAllows(err)
		if name == "" || slices.Contains(named, name) {
			continue
		}
		if flag := a.flags.Lookup(name); flag != nil && !flag.Changed {
			a.stderr.labelled(plain, "hint:", "--"+name+" will "+flag.Usage)
		}
		named = append(named, name)
	}
}

func flagThatAllows(err error) string {
	var refusal *apierrors.StatusError
	if errors.As(err, &refusal) && apierrors.IsNotFound(refusal) && refusal.ErrStatus.Details != nil && refusal.ErrStatus.Details.Kind == "namespaces" {
		return "create-namespace"
	}
	var diagnosis *hooks.Diagnosis
	if !errors.As(err, &diagnosis) {
		return ""
	}
	if diagnosis.Object.Kind == "Namespace" && diagnosis.Reason == hooks.ReasonNamespaceMissing {
		return "create-namespace"
	}
	return map[hooks.Reason]string{
		hooks.ReasonNotOwned: "adopt", hooks.ReasonImmutable: "recreate", hooks.ReasonProtected: "delete-protected",
	}[diagnosis.Reason]
}
