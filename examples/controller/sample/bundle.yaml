apiVersion: v1
kind: ConfigMap
metadata: {name: shop-manifests}
data:
  shop.yaml: |
    apiVersion: batch/v1
    kind: Job
    metadata:
      name: migrate
      annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          containers:
            - {name: migrate, image: 'busybox:1.37', command: [echo, migrated]}
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: shop}
    spec:
      replicas: 1
      selector:
        matchLabels: {app: shop}
      template:
        metadata:
          labels: {app: shop}
        spec:
          containers:
            - {name: web, image: 'nginx:1.29'}
---
apiVersion: example.keelson.dev/v1alpha1
kind: Bundle
metadata: {name: shop}
spec:
  serviceAccountName: deployer
  sources:
    - {kind: ConfigMap, name: shop-manifests}
  prune: true
  ignoreDifferences:
    - {group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}
