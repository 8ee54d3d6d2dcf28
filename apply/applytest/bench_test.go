package applytest_test

import (
	"testing"
	"time"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

func BenchmarkLifeOfAHookJob(b *testing.B) {
	c, suspended := applytest.New(), job("suspend: true", "")
	ref := hooks.RefOf(suspended)
	b.ReportAllocs()
	for b.Loop() {
		_, err := c.Create(b.Context(), suspended, hooks.CreateOptions{})
		must(b, err)
		_, err = c.Patch(b.Context(), ref, []byte(`{"spec":{"suspend":false}}`), hooks.PatchOptions{})
		must(b, err)
		c.Advance(time.Minute)
		must(b, c.Delete(b.Context(), ref, hooks.DeleteOptions{Propagation: "Background"}))
	}
}
