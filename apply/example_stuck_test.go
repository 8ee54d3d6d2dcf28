package apply_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/apply/manifest"
	"github.com/keelson-sdk/keelson/hooks"
)

func ExampleEngine_Sync_diagnosis() {
	set, err := manifest.Parse([]byte(`
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: pre-install}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: migrate, image: "shop:typo"}]}}}
`), manifest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	cluster := applytest.New("shop")
	cluster.Script("Job", "migrate", applytest.Behavior{Stuck: applytest.ImagePullFails})
	engine := apply.New(cluster, apply.Options{})

	_, err = engine.Sync(context.Background(), apply.Release{Name: "web", Namespace: "shop", Objects: set.Objects})
	var why *hooks.Diagnosis
	if errors.As(err, &why) {
		fmt.Println(why.Object, why.Reason, "after", why.Deadline.Sub(why.Since.Time))
		fmt.Println(why.Remedy)
	}
	// Output:
	// Job shop/migrate ImagePull after 5m0s
	// Check the image's name and tag, and the pull secrets.
}
