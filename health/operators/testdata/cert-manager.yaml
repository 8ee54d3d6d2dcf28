cert-manager.io/v1 Certificate:
  issuing: {want: Progressing, status: {conditions: [{type: Ready, status: "False", reason: DoesNotExist}, {type: Issuing, status: "True"}]}}
  issuance failed: {want: Degraded, status: {conditions: [{type: Ready, status: "False", reason: DoesNotExist}, {type: Issuing, status: "False", reason: Failed}]}}
  ready: {want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
  ready for the previous names: {want: Progressing, metadata: {generation: 2}, status: {conditions: [{type: Ready, status: "True", observedGeneration: 1}]}}
cert-manager.io/v1 ClusterIssuer:
  cannot register: {want: Degraded, status: {conditions: [{type: Ready, status: "False"}]}}
cert-manager.io/v1 CertificateRequest:
  pending: {want: Progressing, status: {conditions: [{type: Ready, status: "False", reason: Pending}]}}
  denied: {want: Degraded final, status: {conditions: [{type: Denied, status: "True"}]}}
  issued: {want: Healthy finished, status: {conditions: [{type: Ready, status: "True"}]}}
