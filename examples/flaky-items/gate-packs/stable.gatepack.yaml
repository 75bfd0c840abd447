apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: extension:flaky-items/stable
  version: 1.0.0
  description: Are results flaky? The upper bound on the share of items that change outcome between runs must stay low.
spec:
  parameters:
    maxFlakyBps: { type: bps, direction: lower-is-stricter, default: 500 }
  metrics:
    flaky: { provider: flaky.items/v1, kind: proportion }
  gates:
    - id: flaky-share
      kind: interval-bound
      metric: { provider: flaky.items/v1, name: flaky }
      statistic: { kind: interval-bound, method: clopper-pearson, bound: upper, levelBps: 9500 }
      threshold: { op: lte, param: maxFlakyBps }
      scope: { mode: all }
      direction: lower-is-stricter
      onFail: HOLD
      onRefuted: ROLLBACK
