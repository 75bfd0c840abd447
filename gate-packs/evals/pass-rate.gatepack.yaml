apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:evals/pass-rate
  version: 1.0.0
  description: Is the model, prompt or agent accurate enough? The exact lower bound on the eval pass rate (accuracy)
    must reach the minimum.
spec:
  parameters:
    minPassRateBps:
      type: bps
      direction: higher-is-stricter
      default: 9000
      description: The pass rate to be shown.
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
    - id: pass-rate
      kind: interval-bound
      description: The lower bound on the pass rate reaches the minimum.
      metric: { provider: evals/v1, name: pass-rate }
      statistic:
        kind: interval-bound
        method: clopper-pearson
        bound: lower
        levelBps: { param: levelBps }
      threshold: { op: gte, param: minPassRateBps }
      scope: { mode: all }
      direction: higher-is-stricter
      onFail: HOLD
      onRefuted: ROLLBACK
