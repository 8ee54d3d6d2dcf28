rules:
  # A managed resource stays Ready while a change to it fails, so Synced counts too.
  - group: "*.crossplane.io"
    kind: "*"
    jq: &resource |
      (.status.conditionedStatus // .) as $report
      | if .metadata.annotations["crossplane.io/paused"] == "true" then "reconciliation is paused" | suspended
        elif condition("Synced").reason == "ReconcilePaused" then condition("Synced") | suspended
        else
          first($report | condition("Synced", "LastAsyncOperation", "ValidPipeline") | select(.status == "False") | degraded)
          // if .kind | test("^(Composition(Revision)?|(Cluster)?ProviderConfig|ProviderConfigUsage|(Controller|DeploymentRuntime|Environment|Image|Store)Config)$") then exists
             elif $report | is_false("AsyncOperation") then $report | condition("AsyncOperation") | progressing
             elif $report | is_true("Ready") then $report | condition("Ready"), (condition("Synced") // empty) | healthy
             elif .apiVersion | test("^(apiextensions|ops|pkg)[.]") then null
             else $report | condition("Ready") // "waiting for the Ready condition" | progressing
             end
        end
  - {group: "*.upbound.io", kind: "*", jq: *resource}

  # Packages and their revisions.
  - group: pkg.crossplane.io
    kind: "*"
    jq: |
      if .metadata.annotations["crossplane.io/paused"] == "true" then null
      elif .kind | test("^(Provider|Configuration|Function)$") then
        by_condition("Healthy"),
        if .spec.package and .status.currentIdentifier and .spec.package != .status.currentIdentifier then "the new package is not installed yet" | progressing else empty end,
        if condition("Installed").message // "" | startswith("Waiting") then condition("Installed") | progressing else by_condition("Installed") end
      elif .kind | endswith("Revision") then
        by_condition(if condition("RevisionHealthy") then "RevisionHealthy" else "Healthy" end),
        if condition("RuntimeHealthy") then by_condition("RuntimeHealthy") else empty end
      elif .kind == "Lock" then exists
      else null
      end
