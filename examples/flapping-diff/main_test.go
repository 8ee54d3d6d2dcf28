package main

func Example() {
	main()
	// Output:
	// pass 1: objects 261, changed 0, ignored fields 0, dry runs 0
	// pass 2: objects 261, changed 0, ignored fields 87, dry runs 0
	// pass 3: objects 261, changed 0, ignored fields 87, dry runs 0
	// someone edits an image
	// pass 4: objects 261, changed 1, ignored fields 87, dry runs 1
	// update Deployment shop/app-1
	//   ~ spec.template.spec.containers[name=web].image: example.invalid/web:debug -> example.invalid/web:1 (set by kubectl-edit)
	//
	// note: 1 difference ignored
	// 1 to update
	// pass 5: objects 261, changed 1, ignored fields 87, dry runs 0
	// update Deployment shop/app-1
	//   ~ spec.template.spec.containers[name=web].image: example.invalid/web:debug -> example.invalid/web:1 (set by kubectl-edit)
	//
	// note: 1 difference ignored
	// 1 to update
}
