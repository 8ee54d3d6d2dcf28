ignoreDifferences:
  - group: v1
    kind: ConfigMap
    jsonPointers: [/data/currency]
  - group: apps
    kind: Deployment
    jsonPointers: [spec/replicas]
