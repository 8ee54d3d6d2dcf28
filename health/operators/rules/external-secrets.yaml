rules:
  - {group: generators.external-secrets.io, kind: "*", jq: exists}
  - {group: external-secrets.io, kind: "*", jq: by_condition("Ready")}

  # Older versions append a condition of another type at each change, and leave the earlier ones True.
  - group: external-secrets.io
    kind: ClusterExternalSecret
    jq: |
      [.status.conditions[]?] | last
      | if . == null then progressing
        elif .type == "Ready" and .status == "True" then healthy
        else degraded
        end
