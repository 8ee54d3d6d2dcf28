package inputs

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/diff/render"
)

// readBack also checks that nothing is lost that the JSON holds.
func readBack[Value any](t *testing.T, value Value) (read Value) {
	t.Helper()
	text, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(text, &read)
	}
	if got, want := shown(read), shown(value); err != nil || got != want {
		t.Errorf("a %T is read back with the error %v as\n%s\nwant\n%s", value, err, got, want)
	}
	return read
}

func TestValuesAreReadBackWhole(t *testing.T) {
	ctx, engine := t.Context(), apply.New(applytest.New("shop"), apply.Options{})
	release := apply.Release{Name: "web", Namespace: "shop", Objects: shopAt(t, 1), History: apply.HistoryPolicy{Keep: 2}}
	report, err := engine.Sync(ctx, release)
	if err != nil {
		t.Fatal(err)
	}
	readBack(t, report)
	history, _ := engine.History(ctx, release)
	readBack(t, history)
	release.Objects = shopAt(t, 2)
	preview, _ := engine.Preview(ctx, release)
	readBack(t, preview)
}

// An UnmarshalJSON method on Result would be promoted here, and would leave the host's own field empty.
func TestAHostCanEmbedAResultToReadItsError(t *testing.T) {
	failed, cause := diff.New(diff.Options{}).Diff(t.Context(), nil, nil)
	text, err := json.Marshal(failed)
	var read struct {
		diff.Result
		Error string `json:"error"`
	}
	if err == nil {
		err = json.Unmarshal(text, &read)
	}
	if err != nil || read.Error != cause.Error() || read.Action != diff.ActionUnknown || read.UpToDate() {
		t.Errorf("%s is read back as %+v, with the error %v", text, read, err)
	}
}

func TestFormatsSayThatResultsFromJSONLackTheirObjects(t *testing.T) {
	results, err := diff.New(diff.Options{}).CompareAll(t.Context(), shopAt(t, 1)[:2], shopAt(t, 2)[:3])
	if err != nil {
		t.Fatal(err)
	}
	type format = func(io.Writer, []diff.Result, render.Options) error
	count := func(write format, results []diff.Result) int {
		var out strings.Builder
		if err := write(&out, results, render.Options{}); err != nil {
			t.Fatal(err)
		}
		return strings.Count(out.String(), "read back from JSON")
	}
	// There is an update and a create. Markdown needs the whole object only for the create.
	for i, c := range []struct {
		write format
		want  int
	}{{render.Unified, 2}, {render.Patches, 2}, {render.Markdown, 1}, {render.Fields, 0}} {
		if fresh, read := count(c.write, results), count(c.write, readBack(t, results)); fresh != 0 || read != c.want {
			t.Errorf("format %d says so %d times before JSON and %d times after, want 0 and %d", i, fresh, read, c.want)
		}
	}
}
