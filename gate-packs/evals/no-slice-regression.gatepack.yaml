apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:evals/no-slice-regression
  version: 1.0.0
  description:
    Did one slice collapse behind a steady total? The total must be non-inferior to the baseline, and a slice stops
    the change only when it is shown to have dropped.
spec:
  parameters:
    marginBps:
      type: value
      direction: higher-is-stricter
      default: -250
      description: The largest drop to tolerate in the total; -250 is 2.5 points.
    levelBps:
      type: level
      direction: higher-is-stricter
      default: 9500
      description: Two-sided confidence level. The gate reads one end, so 9500 allows a 2.5% error.
  metrics:
    paired-pass: { provider: evals/v1, kind: paired }
  gates:
    - id: total-no-regression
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
    - id: slice-not-shown-worse
      kind: paired-difference
      description: No slice is shown to have dropped, with the error rate divided among the slices.
      metric: { provider: evals/v1, name: paired-pass }
      statistic:
        kind: paired-difference
        method: tango
        mode: not-shown-worse
        levelBps: 9500
        marginBps: 0
      scope: { mode: each }
      direction: higher-is-stricter
      onFail: ROLLBACK
