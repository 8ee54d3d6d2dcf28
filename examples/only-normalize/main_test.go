package main

func Example() {
	main()
	// Output:
	// warning: rules.yaml:7: rule 2 (ConfigMap): the group `v1` matches nothing: a group holds no version. Write: group: ""
	// an autoscaler adds replicas: reconcile = false
	// a webhook injects a proxy: reconcile = false
	// someone edits the image: reconcile = true
	// ignored: /spec/replicas, by rule 1 (Deployment) in rules.yaml
	// ignored: /spec/template/spec/containers/0, by rule 1 (Deployment) in rules.yaml
	// ignored: /status, by status
}
