rules:
  - {group: opentelemetry.io, kind: Instrumentation, jq: exists}

  # statusReplicas reads "ready/total". A sidecar has no pods of its own.
  - group: opentelemetry.io
    kind: OpenTelemetryCollector
    jq: |
      (.status.scale.statusReplicas // "" | split("/") | map(tonumber)) as [$ready, $total]
      | (if .spec.mode == "daemonset" or .spec.autoscaler then $total else [$total, .spec.replicas] | max end) as $wanted
      | if .spec.mode == "sidecar" then exists
        elif .spec.managementState == "unmanaged" then "the operator does not manage it" | suspended
        elif $total == null then "no replicas are reported yet" | progressing
        else
          "\($ready) of \($wanted) replicas are ready"
          | if $ready >= $wanted then healthy elif $ready == 0 and $total > 0 then degraded else progressing end
        end
