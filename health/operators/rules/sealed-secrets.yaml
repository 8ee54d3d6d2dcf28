rules:
  - {group: bitnami.com, kind: SealedSecret, jq: by_condition("Synced")}
