package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

type manifest = unstructured.Unstructured

// chart is a set of manifests that go in the namespace of its name.
type chart struct {
	name string
	// text is the YAML of objects, as it was written.
	text    string
	objects []*manifest
}

// charts returns all of the corpus, or a few generated charts.
func (l *lab) charts() ([]chart, error) {
	if l.corpus == "" {
		return parseCharts([]string{"shop", "billing", "search", "mail"}, func(name string) (string, error) {
			return operatorChart(name, 4, 6) + widgets(name, 4), nil
		})
	}
	paths, _ := filepath.Glob(filepath.Join(l.corpus, "charts", "*.yaml")) // a bad pattern finds nothing
	if len(paths) == 0 {
		return nil, fmt.Errorf("KEELSON_CORPUS: %s has no charts/*.yaml", l.corpus)
	}
	for i, path := range paths {
		paths[i] = strings.TrimSuffix(filepath.Base(path), ".yaml")
	}
	return parseCharts(paths, l.readCorpus)
}

// chart returns one chart of the corpus, or else a generated one with so many CRDs and components.
func (l *lab) chart(name string, crds, components int) (chart, error) {
	if l.corpus == "" {
		return parseChart("generated", operatorChart("generated", crds, components))
	}
	text, err := l.readCorpus(name)
	if err != nil {
		return chart{}, err
	}
	return parseChart(name, text)
}

func (l *lab) readCorpus(name string) (string, error) {
	text, err := os.ReadFile(filepath.Join(l.corpus, "charts", name+".yaml"))
	return string(text), err
}

func parseCharts(names []string, read func(name string) (string, error)) ([]chart, error) {
	charts := make([]chart, len(names))
	for i, name := range names {
		text, err := read(name)
		if err == nil {
			charts[i], err = parseChart(name, text)
		}
		if err != nil {
			return nil, err
		}
	}
	return charts, nil
}

// parseChart leaves out hooks, which Flux and kubectl do not know, and
// APIServices, which nothing here would serve.
func parseChart(name, text string) (chart, error) {
	c := chart{name: name}
	var kept []string
	for _, document := range splitDocuments(text) {
		obj, err := parseManifest(document)
		if err != nil {
			return chart{}, fmt.Errorf("chart %s: %w", name, err)
		}
		if obj == nil || hooks.IsHook(obj) || obj.GetKind() == "APIService" {
			continue
		}
		kept, c.objects = append(kept, document), append(c.objects, obj)
	}
	c.text = joinDocuments(kept)
	return c, nil
}

func splitDocuments(text string) []string {
	return regexp.MustCompile(`(?m)^---[ \t]*\n`).Split(text, -1)
}

func joinDocuments(documents []string) string { return strings.Join(documents, "---\n") }

// parseManifests keeps hooks. Each document must hold an object.
func parseManifests(documents ...string) ([]*manifest, error) {
	objects := make([]*manifest, len(documents))
	for i, document := range documents {
		var err error
		if objects[i], err = parseManifest(document); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// parseManifest returns nil for a document that holds only comments.
func parseManifest(document string) (*manifest, error) {
	data, err := yaml.YAMLToJSON([]byte(document))
	if err != nil || string(data) == "null" {
		return nil, err
	}
	obj := &manifest{}
	return obj, obj.UnmarshalJSON(data)
}

func ofKind(objects []*manifest, kind string) []*manifest {
	return slices.DeleteFunc(slices.Clone(objects), func(obj *manifest) bool { return obj.GetKind() != kind })
}

// decodeAnew returns copies that share nothing with objects, not even a string,
// so that no comparison is cut short by equal pointers.
func decodeAnew(objects []*manifest) ([]*manifest, error) {
	copies := make([]*manifest, len(objects))
	err := each(objects, func(i int, obj *manifest) error {
		data, err := json.Marshal(obj.Object)
		if err != nil {
			return err
		}
		copies[i] = &manifest{}
		return copies[i].UnmarshalJSON(data)
	})
	return copies, err
}

// firstContainer returns part of a workload, not a copy.
func firstContainer(workload *manifest) map[string]any {
	return object.Maps(workload.Object, "spec", "template", "spec", "containers")[0]
}
