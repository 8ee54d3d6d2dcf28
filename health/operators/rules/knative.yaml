# Knative Serving. Ready is Unknown during a rollout, and False only when it has failed.
rules:
  - {group: serving.knative.dev, kind: "*", jq: by_condition("Ready")}
