apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: migrate, image: "example.invalid/shop:1.0"}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  currency: EUR
  shop.ini: |
    [cache]
    size = 64
    [mail]
    host = mail.example.invalid
    port = 25
---
apiVersion: v1
kind: Secret
metadata:
  name: database
stringData:
  user: shopkeeper
  password: first-hunter2
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - {name: web, image: "example.invalid/shop:1.0"}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: reports
---
apiVersion: v1
kind: Pod
metadata:
  name: smoke
  annotations:
    helm.sh/hook: test
spec:
  restartPolicy: Never
  containers:
    - {name: smoke, image: "example.invalid/smoke:1.0"}
