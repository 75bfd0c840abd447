apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:evals/better
  version: 1.0.0
  description:
    Is the improvement real? More items must be shown to pass than in the baseline, paired by id, by a test of
    superiority.
spec:
  parameters:
    gainBps:
      type: value
      direction: higher-is-stricter
      default: 0
      description: The gain that must be exceeded; 200 is 2 points.
    levelBps:
      type: level
      direction: higher-is-stricter
      default: 9500
      description: Two-sided confidence level. The gate reads one end, so 9500 allows a 2.5% error.
  metrics:
    paired-pass: { provider: evals/v1, kind: paired }
  gates:
    - id: better
      kind: paired-difference
      description: The pass rate is shown to have risen.
      metric: { provider: evals/v1, name: paired-pass }
      statistic:
        kind: paired-difference
        method: tango
        mode: superiority
        levelBps: { param: levelBps }
        marginBps: { param: gainBps }
      scope: { mode: all }
      direction: higher-is-stricter
      onFail: HOLD
