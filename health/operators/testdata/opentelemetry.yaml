opentelemetry.io/v1beta1 OpenTelemetryCollector:
  ready: {want: Healthy, spec: {replicas: 2}, status: {scale: {statusReplicas: 2/2}}}
  no pods yet: {want: Progressing, spec: {replicas: 2}, status: {scale: {statusReplicas: 0/0}}}
  none ready: {want: Degraded, status: {scale: {statusReplicas: 0/1}}}
  sidecar: {want: Healthy, spec: {mode: sidecar}}
