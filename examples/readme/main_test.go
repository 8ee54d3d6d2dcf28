package main

func Example() {
	main()
	// Output: install of shop/web: Succeeded (1 created)
}
