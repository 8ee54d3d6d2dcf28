apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: shop}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, namespace: shop}
status:
  conditions:
    - {type: Failed, status: "True", reason: BackoffLimitExceeded, message: Job has reached the specified backoff limit}
---
apiVersion: example.com/v1
kind: Kiln
metadata: {name: east}
status: {degrees: 900}
