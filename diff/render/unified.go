package render

import (
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/diff"
)

// Unified writes a unified diff of the YAML of each object that differs, with
// three lines of context. What such a diff cannot show is written on lines that
// begin with "#": a replacement, a hook, an error, remarks and the [Summary].
func Unified(w io.Writer, results []diff.Result, opts Options) error {
	p := &page{color: opts.Color}
	comment := func(text string) { p.line(span{faint, "# " + text}) }
	for _, result := range results {
		if !isListed(result) {
			continue
		}
		before, after := result.Objects()
		if before == nil && after == nil || result.Action == diff.ActionReplace || result.Hook {
			comment(heading(result) + " " + result.Ref.String())
		}
		for _, line := range errorLines(result) {
			comment(line)
		}
		if before != nil || after != nil {
			p.line(span{bold, "--- " + fileName("a", result.Ref, before)})
			p.line(span{bold, "+++ " + fileName("b", result.Ref, after)})
			p.diffLines("", hunks(objectYAML(before), objectYAML(after)))
		} else if why := lostObjects(result); why != "" {
			comment(why)
		}
	}
	for _, remark := range append(opts.remarks(results), opts.refusalLines()...) {
		comment(remark)
	}
	comment(opts.verdict(results))
	return p.writeTo(w)
}

func objectYAML(obj *unstructured.Unstructured) string {
	if obj == nil {
		return ""
	}
	return toYAML(obj.Object)
}

// fileName ends in .yaml so that diff viewers colour the content.
func fileName(side string, ref diff.Ref, obj *unstructured.Unstructured) string {
	if obj == nil {
		return "/dev/null"
	}
	kind := ref.Kind
	if group, _, found := strings.Cut(ref.APIVersion, "/"); found {
		kind += "." + group
	}
	if ref.Namespace != "" {
		side += "/" + ref.Namespace
	}
	return side + "/" + kind + "/" + ref.Name + ".yaml"
}
