# Manifests that the random tests edit. The webhooks match no resource that exists.
apiVersion: apps/v1
kind: Deployment
metadata: {labels: {app: a, tier: web}, annotations: {note: a<b}, finalizers: [example.com/a, example.com/b]}
spec:
  replicas: 0
  minReadySeconds: 5
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1}}
  selector: {matchLabels: {app: a}}
  template:
    metadata: {labels: {app: a, tier: web}}
    spec:
      serviceAccountName: a
      nodeSelector: {zone: a, disk: fast}
      imagePullSecrets: [{name: a}, {name: b}]
      tolerations: [{key: a, operator: Exists}, {key: b, value: b, effect: NoSchedule}]
      securityContext: {runAsUser: 1, supplementalGroups: [1, 2]}
      topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: a}}}]
      volumes:
      - {name: a, configMap: {name: a, items: [{key: a, path: a}]}}
      - {name: b, emptyDir: {sizeLimit: 1024Mi}}
      - {name: c, projected: {sources: [{serviceAccountToken: {path: t}}, {downwardAPI: {items: [{path: n1, fieldRef: {fieldPath: metadata.name}}]}}]}}
      - {name: d, hostPath: {path: /d}}
      initContainers: [{name: init, image: init}]
      containers:
      - name: a
        image: a:1
        args: [a, b]
        env:
        - {name: A, value: a}
        - {name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: C, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
        ports: [{name: a, containerPort: 80}, {containerPort: 53, protocol: UDP}]
        resources: {limits: {cpu: 2000m, memory: 1Gi}, requests: {cpu: 0.5}}
        readinessProbe: {httpGet: {port: a}, initialDelaySeconds: 0, periodSeconds: 5}
        livenessProbe: {grpc: {port: 80}}
        volumeMounts: [{name: a, mountPath: /a, readOnly: true}]
      - {name: b, image: "b:latest", imagePullPolicy: Never}
---
apiVersion: apps/v1
kind: StatefulSet
spec:
  replicas: 0
  serviceName: a
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
  persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}
  selector: {matchLabels: {app: s}}
  template: {metadata: {labels: {app: s}}, spec: {containers: [{name: a, image: "a:1"}]}}
  volumeClaimTemplates:
  - {metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1000M}}}}
---
apiVersion: apps/v1
kind: DaemonSet
spec:
  updateStrategy: {rollingUpdate: {maxUnavailable: 2}}
  selector: {matchLabels: {app: d}}
  template: {metadata: {labels: {app: d}}, spec: {hostNetwork: true, nodeSelector: {no-such: node}, containers: [{name: a, image: "a:1", ports: [{containerPort: 80}]}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {labels: {app: j}}
spec:
  suspend: true
  backoffLimit: 2
  parallelism: 1
  activeDeadlineSeconds: 600
  template: {metadata: {labels: {app: j}}, spec: {restartPolicy: Never, containers: [{name: a, image: "a:1"}]}}
---
apiVersion: batch/v1
kind: CronJob
spec:
  schedule: 0 0 1 1 *
  concurrencyPolicy: Forbid
  failedJobsHistoryLimit: 2
  jobTemplate: {spec: {backoffLimit: 1, template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}
---
apiVersion: v1
kind: Pod
metadata: {labels: {app: p}}
spec:
  schedulingGates: [{name: example.com/a}]
  tolerations: [{key: a, operator: Exists}]
  containers: [{name: a, image: "a:1", resources: {limits: {cpu: 1}}}]
---
apiVersion: v1
kind: Service
spec:
  type: NodePort
  selector: {app: a, tier: web}
  sessionAffinity: ClientIP
  externalTrafficPolicy: Local
  ipFamilyPolicy: SingleStack
  ports: [{name: a, port: 80, targetPort: web}, {name: b, port: 53, protocol: UDP}, {name: c, port: 81, targetPort: 8081}]
---
apiVersion: v1
kind: Service
spec: {clusterIP: None, publishNotReadyAddresses: true, ports: [{port: 80}]}
---
apiVersion: v1
kind: Endpoints
subsets:
- {addresses: [{ip: 192.0.2.2}, {ip: 192.0.2.1}], ports: [{name: b, port: 81}, {name: a, port: 80}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
addressType: IPv4
endpoints: [{addresses: [192.0.2.1], conditions: {ready: true}}, {addresses: [192.0.2.2]}]
ports: [{port: 80}, {name: b, port: 81}]
---
apiVersion: v1
kind: ConfigMap
metadata: {labels: {a: a}, annotations: {a: a, b: b}}
data: {a: a, b: b, c: ""}
binaryData: {d: ZA==}
---
apiVersion: v1
kind: Secret
type: Opaque
data: {a: YQ==, b: Yg==}
---
apiVersion: v1
kind: ServiceAccount
automountServiceAccountToken: false
imagePullSecrets: [{name: a}, {name: b}]
secrets: [{name: a}, {name: b}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {annotations: {a: a}}
spec: {accessModes: [ReadWriteOnce], storageClassName: a, resources: {requests: {storage: 1024Mi}}}
---
apiVersion: v1
kind: PersistentVolume
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1000M}, hostPath: {path: /a}, mountOptions: [], persistentVolumeReclaimPolicy: Retain}
---
apiVersion: v1
kind: LimitRange
spec: {limits: [{type: Container, max: {cpu: 8000m, memory: 8Gi}, min: {cpu: 1m}}, {type: PersistentVolumeClaim, max: {storage: 1Ti}}]}
---
apiVersion: v1
kind: ResourceQuota
spec: {hard: {count/leases.coordination.k8s.io: 1000, replicationcontrollers: "10"}}
---
apiVersion: v1
kind: Namespace
metadata: {labels: {a: a, b: b}}
spec: {finalizers: [kubernetes]}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: absent}
  minReplicas: 2
  maxReplicas: 5
  metrics: [{type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1024Mi}}}]
  behavior: {scaleDown: {stabilizationWindowSeconds: 60, policies: [{type: Pods, value: 1, periodSeconds: 60}]}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
spec: {maxUnavailable: 1, selector: {matchLabels: {app: a, tier: web}}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
spec:
  podSelector: {matchLabels: {app: a, tier: web}}
  policyTypes: [Ingress, Egress]
  ingress: [{from: [{podSelector: {matchLabels: {app: b}}}, {namespaceSelector: {}}], ports: [{port: 80}, {port: 53, protocol: UDP}]}]
  egress: [{}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
spec:
  ingressClassName: a
  tls: [{hosts: [a.example.com], secretName: a}]
  rules: [{host: a.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}]}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
rules:
- {apiGroups: [""], resources: [configmaps], resourceNames: [a, b], verbs: [get, list]}
- {apiGroups: [apps], resources: [deployments], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
roleRef: {kind: Role, name: a}
subjects: [{kind: ServiceAccount, name: a, namespace: a, apiGroup: ""}, {kind: User, name: a}, {kind: Group, name: a}]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
provisioner: example.com/a
allowVolumeExpansion: true
mountOptions: [a, b]
parameters: {a: a}
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
spec: {podInfoOnMount: true, storageCapacity: true, tokenRequests: [{audience: a}]}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
value: 10
description: a
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
webhooks:
- name: a.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  clientConfig: {url: "https://127.0.0.1:1/never"}
  objectSelector: {matchLabels: {a: a, b: b}}
  rules: [{apiGroups: [none.example.com], apiVersions: [v1], operations: [CREATE], resources: [nothings]}]
---
apiVersion: example.com/v1
kind: Widget
metadata: {labels: {a: a}}
spec:
  mode: slow
  size: 1
  ratio: 0.5
  enabled: true
  note: a
  port: 80
  values: {db: {zone: a, size: 1}, list: [a, {b: b}]}
  match: {a: a, b: b}
  limits: {a: 1, b: 2}
  tags: [a, b, c]
  tuning: {level: 5, label: a}
  routes: [{host: a}, {host: b, weight: 2}]
  ports: [{port: 80, name: a}, {port: 53, protocol: UDP}, {port: 81}]
---
apiVersion: v1
kind: ReplicationController
spec: {replicas: 0, template: {metadata: {labels: {app: r}}, spec: {containers: [{name: a, image: "a@sha256:0000000000000000000000000000000000000000000000000000000000000000"}]}}}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: absent}, minReplicas: 2, maxReplicas: 5, targetCPUUtilizationPercentage: 60}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
spec: {controller: example.com/a, parameters: {kind: A, name: a}}
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
handler: a
overhead: {podFixed: {cpu: 0.25}}
scheduling: {nodeSelector: {a: a, b: b}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
spec: {type: Limited, limited: {nominalConcurrencyShares: 1, limitResponse: {type: Queue, queuing: {queues: 16}}}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
spec:
  matchConstraints: {resourceRules: [{apiGroups: [none.example.com], apiVersions: [v1], operations: [CREATE], resources: [nothings]}]}
  variables: [{name: a, expression: "1"}, {name: b, expression: "2"}]
  validations: [{expression: "true", message: a}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {labels: {a: a}}
spec: {spec: {devices: {requests: [{name: a, exactly: {deviceClassName: a, tolerations: []}}]}}}
