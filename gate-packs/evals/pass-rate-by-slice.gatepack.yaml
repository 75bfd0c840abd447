apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:evals/pass-rate-by-slice
  version: 1.0.0
  description: Is every slice (category, topic, group) accurate enough? The exact lower bound on the eval pass rate must
    reach the minimum in each.
spec:
  parameters:
    minSlicePassRateBps:
      type: bps
      direction: higher-is-stricter
      default: 8000
      description: The pass rate to be shown in each slice.
    levelBps:
      type: level
      direction: higher-is-stricter
      default: 9500
      description: Two-sided confidence level. The gate reads one end, so 9500 allows a 2.5% error.
  metrics:
    pass-rate:
      provider: evals/v1
      kind: proportion
  gates:
    - id: slice-pass-rate
      kind: interval-bound
      description: The lower bound reaches the minimum in each slice.
      metric: { provider: evals/v1, name: pass-rate }
      statistic:
        kind: interval-bound
        method: clopper-pearson
        bound: lower
        levelBps: { param: levelBps }
      threshold: { op: gte, param: minSlicePassRateBps }
      scope: { mode: each }
      direction: higher-is-stricter
      onFail: HOLD
      onRefuted: ROLLBACK
