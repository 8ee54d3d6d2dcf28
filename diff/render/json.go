package render

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/keelson-sdk/keelson/diff"
)

// JSON writes {"summary": {...}, "objects": [...]}, with each result in order.
func JSON(w io.Writer, results []diff.Result) error {
	return writeJSON(w, struct {
		Summary Summary       `json:"summary"`
		Objects []diff.Result `json:"objects"`
	}{Summarize(results), append([]diff.Result{}, results...)})
}

// MergePatches is [Patches] with no options.
//
// Deprecated: Use [Patches], which can show a refusal.
func MergePatches(w io.Writer, results []diff.Result) error { return Patches(w, results, Options{}) }

// Patches writes {"objects": [...], "refusals": [...]}, with the reference, the "action" and
// the "patch" of each object that differs; see [diff.Result.MergePatch]. An
// object that could not be compared, or whose result was read back from JSON, has an "error" instead of a patch.
//
// Confidential values are masked, so the patches are for reading, not for applying.
func Patches(w io.Writer, results []diff.Result, opts Options) error {
	type entry struct {
		diff.Ref
		Action diff.Action     `json:"action"`
		Hook   bool            `json:"hook,omitempty"`
		Patch  json.RawMessage `json:"patch,omitempty"`
		Error  string          `json:"error,omitempty"`
	}
	entries := []entry{}
	for _, result := range results {
		if !result.Changed() {
			continue
		}
		e, err := entry{Ref: result.Ref, Action: result.Action, Hook: result.Hook}, result.Err
		if before, after := result.Objects(); before != nil || after != nil {
			e.Patch, err = result.MergePatch()
		} else {
			e.Error = lostObjects(result)
		}
		if err != nil {
			e.Error = err.Error()
		}
		entries = append(entries, e)
	}
	return writeJSON(w, struct {
		Objects  []entry  `json:"objects"`
		Refusals []string `json:"refusals,omitempty"`
	}{entries, opts.Refusals})
}

func writeJSON[Document any](w io.Writer, document Document) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(document); err != nil {
		return err
	}
	return write(w, Escape(text.String()))
}
