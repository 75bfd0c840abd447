apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:evals/budget
  version: 1.0.0
  description: Is it too slow or too expensive? Caps the p95 latency and the mean cost of an eval item.
spec:
  parameters:
    maxP95LatencyMs:
      type: value
      direction: lower-is-stricter
      default: 10000
      description: The longest 95th-percentile latency, in milliseconds.
    maxCostPerItemUsd:
      type: value
      direction: lower-is-stricter
      default: 0.1
      description: The highest mean cost of an item, in US dollars.
  metrics:
    p95-latency-ms:
      provider: evals/v1
      kind: scalar
    cost-per-item-usd:
      provider: evals/v1
      kind: scalar
  gates:
    - id: p95-latency
      kind: value-threshold
      description: The p95 latency is within budget.
      metric: { provider: evals/v1, name: p95-latency-ms }
      threshold: { op: lte, param: maxP95LatencyMs }
      scope: { mode: all }
      direction: lower-is-stricter
      onFail: HOLD
    - id: cost-per-item
      kind: value-threshold
      description: The cost of an item is within budget.
      metric: { provider: evals/v1, name: cost-per-item-usd }
      threshold: { op: lte, param: maxCostPerItemUsd }
      scope: { mode: all }
      direction: lower-is-stricter
      onFail: HOLD
