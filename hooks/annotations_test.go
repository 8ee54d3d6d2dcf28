package hooks_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/hooks"
)

var allOperations = []hooks.Operation{hooks.Install, hooks.Upgrade, hooks.Rollback, hooks.Delete, hooks.Test}

func TestEventsDecideWhenAHookRuns(t *testing.T) {
	for _, test := range []struct {
		traits  []trait
		dialect hooks.Dialect
		want    string
	}{
		{traits: []trait{helm("pre-install")}, want: "install:pre"},
		{traits: []trait{helm("post-install")}, want: "install:post"},
		{traits: []trait{helm("pre-upgrade")}, want: "upgrade:pre"},
		{traits: []trait{helm("post-upgrade")}, want: "upgrade:post"},
		{traits: []trait{helm("pre-rollback")}, want: "rollback:pre"},
		{traits: []trait{helm("post-rollback")}, want: "rollback:post"},
		{traits: []trait{helm("pre-delete")}, want: "delete:pre"},
		{traits: []trait{helm("post-delete")}, want: "delete:post"},
		{traits: []trait{helm("test")}, want: "test:main"},
		{traits: []trait{helm("test-success")}, want: "test:main"},
		{traits: []trait{helm("test-failure")}, want: ""},
		{traits: []trait{helm(" Pre-Install ,,POST-install,")}, want: "install:pre install:post"},
		{traits: []trait{helm("pre-install,pre-install")}, want: "install:pre"},
		{traits: []trait{helm("crd-install,pre-upgrade")}, want: "upgrade:pre"},
		{traits: []trait{argo("PreSync")}, want: "install:pre upgrade:pre"},
		{traits: []trait{argo("Sync")}, want: "install:main upgrade:main"},
		{traits: []trait{argo("PostSync")}, want: "install:post upgrade:post"},
		{traits: []trait{argo("SyncFail")}, want: "install:failure upgrade:failure"},
		{traits: []trait{argo(" predelete, POSTDELETE")}, want: "delete:pre delete:post"},
		{traits: []trait{argo("Skip")}, want: ""},
		{traits: []trait{argo("Skip,PostSync")}, want: "install:post upgrade:post"},
		{traits: []trait{argo("Skip"), helm("pre-install")}, want: ""},
		{traits: []trait{argo("PostSync"), helm("pre-install,pre-delete")}, want: "install:post upgrade:post delete:pre"},
		{traits: []trait{argo("PreDelete"), helm("pre-install")}, want: "install:pre upgrade:pre delete:pre"},
		{traits: []trait{argo("PostSync"), helm("pre-install")}, dialect: hooks.Helm, want: "install:pre"},
		{traits: []trait{argo("PostSync")}, dialect: hooks.Helm, want: "install:post upgrade:post"},
		{traits: []trait{helm("pre-install,pre-upgrade")}, dialect: hooks.ArgoCD, want: "install:pre upgrade:pre"},
		{traits: []trait{helm("post-install")}, dialect: hooks.ArgoCD, want: "install:post upgrade:post"},
	} {
		job := object("Job hook", test.traits...)
		t.Run(fmt.Sprint(job.GetAnnotations(), test.dialect), func(t *testing.T) {
			var runs []string
			for _, op := range allOperations {
				plan, before := planWith(t, op, hooks.PlanOptions{Dialect: test.dialect}, job), len(runs)
				for _, stage := range plan.Stages() {
					if stage.Action == hooks.ActionRunHooks {
						runs = append(runs, fmt.Sprintf("%s:%s", op, stage.Phase))
					}
				}
				wantEqual(t, "listed as skipped on "+string(op), len(plan.Skipped()) == 1, len(runs) == before)
			}
			wantEqual(t, "runs", strings.Join(runs, " "), test.want)
		})
	}
}

func TestAnnotationsOfAHook(t *testing.T) {
	onHelm, onArgo := helm("pre-install"), argo("PreSync")
	for _, test := range []struct {
		name   string
		traits []trait
		want   hooks.Hook
		wave   int
	}{
		{"Helm's default policy", []trait{onHelm}, hooks.Hook{Dialect: hooks.Helm, DeleteBeforeCreation: true}, 0},
		{"Argo CD's default policy", []trait{onArgo, argoPolicy("")}, hooks.Hook{Dialect: hooks.ArgoCD, DeleteBeforeCreation: true}, 0},
		{"an empty Helm policy is none", []trait{onHelm, helmPolicy("")}, hooks.Hook{Dialect: hooks.Helm}, 0},
		{"a policy ends the default", []trait{onHelm, helmPolicy("hook-failed"), weight(-30)}, hooks.Hook{Dialect: hooks.Helm, DeleteOnFailure: true}, -30},
		{"case and spaces", []trait{onHelm, helmPolicy(" Hook-Succeeded , BEFORE-hook-creation"), annotated("helm.sh/hook-weight", " +07 ")},
			hooks.Hook{Dialect: hooks.Helm, DeleteBeforeCreation: true, DeleteOnSuccess: true}, 7},
		{"Argo CD unites both policies", []trait{onArgo, argoPolicy("HookSucceeded"), helmPolicy("hook-failed")},
			hooks.Hook{Dialect: hooks.ArgoCD, DeleteOnSuccess: true, DeleteOnFailure: true}, 0},
		{"both annotations mean Argo CD, whose wave wins", []trait{onHelm, onArgo, wave(2), weight(9), argoPolicy("BeforeHookCreation")},
			hooks.Hook{Dialect: hooks.ArgoCD, DeleteBeforeCreation: true}, 2},
		{"the weight stands in for the wave", []trait{onArgo, weight(9)}, hooks.Hook{Dialect: hooks.ArgoCD, DeleteBeforeCreation: true}, 9},
		{"logs and timeout", []trait{onHelm, helmPolicy(""), logPolicy("hook-succeeded, Hook-Failed"), hookTimeout(" 20m")},
			hooks.Hook{Dialect: hooks.Helm, LogOnSuccess: true, LogOnFailure: true, Timeout: metav1.Duration{Duration: 20 * time.Minute}}, 0},
	} {
		t.Run(test.name, func(t *testing.T) {
			plan := planOf(t, hooks.Install, object("Job hook", test.traits...))
			stage := plan.Stages()[0]
			wantEqual(t, "hook", *stage.Tasks[0].Hook, test.want)
			wantEqual(t, "wave", stage.Wave, test.wave)
			wantEqual(t, "warnings", plan.Warnings(), nil)
		})
	}
}

func TestMeaninglessValuesAreRefused(t *testing.T) {
	onHelm := helm("post-delete")
	for says, traits := range map[string][]trait{
		`"pre-instal"`:          {helm("pre-upgrade,pre-instal")},
		`"pre-test"`:            {helm("pre-test")},
		`"pre-sync"`:            {argo("Pre-Sync")},
		"helm.sh/hook is empty": {helm(" , ")},
		".io/hook is empty":     {annotated("argocd.argoproj.io/hook", nil)},
		`"1.5"`:                 {onHelm, annotated("helm.sh/hook-weight", "1.5")},
		`"first"`:               {annotated("argocd.argoproj.io/sync-wave", "first")},
		"not a whole number":    {onHelm, annotated("helm.sh/hook-weight", "99999999999999999999")},
		"in quotes":             {onHelm, annotated("helm.sh/hook-weight", int64(5))},
		`"hook-success"`:        {onHelm, helmPolicy("hook-success")},
		"HookSucceeded or":      {argo("Sync"), argoPolicy("Always")},
		`"always"`:              {onHelm, logPolicy("always")},
		`"90"`:                  {onHelm, hookTimeout("90")},
		`"-1s"`:                 {onHelm, hookTimeout("-1s")},
		`"prune=no"`:            {syncOptions("Prune=no")},
		`"delete =false"`:       {syncOptions("Delete =false")},
		"is not a map":          {field("metadata.annotations", "[a]")},
		"metadata.namespace":    {field("metadata.namespace", "2024")},
		"has no apiVersion":     {field("apiVersion", `""`)},
	} {
		t.Run(says, func(t *testing.T) {
			_, err := hooks.NewPlan(objects{object("Job hook", traits...)}, hooks.Install, hooks.PlanOptions{})
			var why *hooks.Diagnosis
			if !errors.As(err, &why) {
				t.Fatalf("got %v, want a diagnosis", err)
			}
			wantDiagnosis(t, []hooks.Diagnosis{*why}, hooks.ReasonInvalid, says)
			wantEqual(t, "object", why.Object.Name, "hook")
		})
	}
}

func TestAnnotationsWithoutEffectAreReported(t *testing.T) {
	for says, traits := range map[string][]trait{
		"hook-weight has no effect on an object":        {weight(1)},
		"hook-delete-policy has no effect on an object": {argoPolicy("HookSucceeded")},
		"log-policy has no effect":                      {logPolicy("hook-failed")},
		"hook-timeout has no effect":                    {hookTimeout("1m")},
		"sync-wave has no effect on a Helm hook":        {helm("pre-install"), wave(1)},
		"use helm.sh/hook-delete-policy":                {helm("pre-install"), argoPolicy("HookFailed")},
		"while it is empty":                             {helm("pre-install"), annotated("helm.sh/hook-weight", "")},
		"applied as an ordinary one":                    {helm("crd-install")},
		"only Helm 2 events":                            {helm("test-failure")},
		"only keep has a meaning":                       {annotated("helm.sh/resource-policy", "retain")},
		"only true lifts":                               {annotated("keelson.dev/allow-delete", "yes")},
		"has no effect alone":                           {syncOptions("Replace=true")},
		`"validate=false" has no meaning`:               {syncOptions("ServerSideApply=true,PruneLast=true,Validate=false")},
	} {
		t.Run(says, func(t *testing.T) {
			warnings := planOf(t, hooks.Install, object("ConfigMap settings", traits...)).Warnings()
			wantDiagnosis(t, warnings, hooks.ReasonNoEffect, "ConfigMap shop/settings", says)
			wantEqual(t, "warnings", len(warnings), 1)
		})
	}
}

func TestIsHook(t *testing.T) {
	typed := object("Job a")
	typed.Object["metadata"].(map[string]any)["annotations"] = map[string]string{"helm.sh/hook": "test"}
	for i, test := range []struct {
		obj  *unstructured.Unstructured
		want bool
	}{
		{nil, false},
		{&unstructured.Unstructured{}, false},
		{object("Job a", weight(1)), false},
		{object("Job a", helm("crd-install")), false},
		{object("Job a", helm("test")), true},
		{object("Job a", argo("Skip")), true},
		{object("Job a", helm("test"), annotated("port", int64(80))), true},
		{typed, true},
	} {
		wantEqual(t, fmt.Sprint("case ", i), hooks.IsHook(test.obj), test.want)
	}
}
