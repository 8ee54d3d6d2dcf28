serving.knative.dev/v1 Service:
  rolling out: {want: Progressing, status: {conditions: [{type: Ready, status: "Unknown", reason: RevisionMissing}]}}
  failed: {want: Degraded, status: {conditions: [{type: Ready, status: "False"}]}}
serving.knative.dev/v1 Revision:
  scaled to zero: {want: Healthy, status: {conditions: [{type: Ready, status: "True"}, {type: Active, status: "False"}]}}
