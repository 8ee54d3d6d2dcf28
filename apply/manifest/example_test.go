package manifest_test

import (
	"fmt"
	"log"

	"github.com/keelson-sdk/keelson/apply/manifest"
)

func ExampleParse() {
	set, err := manifest.Parse([]byte(`apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  mode: slow
  mode: fast
`), manifest.Options{Name: "shop.yaml"})
	if err != nil {
		log.Fatal(err)
	}
	for _, warning := range set.Warnings {
		fmt.Println(warning)
	}
	for _, obj := range set.Objects {
		fmt.Println(obj.GetKind(), obj.GetName(), obj.Object["data"])
	}
	// Output:
	// shop.yaml:7: the key "mode" appears twice; its last value is used
	// ConfigMap settings map[mode:fast]
}
