# Prometheus Operator.
rules:
  - {group: monitoring.coreos.com, kind: "*Monitor", jq: exists}
  - {group: monitoring.coreos.com, kind: "*Config", jq: exists}
  - {group: monitoring.coreos.com, kind: Probe, jq: exists}
  - {group: monitoring.coreos.com, kind: PrometheusRule, jq: exists}

  # Available has a third status, "Degraded", while only some pods are ready.
  - group: monitoring.coreos.com
    kind: Prometheus
    jq: &server |
      if .spec.paused then "reconciliation is paused" | suspended
      elif is_false("Reconciled") then condition("Reconciled") | degraded
      elif is_true("Available") and .status.updatedReplicas != null and .status.updatedReplicas < .status.replicas then "not all replicas are updated" | progressing
      else by_condition("Available")
      end
  - {group: monitoring.coreos.com, kind: PrometheusAgent, jq: *server}
  - {group: monitoring.coreos.com, kind: Alertmanager, jq: *server}
  - {group: monitoring.coreos.com, kind: ThanosRuler, jq: *server}
