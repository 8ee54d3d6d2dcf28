// Readme is the program that the README shows.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/apply/manifest"
)

const rendered = `
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {currency: EUR}
`

func main() {
	set, err := manifest.Parse([]byte(rendered), manifest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	cluster := applytest.New("shop") // for a real one: kube.New(restConfig)
	engine := apply.New(cluster, apply.Options{})
	report, err := engine.Sync(context.Background(), apply.Release{Name: "web", Namespace: "shop", Objects: set.Objects})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report) // install of shop/web: Succeeded (1 created)
}
