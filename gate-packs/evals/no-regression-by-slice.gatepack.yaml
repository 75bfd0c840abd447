apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:evals/no-regression-by-slice
  version: 1.0.0
  description: Did any slice (category, topic, group) get worse? The paired comparison of eval items with a baseline, in each.
spec:
  parameters:
    sliceMarginBps:
      type: value
      direction: higher-is-stricter
      default: -500
      description: The largest drop to tolerate in a slice; -500 is 5 points.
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
    - id: slice-no-regression
      kind: paired-difference
      description: No slice fell by more than the margin.
      metric: { provider: evals/v1, name: paired-pass }
      statistic:
        kind: paired-difference
        method: tango
        mode: non-inferiority
        levelBps: { param: levelBps }
        marginBps: { param: sliceMarginBps }
      scope: { mode: each }
      direction: higher-is-stricter
      onFail: HOLD
      onRefuted: ROLLBACK
