# Ready is Unknown while a step is under way, and False only when one has failed.
rules:
  - {group: karpenter.sh, kind: Node*, jq: by_condition("Ready")}
  - {group: karpenter.k8s.aws, kind: "*NodeClass", jq: by_condition("Ready")}
  - {group: karpenter.azure.com, kind: "*NodeClass", jq: by_condition("Ready")}

  - group: karpenter.sh
    kind: NodeClaim
    jq: by_condition("Ready"), (condition("Launched", "Registered", "Initialized") | select(.status == "False") | degraded)
