package applytest

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
)

// serverVersion is the release of Kubernetes that the cluster is tested against.
var serverVersion = version.Info{Major: "1", Minor: "34", GitVersion: "v1.34.0+applytest"}

// discover answers in the form with a document for each group version, which every client falls back to.
func discover(kinds catalog, r *request) (*http.Response, error) {
	switch gv := r.groupVersion; {
	case r.Method != http.MethodGet:
	case r.root == "version":
		return jsonResponse(http.StatusOK, serverVersion)
	case gv.Version != "":
		if resources := resourcesOf(kinds, gv); len(resources) > 0 {
			list := metav1.APIResourceList{TypeMeta: coreType("APIResourceList"), GroupVersion: gv.String(), APIResources: resources}
			return jsonResponse(http.StatusOK, list)
		}
	case r.root == "api":
		return jsonResponse(http.StatusOK, metav1.APIVersions{TypeMeta: coreType("APIVersions"), Versions: []string{"v1"}})
	case r.root == "apis" && gv.Group == "":
		return jsonResponse(http.StatusOK, metav1.APIGroupList{TypeMeta: coreType("APIGroupList"), Groups: namedGroups(kinds)})
	case r.root == "apis":
		for _, group := range namedGroups(kinds) {
			if group.Name == gv.Group {
				group.TypeMeta = coreType("APIGroup")
				return jsonResponse(http.StatusOK, group)
			}
		}
	}
	return nil, errNoRoute
}

func coreType(name string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: name} }

// namedGroups returns every group but the core one.
func namedGroups(kinds catalog) (groups []metav1.APIGroup) {
	versions := map[string][]string{}
	for k := range kinds.all {
		for _, served := range k.schemas {
			if k.Group != "" && !slices.Contains(versions[k.Group], served.Version) {
				versions[k.Group] = append(versions[k.Group], served.Version)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		group := metav1.APIGroup{Name: name}
		slices.SortFunc(versions[name], func(a, b string) int { return version.CompareKubeAwareVersionStrings(b, a) })
		for _, served := range versions[name] {
			group.Versions = append(group.Versions, metav1.GroupVersionForDiscovery{GroupVersion: name + "/" + served, Version: served})
		}
		group.PreferredVersion = group.Versions[0]
		groups = append(groups, group)
	}
	return groups
}

func resourcesOf(kinds catalog, gv schema.GroupVersion) (resources []metav1.APIResource) {
	for k := range kinds.all {
		served := k.version(gv.Version)
		if k.Group != gv.Group || served == nil {
			continue
		}
		resources = append(resources, metav1.APIResource{
			Name: k.plural, SingularName: strings.ToLower(k.Kind), Kind: k.Kind, Namespaced: !k.clusterScoped,
			Verbs: metav1.Verbs{"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"},
		})
		if served.HasStatus {
			resources = append(resources, metav1.APIResource{
				Name: k.plural + "/status", Kind: k.Kind, Namespaced: !k.clusterScoped, Verbs: metav1.Verbs{"get", "patch", "update"},
			})
		}
	}
	slices.SortFunc(resources, func(a, b metav1.APIResource) int { return cmp.Compare(a.Name, b.Name) })
	return resources
}
