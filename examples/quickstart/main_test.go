package main

func Example() {
	main()
	// Output:
	// == Install
	// Created: ConfigMap shop/settings
	// Created: Service shop/web
	// Created: Deployment shop/web
	// Healthy: Deployment shop/web
	// install of shop/shop: Succeeded (3 created)
	//
	// == Diff
	// update ConfigMap shop/settings
	//   data.currency: EUR -> NOK
	// update Deployment shop/web
	//   spec.template.spec.containers[name=web].image: example.invalid/shop:1.0 -> example.invalid/shop:1.1
	//
	// == Plan for upgrade
	//  1. pre, weight 0: write hooks
	//       ServiceAccount shop/migrator (deleted before creation, on success)
	//  2. pre, weight 0: run hooks and wait for them
	//       Job shop/migrate (deleted before creation, on success)
	//  3. pre: delete finished hooks
	//       Job shop/migrate
	//       ServiceAccount shop/migrator
	//  4. main, wave 0: apply
	//       ConfigMap shop/settings
	//       Service shop/web
	//       Deployment shop/web
	//  5. post, wave 0: wait for health
	//       ConfigMap shop/settings
	//       Service shop/web
	//       Deployment shop/web
	//
	// == Upgrade
	// Created: ServiceAccount shop/migrator
	// Created: Job shop/migrate
	// HookStarted: Job shop/migrate
	// HookSucceeded: Job shop/migrate
	// Deleted: Job shop/migrate
	// Deleted: ServiceAccount shop/migrator
	// Updated: ConfigMap shop/settings
	// Unchanged: Service shop/web
	// Updated: Deployment shop/web
	// Healthy: Deployment shop/web
	// upgrade of shop/shop: Succeeded (2 updated, 1 unchanged)
	//
	// == The same again
	// shop/shop: nothing to do (3 unchanged)
}
