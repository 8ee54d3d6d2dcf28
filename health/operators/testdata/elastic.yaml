elasticsearch.k8s.elastic.co/v1 Elasticsearch:
  green: {want: Healthy, spec: {nodeSets: [{count: 1}, {count: 2}]}, status: {phase: Ready, health: green, availableNodes: 3}}
  growing: {want: Progressing, spec: {nodeSets: [{count: 2}, {count: 2}]}, status: {phase: Ready, health: green, availableNodes: 3}}
  stalled: {want: Degraded, status: {phase: Stalled, health: green}}
kibana.k8s.elastic.co/v1 Kibana:
  green: {want: Healthy, spec: {count: 1}, status: {health: green, availableNodes: 1}}
  red: {want: Degraded, status: {health: red}}
agent.k8s.elastic.co/v1alpha1 Agent:
  yellow: {want: Progressing, status: {health: yellow}}
