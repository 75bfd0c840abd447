apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:evals/better-score
  version: 1.0.0
  description: Is the average rating shown to be better? The lower bound on the improvement, paired by id, must be
    above zero.
spec:
  parameters:
    scoreGainBps:
      type: value
      direction: higher-is-stricter
      default: 1
      description: The least gain to be shown; 500 is a twentieth of the scale.
    levelBps:
      type: level
      direction: higher-is-stricter
      default: 9500
      description: Two-sided confidence level. The gate reads one end, so 9500 allows a 2.5% error.
  metrics:
    score-difference: { provider: evals/v1, kind: differences }
  gates:
    - id: better-score
      kind: bootstrap-bound
      description: The mean score is shown to have risen.
      metric: { provider: evals/v1, name: score-difference }
      statistic:
        kind: bootstrap-bound
        method: gaffke
        bound: lower
        levelBps: { param: levelBps }
        bounds: [-1, 1]
      threshold: { op: gte, param: scoreGainBps }
      scope: { mode: all }
      direction: higher-is-stricter
      onFail: HOLD
