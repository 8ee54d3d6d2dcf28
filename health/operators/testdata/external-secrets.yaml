external-secrets.io/v1 ExternalSecret:
  synced: {want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
  not synced: {want: Degraded, status: {conditions: [{type: Ready, status: "False"}]}}
  change synced: {want: Healthy, metadata: {generation: 2}, status: {syncedResourceVersion: 2-ab, conditions: [{type: Ready, status: "True"}]}}
  change not synced: {want: Progressing, metadata: {generation: 2}, status: {syncedResourceVersion: 1-ab, conditions: [{type: Ready, status: "True"}]}}
  change fails: {want: Degraded, metadata: {generation: 2}, status: {syncedResourceVersion: 1-ab, conditions: [{type: Ready, status: "False"}]}}
  created once: {want: Healthy, metadata: {generation: 2}, spec: {refreshPolicy: CreatedOnce}, status: {syncedResourceVersion: 1-ab, conditions: [{type: Ready, status: "True"}]}}
  never refreshed: {want: Healthy, metadata: {generation: 2}, spec: {refreshInterval: 0s}, status: {syncedResourceVersion: 1-ab, conditions: [{type: Ready, status: "True"}]}}
  refreshed only on change: {want: Progressing, metadata: {generation: 2}, spec: {refreshPolicy: OnChange, refreshInterval: 0s}, status: {syncedResourceVersion: 1-ab, conditions: [{type: Ready, status: "True"}]}}
external-secrets.io/v1 ClusterExternalSecret:
  recovered: {want: Healthy, status: {conditions: [{type: NotReady, status: "True"}, {type: Ready, status: "True"}]}}
  relapsed: {want: Degraded, status: {conditions: [{type: Ready, status: "True"}, {type: PartiallyReady, status: "True"}]}}
generators.external-secrets.io/v1alpha1 Password:
  has no status: {want: Healthy, spec: {}}
external-secrets.io/v1alpha1 PushSecret:
  change not pushed: {want: Progressing, metadata: {generation: 2}, status: {syncedResourceVersion: 1-ab, conditions: [{type: Ready, status: "True"}]}}
