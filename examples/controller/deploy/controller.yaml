apiVersion: apps/v1
kind: Deployment
metadata: {name: keelson-controller, namespace: keelson-system}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: keelson-controller}
  template:
    metadata:
      labels: {app.kubernetes.io/name: keelson-controller}
    spec:
      serviceAccountName: keelson-controller
      containers:
        - name: controller
          # No image is published. Name your own, with the program as its entry point.
          image: example.invalid/keelson-controller
          args: ['-metrics-address=:8080', '-probe-address=:8081']
          ports:
            - {name: metrics, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: 8081}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
