# The controller's own rights. It can write no deployed object and read no
# Secret as itself; but it can act as any ServiceAccount, so guard its own.
apiVersion: v1
kind: Namespace
metadata: {name: keelson-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: keelson-controller, namespace: keelson-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: keelson-controller}
rules:
  - {apiGroups: [example.keelson.dev], resources: [bundles], verbs: [get, list, watch, patch]}
  - {apiGroups: [example.keelson.dev], resources: [bundles/status], verbs: [patch]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
  # Add resourceNames, such as [deployer], to limit the accounts that a Bundle can name.
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [impersonate]}
  # To see that a Bundle's namespace is being deleted.
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  # The kinds in the flag -watch.
  - {apiGroups: [""], resources: [configmaps, services], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [list, watch]}
  - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [list, watch]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: keelson-controller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: keelson-controller}
subjects:
  - {kind: ServiceAccount, name: keelson-controller, namespace: keelson-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: leader-election, namespace: keelson-system}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: leader-election, namespace: keelson-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leader-election}
subjects:
  - {kind: ServiceAccount, name: keelson-controller, namespace: keelson-system}
