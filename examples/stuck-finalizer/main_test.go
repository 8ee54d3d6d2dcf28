package main

func Example() {
	main()
	// Output:
	// install to v1: Succeeded after 1s
	//
	// The garbage collector stalls, and another tool deletes the hooks in the foreground.
	//   Deleted: ServiceAccount shop/migrator
	//   Warning: ServiceAccount shop/migrator: CollectorStalled
	//   Created: ServiceAccount shop/migrator
	//   Deleted: Job shop/migrate
	//   Warning: Job shop/migrate: CollectorStalled
	//   Created: Job shop/migrate
	//   HookSucceeded: Job shop/migrate
	// upgrade to v2: Succeeded after 1s
	//
	// A controller puts its finalizer on the Job, and never lifts it.
	//   Deleted: ServiceAccount shop/migrator
	//   Created: ServiceAccount shop/migrator
	//   Deleted: Job shop/migrate
	// upgrade to v3: Failed after 2m0s
	//   Job shop/migrate: its deletion is held by the finalizer example.com/backup (set by backup-operator)
	//   Make sure that the finalizer's controller is running; if that is gone for good, remove the finalizer by hand. Then retry.
	//
	// Someone removes the finalizer, and runs the same upgrade again.
	//   Created: Job shop/migrate
	//   HookSucceeded: Job shop/migrate
	// upgrade to v3: Succeeded after 1s
}
