apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:findings/clean
  version: 1.0.0
  description: Did the linter, static analysis or security scan find errors or vulnerabilities? Reads SARIF. More
    suppressions than the baseline holds.
spec:
  parameters:
    maxErrors:
      type: count
      direction: lower-is-stricter
      default: 0
      description: The most unsuppressed results at level error.
  metrics:
    error-findings:
      provider: findings/v1
      kind: proportion
    new-suppressions:
      provider: findings/v1
      kind: proportion
  gates:
    - id: findings-errors
      kind: count-max
      description: Errors are within the limit.
      metric: { provider: findings/v1, name: error-findings }
      threshold: { op: lte, param: maxErrors }
      scope: { mode: all }
      direction: lower-is-stricter
      onFail: ROLLBACK
    - id: findings-suppressions
      kind: count-max
      description: No more results are suppressed than in the baseline.
      metric: { provider: findings/v1, name: new-suppressions }
      threshold: { op: lte, value: 0 }
      scope: { mode: all }
      direction: lower-is-stricter
      onFail: HOLD
