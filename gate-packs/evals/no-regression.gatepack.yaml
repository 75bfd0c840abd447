apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:evals/no-regression
  version: 1.0.0
  description: Did the model, prompt or agent get worse than before? Compares eval items with a baseline, paired by id,
    by the Tango non-inferiority test.
spec:
  parameters:
    marginBps:
      type: value
      direction: higher-is-stricter
      default: -250
      description: The largest drop to tolerate; -250 is 2.5 points.
    levelBps:
      type: level
      direction: higher-is-stricter
      default: 9500
      description: Two-sided confidence level. The gate reads one end, so 9500 allows a 2.5% error.
  metrics:
    paired-pass:
      provider: evals/v1
      kind: paired
  gates:
    - id: no-regression
      kind: paired-difference
      description: The pass rate fell by no more than the margin.
      metric: { provider: evals/v1, name: paired-pass }
      statistic:
        kind: paired-difference
        method: tango
        mode: non-inferiority
        levelBps: { param: levelBps }
        marginBps: { param: marginBps }
      scope: { mode: all }
      direction: higher-is-stricter
      onFail: HOLD
      onRefuted: ROLLBACK
