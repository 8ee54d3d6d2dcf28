karpenter.sh/v1 NodePool:
  ready: {want: Healthy, status: {conditions: [{type: Ready, status: "True"}]}}
karpenter.sh/v1 NodeClaim:
  launching: {want: Progressing, status: {conditions: [{type: Launched, status: "Unknown"}]}}
  cannot launch: {want: Degraded, status: {conditions: [{type: Launched, status: "False"}]}}
karpenter.k8s.aws/v1 EC2NodeClass:
  not ready: {want: Degraded, status: {conditions: [{type: Ready, status: "False"}]}}
