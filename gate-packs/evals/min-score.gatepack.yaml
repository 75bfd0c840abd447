apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:evals/min-score
  version: 1.0.0
  description: Is the average rating high enough, such as at least 4 of 5? The lower bound on it must reach a share of
    the top of the scale. It needs no baseline.
spec:
  parameters:
    minScoreBps:
      type: bps
      direction: higher-is-stricter
      default: 8000
      description: The share of the top score to be shown; 8000 is 4 of 5.
    levelBps:
      type: level
      direction: higher-is-stricter
      default: 9500
      description: Two-sided confidence level. The gate reads one end, so 9500 allows a 2.5% error.
  metrics:
    score-level: { provider: evals/v1, kind: differences }
  gates:
    - id: min-score
      kind: bootstrap-bound
      description: The lower bound on the mean score reaches the minimum.
      metric: { provider: evals/v1, name: score-level }
      statistic:
        kind: bootstrap-bound
        method: gaffke
        bound: lower
        levelBps: { param: levelBps }
        bounds: [0, 1]
      threshold: { op: gte, param: minScoreBps }
      scope: { mode: all }
      direction: higher-is-stricter
      onFail: HOLD
      onRefuted: ROLLBACK
