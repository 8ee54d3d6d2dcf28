package main

func Example() {
	main()
	// Output:
	//   0s  Created        ServiceAccount shop/discovery
	//   0s  Created        Role shop/discovery
	//   0s  Created        RoleBinding shop/discovery
	//   0s  Created        Job shop/discover
	//   0s  HookStarted    Job shop/discover
	//  10s  HookFailed     Job shop/discover
	//  10s  Deleted        RoleBinding shop/discovery
	//  10s  Deleted        Role shop/discovery
	//  10s  Deleted        ServiceAccount shop/discovery
	// Failed with exit code 1: connection refused
	//
	//  10s  Created        ServiceAccount shop/discovery
	//  10s  Created        Role shop/discovery
	//  10s  Created        RoleBinding shop/discovery
	//  10s  Deleted        Job shop/discover
	//  10s  Created        Job shop/discover
	//  10s  HookStarted    Job shop/discover
	//  40s  HookSucceeded  Job shop/discover
	//  40s  Deleted        Job shop/discover
	//  40s  Deleted        RoleBinding shop/discovery
	//  40s  Deleted        Role shop/discovery
	//  40s  Deleted        ServiceAccount shop/discovery
	// Succeeded
}
