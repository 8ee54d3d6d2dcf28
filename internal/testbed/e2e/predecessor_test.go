package e2e_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/diff/render"
	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/testbed/controlplane"
)

// helmInstall has the helm program install or upgrade a release of these documents.
func (s *scene) helmInstall(name string, documents ...string) {
	s.t.Helper()
	chart := s.t.TempDir()
	must(s.t, os.Mkdir(filepath.Join(chart, "templates"), 0o755))
	must(s.t, os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("apiVersion: v2\nname: shop\nversion: 1.0.0\n"), 0o644))
	must(s.t, os.WriteFile(filepath.Join(chart, "templates", "all.yaml"), []byte(s.text(documents...)), 0o644))
	s.run("helm", "", "upgrade", "--install", name, chart)
}

func TestTakeOverAHelmRelease(t *testing.T) {
	s := newScene(t)
	clusterRole := document("rbac.authorization.k8s.io/v1", "ClusterRole", "$NS", "")
	s.helmInstall("shop", configMap("of-first-revision", ""))
	s.helmInstall("shop", configMap("settings", "a: b"), configMap("old", ""), configMap("kept", "", keep), configMap("moved", ""), claim("data", "none"), clusterRole)
	s.helmInstall("other", configMap("theirs", ""))
	s.patch("ConfigMap/moved", "helm", `{"metadata": {"annotations": {"meta.helm.sh/release-name": "other"}}}`)

	s.Policy.Adopt = true
	preview := s.planned(configMap("settings", "a: b"))
	wantText(t, preview.Warnings[1], s.text("that no prune will take: "))
	wantText(t, preview.Warnings[1], s.text("ConfigMap $NS/old"))
	var shown strings.Builder
	must(t, render.Fields(&shown, preview.Objects, render.Options{}))
	wantText(t, &shown, "would be removed from 1 object")
	equal(t, "an update is shown", strings.Contains(shown.String(), "update"), false)

	s.Policy.Adopt, s.AdoptFrom = false, "helm:absent"
	if err := s.refused(configMap("settings", "a: b")); !errors.Is(err, apply.ErrNotFound) {
		t.Errorf("an unknown release gives %v", err)
	}
	s.AdoptFrom, s.Prune = "helm:shop", false
	diagnosed(t, s.refused(configMap("theirs", "")), hooks.ReasonNotOwned, "another deployment than helm:shop")
	equal(t, "without pruning", results(s.sync(configMap("settings", "a: b")))["ConfigMap/old"], apply.Spared)

	// The take-over is remembered, so Helm's records can go.
	s.run("kubectl", "", "delete", "secret", "-l", "owner=helm")
	s.Prune = true
	equal(t, "with pruning", results(s.sync(configMap("settings", "a: b"))), map[string]apply.Result{
		"ConfigMap/settings": apply.Unchanged, "ConfigMap/old": apply.Pruned, "ClusterRole/" + s.Namespace: apply.Pruned,
		"ConfigMap/kept": apply.Spared, "PersistentVolumeClaim/data": apply.Spared,
	})
	s.wantContent(record, "ConfigMap/settings", "ConfigMap/kept", "ConfigMap/moved", "ConfigMap/theirs", "PersistentVolumeClaim/data")
}

func TestTakeOverAnArgoCDApplication(t *testing.T) {
	s := newScene(t)
	tracked := func(application, kind, name string) string {
		return fmt.Sprintf(`argocd.argoproj.io/tracking-id: "%s:%s:$NS/%s"`, application, kind, name)
	}
	s.put(widgetDefinition(widgetVersion("v1", true, true, "")))
	s.put(
		configMap("settings", "", tracked("$NS", "/ConfigMap", "settings")), service("old", "", tracked("$NS", "/Service", "old")),
		widget("v1", "old", "", tracked("$NS", "$NS.example.com/Widget", "old")),
		configMap("copy", "", tracked("$NS", "/ConfigMap", "settings")), configMap("theirs", "", tracked("other", "/ConfigMap", "theirs")),
		configMap("kept", "", tracked("$NS", "/ConfigMap", "kept"), syncOptions("Prune=false")),
		configMap("of-another-argo", "", tracked("$NS", "/ConfigMap", "of-another-argo"), "argocd.argoproj.io/installation-id: second"),
	)
	s.AdoptFrom = apply.Predecessor("argocd:" + s.Namespace)

	// An account confined to its namespace finds what is there, and says what it could not search.
	s.cluster.Grant(t, "tenant-"+s.Namespace, s.Namespace, controlplane.Rule{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"*"}})
	admin := s.config
	s.config = s.cluster.UserConfig("tenant-" + s.Namespace)
	preview := s.planned(configMap("settings", ""))
	equal(t, "the tenant's last result", preview.Objects[len(preview.Objects)-1].String(), s.text("delete Service $NS/old"))
	wantText(t, preview.Warnings[1], "the custom ones that the manifests lack")

	s.config = admin
	s.sync(configMap("settings", ""))
	s.wantContent(record, "ConfigMap/settings", "ConfigMap/copy", "ConfigMap/theirs", "ConfigMap/kept", "ConfigMap/of-another-argo")
	equal(t, "the widget exists", exists(s.widget("v1", "old")), false)
}

func TestTakeOverAFluxKustomization(t *testing.T) {
	s := newScene(t)
	s.put(builtin("CustomResourceDefinition", "kustomizations.kustomize.toolkit.fluxcd.io", `spec: {group: kustomize.toolkit.fluxcd.io, scope: Namespaced,
  names: {kind: Kustomization, plural: kustomizations},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}`))
	labelled := func(document string) string {
		return strings.Replace(document, "metadata: {", "metadata: {labels: {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: $NS}, ", 1)
	}
	s.put(
		labelled(configMap("settings", "")), labelled(configMap("old", "")), labelled(builtin("Role", "'shop:reader'", "")), configMap("unlabelled", ""),
		labelled(configMap("kept", "", "kustomize.toolkit.fluxcd.io/prune: disabled")),
		document("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps", `status: {inventory: {entries: [
  {id: $NS_settings__ConfigMap}, {id: $NS_old__ConfigMap}, {id: $NS_unlabelled__ConfigMap}, {id: $NS_kept__ConfigMap},
  {id: $NS_shop__reader_rbac.authorization.k8s.io_Role}, {id: $NS_gone_unknown.example.com_Gadget}]}}`),
	)
	s.AdoptFrom = "flux:apps"
	mentions(t, s.refused(configMap("settings", "")), "flux:NAMESPACE/NAME")
	s.AdoptFrom = apply.Predecessor(s.text("flux:$NS/apps"))
	report := s.sync(configMap("settings", ""))
	wantText(t, report.Warnings[0], "it is not suspended")
	s.wantContent(record, "ConfigMap/settings", "ConfigMap/unlabelled", "ConfigMap/kept")
	equal(t, "the role exists", exists(s.get("Role/shop:reader")), false)
}

func TestPlanOfAReaderHoldsForAWriter(t *testing.T) {
	s := newScene(t)
	s.sync(shop(1)...)
	next := append(shop(2), service("exposed", "type: NodePort"))
	s.cluster.Grant(t, "reader-"+s.Namespace, s.Namespace, controlplane.Rule{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"get", "list"}})
	admin := s.config
	s.config = s.cluster.UserConfig("reader-" + s.Namespace)
	s.SavedPlan, s.config = s.planned(next...).SavedPlan, admin

	s.patch("Service/web", "person", `{"spec": {"selector": {"app": "other"}}}`)
	diagnosed(t, s.refused(next...), hooks.ReasonNotApproved, "spec.selector")
	s.patch("Service/web", "person", `{"spec": {"selector": {"app": "web"}}}`)
	s.patch("Deployment/web", "autoscaler", `{"spec": {"replicas": 2}}`, "scale")
	s.sync(next...)
	equal(t, "the image", s.image("Deployment/web"), "shop:2")
}
