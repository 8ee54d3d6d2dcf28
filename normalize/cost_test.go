package normalize_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/keelson-sdk/keelson/normalize"
)

func TestSmallTextCannotCompileToGigabytes(t *testing.T) {
	for name, text := range map[string]string{
		"jq":       "- kind: A\n  jqPathExpressions: [&a ." + strings.Repeat("a.", 2000) + "a" + strings.Repeat(", *a", 1000) + "]",
		"patterns": "ignore:\n" + strings.Repeat(`- {paths: [/a], target: {name: '\pL{900}'}}`+"\n", 100),
		"versions": "ignore:\n" + strings.Repeat(`- {paths: [/a], target: {version: '\pL{900}'}}`+"\n", 100),
		"pointers": "- kind: A\n  jsonPointers: [" + strings.Repeat("/a,", 100_000) + "]",
	} {
		_, err := normalize.ParseAny("f", []byte(text))
		var failure *normalize.RuleError
		if !errors.As(err, &failure) || !strings.HasPrefix(err.Error(), "f: the input is too large") {
			t.Errorf("%s: error = %v", name, err)
		}
	}
}

func TestParserSharesTheLimitBetweenFiles(t *testing.T) {
	data := []byte(strings.Repeat("- {kind: A, jsonPointers: [/spec/replicas]}\n", 10_000))
	var parser normalize.Parser
	if _, err := parser.ParseAny("first", data); err != nil {
		t.Fatal(err)
	}
	_, _ = parser.ParseAny("second", data)
	if _, err := parser.ParseAny("third", data); err == nil || !strings.Contains(err.Error(), "more than 128 MiB of memory") {
		t.Errorf("error = %v", err)
	}
}

func TestAnnotationIsBounded(t *testing.T) {
	for want, text := range map[string]string{
		"longer than the 256 KiB":    strings.Repeat("/a,", 90_000),
		"more than 16 MiB of memory": strings.Repeat("/a,", 10_000),
	} {
		obj := deployment()
		obj.SetAnnotations(map[string]string{normalize.Annotation: text})
		if _, err := new(normalize.Rules).Ignored(t.Context(), obj); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %s", err, want)
		}
	}
}
