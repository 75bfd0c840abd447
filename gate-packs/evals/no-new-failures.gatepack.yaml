apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:evals/no-new-failures
  version: 1.0.0
  description: "For a small golden set with too few examples for an interval: counts the eval items that passed in the
    baseline and fail now."
spec:
  parameters:
    maxNewFailures:
      type: count
      direction: lower-is-stricter
      default: 0
      description: The most items that may go from pass to fail.
  metrics:
    new-failures:
      provider: evals/v1
      kind: proportion
  gates:
    - id: no-new-failures
      kind: count-max
      description: Few enough items went from pass to fail.
      metric: { provider: evals/v1, name: new-failures }
      threshold: { op: lte, param: maxNewFailures }
      scope: { mode: all }
      direction: lower-is-stricter
      onFail: ROLLBACK
