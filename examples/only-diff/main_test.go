package main

func Example() {
	main()
	// Output:
	// update Service shop/web
	//   - metadata.labels.canary: "true"
	//   ~ spec.ports[port=80,protocol=TCP].targetPort: 9090 -> 8080 (set by kubectl-edit)
	//
	// 1 to update
}
