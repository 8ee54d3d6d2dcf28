external-secrets.io/v1 ExternalSecret:
  synced: {want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
  not synced: {want: Degraded, status: {conditions: [{type: Ready, status: "False"}]}}
external-secrets.io/v1 ClusterExternalSecret:
  recovered: {want: Healthy, status: {conditions: [{type: NotReady, status: "True"}, {type: Ready, status: "True"}]}}
  relapsed: {want: Degraded, status: {conditions: [{type: Ready, status: "True"}, {type: PartiallyReady, status: "True"}]}}
generators.external-secrets.io/v1alpha1 Password:
  has no status: {want: Healthy, spec: {}}
