bitnami.com/v1alpha1 SealedSecret:
  unsealed: {want: Healthy, status: {conditions: [{type: Synced, status: "True"}]}}
  wrong key: {want: Degraded, status: {conditions: [{type: Synced, status: "False"}]}}
  sealed again: {want: Progressing, metadata: {generation: 2}, status: {observedGeneration: 1, conditions: [{type: Synced, status: "False"}]}}
