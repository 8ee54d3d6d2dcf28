# A condition's type names the state, and its status is True.
rules:
  - group: kafka.strimzi.io
    kind: "*"
    jq: |
      if is_true("ReconciliationPaused") then condition("ReconciliationPaused") | suspended
      elif condition("NotReady").reason == "Creating" then condition("NotReady") | progressing
      elif is_true("NotReady") then condition("NotReady") | degraded
      elif any(.status.connectorStatus | .connector, .tasks[]?; .state == "FAILED") then "the connector or one of its tasks has failed" | degraded
      elif .kind == "KafkaRebalance" and (is_true("ProposalReady") or is_true("Stopped")) then "waiting for approval" | suspended
      elif .kind == "KafkaNodePool" and .status.observedGeneration then "its Kafka reports on its nodes" | healthy
      else by_condition("Ready")
      end
