apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:evals/mean-score
  version: 1.0.0
  description: Did the mean score (judge, rubric or similarity) drop against a baseline? Uses Gaffke's
    bound on the paired differences, at any sample size.
spec:
  parameters:
    scoreMarginBps:
      type: value
      direction: higher-is-stricter
      default: -250
      description: The largest drop in mean score to tolerate; -250 is 0.025.
    levelBps:
      type: level
      direction: higher-is-stricter
      default: 9500
      description: Two-sided confidence level. The gate reads one end, so 9500 allows a 2.5% error.
  metrics:
    score-difference:
      provider: evals/v1
      kind: differences
  gates:
    - id: mean-score
      kind: bootstrap-bound
      description: The mean score fell by no more than the margin.
      metric: { provider: evals/v1, name: score-difference }
      statistic:
        kind: bootstrap-bound
        method: gaffke
        bound: lower
        levelBps: { param: levelBps }
        bounds: [-1, 1]
      threshold: { op: gte, param: scoreMarginBps }
      scope: { mode: all }
      direction: higher-is-stricter
      onFail: HOLD
      onRefuted: ROLLBACK
