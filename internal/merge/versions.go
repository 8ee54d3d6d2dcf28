package merge

import (
	"maps"

	"github.com/keelson-sdk/keelson/internal/object"
	"github.com/keelson-sdk/keelson/internal/schema"
	"github.com/keelson-sdk/keelson/internal/tree"
)

// Of the stable built-in kinds, only autoscalers differ between versions.
const (
	autoscalingV1 = "autoscaling/v1"
	cpuTarget     = "targetCPUUtilizationPercentage"
)

// Translate returns fields that were recorded under one API version as they are
// called in another. Where no mapping is known, names are taken to be the same.
func Translate(fields Fields, from, to string) Fields {
	old, renamed := "f:"+cpuTarget, "f:metrics"
	switch {
	case from == to || from != autoscalingV1 && to != autoscalingV1:
		return fields
	case to == autoscalingV1:
		old, renamed = renamed, old
	}
	if object.Field(fields, "f:spec", old) == nil {
		return fields
	}
	return tree.With(tree.With(fields, nil, "f:spec", old), Fields{}, "f:spec", renamed)
}

// Convert returns content under another version of its kind, as far as that is
// possible without a server.
func Convert(content map[string]any, apiVersion string) map[string]any {
	from := object.String(content, "apiVersion")
	if from == apiVersion {
		return content
	}
	content = tree.With(content, apiVersion, "apiVersion")
	spec := maps.Clone(object.Map(content, "spec"))
	switch {
	case from == autoscalingV1 && spec[cpuTarget] != nil:
		spec["metrics"] = schema.CPUMetrics(spec[cpuTarget])
		delete(spec, cpuTarget)
	case apiVersion == autoscalingV1 && spec != nil:
		for _, metric := range object.Maps(spec, "metrics") {
			if percent := object.Field(metric, "resource", "target", "averageUtilization"); percent != nil && object.String(metric, "resource", "name") == "cpu" {
				spec[cpuTarget] = percent
			}
		}
		delete(spec, "metrics")
		delete(spec, "behavior")
	default:
		return content
	}
	content["spec"] = spec
	return content
}
