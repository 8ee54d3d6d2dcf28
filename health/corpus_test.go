package health_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/health/operators"
)

// corpusCase is an object with the status that Argo CD's contributors gave it.
type corpusCase struct {
	Source string         `json:"source"`
	Want   health.Status  `json:"want"`
	Object map[string]any `json:"object"`
}

func readCorpus(t *testing.T, name string) []corpusCase {
	t.Helper()
	folder := os.Getenv("KEELSON_CORPUS")
	if folder == "" {
		t.Skip("KEELSON_CORPUS is not set")
	}
	data, err := os.ReadFile(filepath.Join(folder, "health", name))
	if err != nil {
		t.Fatal(err)
	}
	var cases []corpusCase
	for line := range bytes.Lines(data) {
		var c corpusCase
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

type share struct{ part, whole int }

func (s *share) add(counts bool) {
	s.whole++
	if counts {
		s.part++
	}
}

func (s *share) expect(t *testing.T, what string, low, high float64) {
	t.Helper()
	percent := 100 * float64(s.part) / float64(s.whole)
	t.Logf("%s: %d of %d (%.1f%%)", what, s.part, s.whole, percent)
	if s.whole == 0 || percent < low || percent > high {
		t.Errorf("%s: want between %v%% and %v%%", what, low, high)
	}
}

func TestCorpus(t *testing.T) {
	cases := slices.Concat(readCorpus(t, "builtin.jsonl"), readCorpus(t, "custom.jsonl"))
	checker := newChecker(t, operators.Rules()...)
	var builtIn, bundled, agree, missed, recognized, onEvidence share
	for _, c := range cases {
		obj := &unstructured.Unstructured{Object: c.Object}
		kind, got := obj.GroupVersionKind(), checker.Check(obj)
		switch {
		case !strings.Contains(kind.Group, ".") || slices.Contains([]string{"networking.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io"}, kind.Group):
			builtIn.add(got.Status == c.Want)
		case checker.HasRule(kind.GroupKind()):
			bundled.add(got.Status == c.Want)
		default:
			agree.add(got.Status == c.Want)
			if c.Want == health.Progressing || c.Want == health.Degraded {
				missed.add(got.Status == health.Healthy)
			}
			if c.Want == health.Healthy {
				recognized.add(got.Status == health.Healthy)
				onEvidence.add(got.Status == health.Healthy && got.Reason != health.ReasonNotChecked)
			}
			continue
		}
		if got.Status != c.Want {
			t.Logf("%s: labelled %s, judged %s", c.Source, c.Want, got)
		}
	}
	builtIn.expect(t, "built-in kinds agree", 100, 100)
	bundled.expect(t, "bundled operators agree", 95, 100)
	agree.expect(t, "other kinds agree", 60, 100)
	missed.expect(t, "other kinds, Progressing or Degraded called Healthy", 0, 10)
	recognized.expect(t, "other kinds, Healthy recognized", 65, 100)
	onEvidence.expect(t, "other kinds, Healthy recognized without NotChecked", 65, 100)
}
