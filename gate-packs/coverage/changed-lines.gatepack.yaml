apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:coverage/changed-lines
  version: 1.0.0
  description: Is the new code covered? Diff or patch coverage of the lines added since the base. A changed source file
    that the report omits counts as uncovered.
spec:
  parameters:
    minChangedLineCoverageBps:
      type: bps
      direction: higher-is-stricter
      default: 8000
      description: The least share of changed executable lines that ran.
  metrics:
    changed-line-coverage:
      provider: coverage/v1
      kind: scalar
  gates:
    - id: changed-line-coverage
      kind: value-threshold
      description: Coverage of changed lines reaches the minimum.
      metric: { provider: coverage/v1, name: changed-line-coverage }
      threshold: { op: gte, param: minChangedLineCoverageBps }
      scope: { mode: all }
      direction: higher-is-stricter
      onFail: HOLD
